"""Data only: the built-in model files, their bundles and their ONNX files."""
