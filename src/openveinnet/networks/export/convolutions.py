"""The stem's large convolutions, with fewer multiplications. All pad to keep the size before their stride."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.export.operators import convolve
from openveinnet.networks.layers.composed import Direct

TILE = 4
"""Rows of output that Toom-Cook computes together."""
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5, 1.5, -1.5)
"""Where it evaluates, besides infinity. With all of them, rounding costs a relative 4e-6."""
BLOCK = 16
"""Channels that the runtime's fastest convolutions take at a time."""


def _powers(points: int, count: int) -> Tensor:
    """The matrix (points, count) that evaluates a polynomial of `count` coefficients."""
    finite = torch.tensor(POINTS[: points - 1], dtype=torch.float64)[:, None] ** torch.arange(count)
    return torch.cat([finite, torch.eye(count, dtype=torch.float64)[-1:]])


class _ToomCook(nn.Module):
    """A K×K convolution of stride 2 in under half the multiplications (Lavin and Gray, arXiv 1509.09308).

    Even and odd rows each meet a filter of stride 1 and half the height, which is applied at a few points
    for a whole tile. Along the rows the convolution stays direct.
    """

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        _, self.channels, self.kernel, _ = weight.shape
        taps = (self.kernel + 1) // 2
        points = TILE + taps - 1
        spread = _powers(points, points).inverse().T.float()
        self.spreads = [row.view(1, 1, -1, 1).repeat(self.channels, 1, 1, 1) for row in spread]
        halves = functional.pad(weight.double(), (0, 0, 0, 1)).reshape(
            -1, self.channels, taps, 2, self.kernel
        )
        filters = torch.einsum("pt,octhk->phock", _powers(points, taps), halves).float()
        self.filters = [[half[:, :, None].contiguous() for half in pair] for pair in filters]
        del self.filters[-1][1]  # the odd rows' filter is a tap shorter, so it is zero at infinity
        self.collect = _powers(points, TILE).T.float().contiguous()

    def forward(self, x: Tensor) -> Tensor:
        height, width = map(int, x.shape[2:])
        rows, columns, reach = (height + 1) // 2, (width + 1) // 2, self.kernel // 2
        tiles = math.ceil(rows / TILE)
        padding = 2 * TILE * (tiles - 1) + 2 * len(self.spreads) - 1 - height
        values = []
        for spread, filters in zip(self.spreads, self.filters, strict=True):
            terms = []
            for odd, weight in enumerate(filters):
                sides = (reach - odd, 0, padding - reach + odd, 0)
                evaluated = convolve(x, spread, sides, (2 * TILE, 1), (2, 1), self.channels)
                terms.append(functional.conv2d(evaluated, weight, None, (1, 2), (0, reach)))
            values.append(sum(terms[1:], terms[0]))
        out = (self.collect @ torch.cat(values, 1).view(len(values), -1)).view(TILE, -1, tiles, columns)
        out = out.permute(1, 2, 0, 3).reshape(1, -1, tiles * TILE, columns)
        return out[:, :, :rows] if rows % TILE else out


def strided(weight: Tensor) -> nn.Module:
    """The quickest form of a convolution of stride 2, without bias, over a large image."""
    _, channels, kernel, _ = weight.shape
    if channels % BLOCK == 0 and kernel >= 7 and TILE + kernel // 2 <= len(POINTS) + 1:
        return _ToomCook(weight)
    return Direct(weight, 2)
