"""Any of the networks, from its settings."""

from torch import nn

from openveinnet.networks.config import NetworkConfig
from openveinnet.networks.export.onnx_graph import export_onnx
from openveinnet.networks.models.arcvein import ArcVein
from openveinnet.networks.models.base import Baseline
from openveinnet.networks.models.config import BaselineConfig
from openveinnet.networks.models.export import export_baseline
from openveinnet.networks.models.fv_vit import FvVit
from openveinnet.networks.models.lgfin import Lgfin
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.networks.models.veinattnet import VeinAttNet

Network = OpenVeinNet | Baseline

_BASELINES: dict[str, type[Baseline]] = {
    "arcvein": ArcVein,
    "lgfin": Lgfin,
    "fv-vit": FvVit,
    "veinattnet": VeinAttNet,
}


def build_network(config: NetworkConfig | BaselineConfig) -> Network:
    """An untrained network."""
    return (
        OpenVeinNet(config) if isinstance(config, NetworkConfig) else _BASELINES[config.architecture](config)
    )


def build_neck(network: Network) -> tuple[nn.Module, int]:
    """The layers between a network's embedding and its classifier, and the size of their output."""
    return network.neck() if isinstance(network, Baseline) else (nn.Identity(), network.embedding_size)


def export_network(network: Network) -> bytes:
    """The network in inference mode, as ONNX."""
    return export_baseline(network) if isinstance(network, Baseline) else export_onnx(network)
