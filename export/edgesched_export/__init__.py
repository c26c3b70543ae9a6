"""Plain arrays to an ONNX graph and a bundle. Only `graph` needs the onnx library."""

from edgesched_export.bundles import make_bundle, save_bundle

__all__ = ["make_bundle", "save_bundle"]
