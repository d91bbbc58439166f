"""Any network, from its settings."""

from torch import nn

from openveinnet.networks.config import ARCHITECTURES, ArchitectureConfig, NetworkConfig
from openveinnet.networks.models.base import Embedder
from openveinnet.networks.models.imported import ImportedNetwork
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.support.importing import import_object

Network = OpenVeinNet | Embedder


def build_network(config: NetworkConfig | ArchitectureConfig) -> Network:
    """An untrained network. For an import path, this runs the user's code."""
    if isinstance(config, NetworkConfig):
        return OpenVeinNet(config)
    if config.architecture not in ARCHITECTURES:
        return ImportedNetwork(config)
    kind: type[Embedder] = import_object(f"{__package__}.models.{ARCHITECTURES[config.architecture].place}")
    return kind(config)


def build_neck(network: Network) -> tuple[nn.Module, int]:
    """The layers between a network's embedding and its classifier, and the size of their output."""
    return network.neck() if isinstance(network, Embedder) else (nn.Identity(), network.embedding_size)
