"""What the network ends in: an embedding for cosine search and a map for aligned comparison."""

from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.layers.conv import ConvNorm

_SUREST = 16.0  # log odds; bounded, so that a squared length neither overflows nor vanishes


class AverageHead(nn.Module):
    """The paper's embedding: the mean over all positions."""

    def forward(self, x: Tensor) -> Tensor:
        return x.float().mean((2, 3))


class AlongHead(nn.Module):
    """An embedding that keeps position along the finger: it averages across the finger only."""

    def __init__(self, channels: int, columns: int, size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(channels * columns, size)
        self.norm = nn.BatchNorm1d(size)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.norm(self.linear(x.mean(2).flatten(1)).float())
        return out


class JudgingHead(AlongHead):
    """The same, but the embedding's length is the odds that the image shows a finger."""

    def __init__(self, channels: int, columns: int, size: int) -> None:
        super().__init__(channels, columns, size)
        self.judge = nn.Linear(channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        log_odds: Tensor = self.judge(x.mean((2, 3))).float()
        return functional.normalize(super().forward(x)) * (_SUREST * (log_odds / _SUREST).tanh()).exp()


def build_head(name: str, channels: int, columns: int, size: int) -> nn.Module:
    """The layer for a `NetworkConfig.head`."""
    if name == "average":
        return AverageHead()
    return (JudgingHead if name == "judging" else AlongHead)(channels, columns, size)


class MapHead(nn.Module):
    """Local descriptors from the stem's detail and the first graph stage's context.

    It works at the detail's resolution, and each position gives two rows of the map: veins run mostly
    along the finger, so alignment across it needs the finer step.
    """

    def __init__(self, detail_channels: int, context_channels: int, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.context = nn.Conv2d(context_channels, detail_channels, 1)
        self.hidden = ConvNorm(detail_channels, detail_channels, 3, gelu=True)
        self.out = nn.Conv2d(detail_channels, 2 * channels, 3, padding=1)

    def forward(self, detail: Tensor, context: Tensor) -> Tensor:
        """The map (B, channels, 2h, w) from detail (B, C, h, w) and coarser context."""
        rows, columns = detail.shape[2:]
        merged = detail + functional.interpolate(self.context(context), size=(rows, columns))
        pairs: Tensor = self.out(self.hidden(merged)).float()
        pairs = pairs.reshape(-1, self.channels, 2, rows, columns).transpose(2, 3)
        return pairs.reshape(-1, self.channels, 2 * rows, columns)
