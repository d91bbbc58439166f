"""ArcVein (Hou and Yan, 2021): residual blocks with efficient channel attention (ECA).

The re-implementation behind the OpenVeinNet paper adds a block's branch to itself; here it joins the input.
"""

from torch import Tensor, nn

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.layers.conv import start_kaiming_normal
from openveinnet.networks.models.base import Embedder


class EcaBlock(nn.Module):
    """A residual block whose channels are gated by a 1-D convolution over their means."""

    def __init__(self, channels: int, gate_length: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.BatchNorm2d(channels),
        )
        self.gate = nn.Conv1d(1, 1, gate_length, padding=gate_length // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        branch: Tensor = self.branch(x)
        gate: Tensor = self.gate(branch.mean((2, 3))[:, None]).sigmoid()
        return (x + gate[:, 0, :, None, None] * branch).relu()


class ArcVein(Embedder):
    embedding_size = 512

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__(config)
        self.layers = nn.Sequential(nn.Conv2d(3, 64, 7, 2, 5), nn.MaxPool2d(3, 2), EcaBlock(64, 3))
        for channels in (128, 256, 512):
            self.layers.append(nn.Conv2d(channels // 2, channels, 3, 2, 1))
            self.layers.append(EcaBlock(channels, 5))
        start_kaiming_normal(self)

    def embed(self, images: Tensor) -> Tensor:
        features: Tensor = self.layers(images)
        return features.float().mean((2, 3))
