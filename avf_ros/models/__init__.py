"""The model bundle, and the only use of ONNX Runtime."""
