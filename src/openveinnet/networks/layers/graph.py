"""The graph unit: every position gathers from the positions that look most like it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.layers.conv import ConvNorm
from openveinnet.support.errors import InputError


def position_bias(channels: int, rows: int, columns: int) -> Tensor:
    """The constant (N, N) that is added to distances between nodes, and favours near ones."""
    frequencies = 10000.0 ** -(torch.arange(channels // 4, dtype=torch.float64) / (channels // 4))
    places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
    angles = (places[:, :, None] * frequencies).flatten(1)
    codes = torch.cat([angles.sin(), angles.cos()], 1)
    return (-2 / channels * codes @ codes.T).float()


def nearest(nodes: Tensor, bias: Tensor, count: int) -> Tensor:
    """Indices (B, N, count) of the nearest of nodes (B, N, C), nearest first."""
    with torch.autocast(nodes.device.type, enabled=False):
        unit = functional.normalize(nodes.detach().float(), dim=2)
        # Between unit vectors the squared distance is 2 − 2 cos, so this orders them the same way.
        return (unit @ unit.transpose(1, 2) - bias / 2).topk(count, dim=2).indices


def gather(nodes: Tensor, indices: Tensor) -> Tensor:
    """The neighbours' features (B, N, k, C) from nodes (B, N, C) and indices (B, N, k)."""
    batch, count, channels = nodes.shape[0], int(nodes.shape[1]), int(nodes.shape[2])
    first = torch.arange(batch, device=nodes.device).view(-1, 1, 1) * count
    rows = nodes.reshape(-1, channels).index_select(0, (indices + first).flatten())
    return rows.view(-1, count, int(indices.shape[2]), channels)


class Grapher(nn.Module):
    """Max-relative graph convolution over each node's nearest nodes, with a skip around it.

    With `max_last`, each edge is mixed by itself and the maximum is taken afterwards.
    """

    bias: Tensor

    def __init__(
        self,
        channels: int,
        grid: tuple[int, int],
        neighbours: int,
        *,
        dilation: int = 1,
        epsilon: float = 0.0,
        max_last: bool = False,
    ) -> None:
        super().__init__()
        self.neighbours, self.dilation, self.epsilon, self.max_last = neighbours, dilation, epsilon, max_last
        self.project = ConvNorm(channels, channels)
        self.mix = ConvNorm(2 * channels, channels, groups=4, gelu=True)
        self.restore = ConvNorm(channels, channels)
        self.register_buffer("bias", position_bias(channels, *grid), persistent=False)

    def edges(self, nodes: Tensor) -> Tensor:
        """Indices (B, N, k) of the nodes that each of nodes (B, N, C) gathers from."""
        candidates = nearest(nodes, self.bias, self.neighbours * self.dilation)
        if self.training and self.epsilon > 0 and torch.rand(()) < self.epsilon:
            return candidates[:, :, torch.randperm(candidates.shape[2])[: self.neighbours]]
        return candidates[:, :, :: self.dilation]

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.restore(self.aggregate(self.project(x)), x)
        return out

    def aggregate(self, y: Tensor) -> Tensor:
        """Mixes each node of y (B, C, H, W) with the most by which its neighbours exceed it."""
        channels, rows, columns = map(int, y.shape[1:])
        nodes = y.permute(0, 2, 3, 1).reshape(-1, rows * columns, channels)
        neighbours = gather(nodes, self.edges(nodes))
        if self.max_last:
            own = nodes.unsqueeze(2).expand_as(neighbours)
            edges: Tensor = self.mix(torch.stack([own, neighbours - own], 4).flatten(3).permute(0, 3, 1, 2))
            return edges.amax(3).reshape(-1, channels, rows, columns)
        pairs = torch.stack([nodes, neighbours.max(2).values - nodes], 3)
        mixed: Tensor = self.mix(pairs.view(-1, rows, columns, 2 * channels).permute(0, 3, 1, 2))
        return mixed


class FeedForward(nn.Module):
    """Two 1×1 convolutions through a wider layer."""

    def __init__(self, channels: int, expansion: int, *, skip: bool) -> None:
        super().__init__()
        self.skip = skip
        self.widen = ConvNorm(channels, expansion * channels, gelu=True)
        self.narrow = ConvNorm(expansion * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.narrow(self.widen(x), x if self.skip else None)
        return out


class GraphUnit(nn.Sequential):
    """A `Grapher` and its feed-forward part. Keeps the shape (B, channels, *grid)."""

    def __init__(
        self,
        channels: int,
        grid: tuple[int, int],
        neighbours: int = 9,
        *,
        dilation: int = 1,
        epsilon: float = 0.0,
        max_last: bool = False,
        expansion: int = 4,
        feed_forward_skip: bool = True,
    ) -> None:
        if (nodes := grid[0] * grid[1]) < neighbours * dilation:
            raise InputError(
                f"the grid has {nodes} nodes, fewer than {neighbours} neighbours × dilation {dilation}"
            )
        super().__init__(
            Grapher(channels, grid, neighbours, dilation=dilation, epsilon=epsilon, max_last=max_last),
            FeedForward(channels, expansion, skip=feed_forward_skip),
        )
