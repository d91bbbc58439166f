"""Writes a network as an ONNX model that runs without PyTorch.

The slow layers are first frozen: rewritten as the same functions of one image, in the operators that ONNX
Runtime runs best. Whatever does not depend on the image is worked out beforehand, and sizes are turned into
plain numbers so that they become constants.
"""

from openveinnet.networks.export.onnx_graph import export_onnx

__all__ = ["export_onnx"]
