"""Finger-vein recognition for people and sensors it has never seen."""

import os

import lazy_loader

# ONNX Runtime reads this as it loads. Without it, it stores a device id and sends events to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The names in __init__.pyi are imported on first use, so that a command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("train")  # `import *` must not need PyTorch
