"""OpenVeinNet, its layers and its losses, as PyTorch modules. Only `config` needs no PyTorch."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `config` can be read without PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
