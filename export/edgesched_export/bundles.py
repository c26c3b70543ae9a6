"""Sealing a bundle and writing it."""

from dataclasses import replace
from pathlib import Path

from edgesched.bundle import Blueprint, Bundle
from edgesched.bundle.selftest import run_self_test
from edgesched.policies import Network
from edgesched.storage.envelope import looks_sealed
from edgesched.storage.files import check_named, check_replaceable, check_writable, write_atomically

_PRODUCER = b"\x12\x09edgesched"  # an ONNX file's second field, `producer_name`, as protobuf writes it


def make_bundle(contents: Blueprint, origin: str = "bundle") -> Bundle:
    """Record the self-test, then load the result as a gateway would."""
    tested = replace(contents, self_test=run_self_test(*contents.assemble()))
    return Bundle.from_bytes(tested.to_bytes(), origin)


def check_bundle_path(path: str | Path, *, network: bool = True, force: bool = False) -> None:
    """Refuse a path that cannot be written, or where the bundle or its `network` would replace a foreign file."""
    check_named(path, "a bundle", ".msgpack")
    check_replaceable(path, "a bundle", lambda head: looks_sealed(head) and b"bundle" in head[:64], force=force)
    if network:
        beside = Path(path).with_suffix(".onnx")
        check_writable(beside, ".onnx")
        check_replaceable(beside, "a network", lambda head: _PRODUCER in head[:32], force=force)


def bundle_paths(contents: Blueprint, path: str | Path) -> list[Path]:
    """The files that `save_bundle` writes."""
    return [Path(path), Path(path).with_suffix(".onnx")] if isinstance(contents.policy, Network) else [Path(path)]


def save_bundle(bundle: Bundle, path: str | Path, *, force: bool = False) -> None:
    """Write the bundle, and beside it any Q-network as ONNX."""
    check_bundle_path(path, network=isinstance(bundle.contents.policy, Network), force=force)
    if isinstance(bundle.contents.policy, Network):
        write_atomically(Path(path).with_suffix(".onnx"), bundle.contents.policy.onnx)
    write_atomically(path, bundle.contents.to_bytes())  # last, as gateways read only this
