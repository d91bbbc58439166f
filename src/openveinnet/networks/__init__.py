"""OpenVeinNet, its layers and its losses, as PyTorch modules. Only `config` needs no PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Backbone",
    "CentroidAngularHybrid",
    "GraphUnit",
    "LocalContrast",
    "NetworkConfig",
    "OpenVeinNet",
    "SnakeBlock",
    "SnakeConv",
]

if TYPE_CHECKING:
    from openveinnet.networks.config import NetworkConfig
    from openveinnet.networks.layers.contrast import LocalContrast
    from openveinnet.networks.layers.graph import GraphUnit
    from openveinnet.networks.layers.snake import SnakeBlock, SnakeConv
    from openveinnet.networks.losses import CentroidAngularHybrid
    from openveinnet.networks.models.openveinnet import Backbone, OpenVeinNet
else:
    # Imported on first use, as a study that trains nothing reads `config` without PyTorch.
    _HOMES = {
        "Backbone": "models.openveinnet",
        "CentroidAngularHybrid": "losses",
        "GraphUnit": "layers.graph",
        "LocalContrast": "layers.contrast",
        "NetworkConfig": "config",
        "OpenVeinNet": "models.openveinnet",
        "SnakeBlock": "layers.snake",
        "SnakeConv": "layers.snake",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
