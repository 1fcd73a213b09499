"""Training and export: the only use of PyTorch."""
