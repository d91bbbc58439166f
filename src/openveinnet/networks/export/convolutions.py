"""The stem's large convolutions, with fewer multiplications. All pad to keep the size before their stride."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.export.operators import convolve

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


class Direct(nn.Module):
    """An ordinary convolution with given weights."""

    def __init__(self, weight: Tensor, stride: int, bias: Tensor | None = None) -> None:
        super().__init__()
        self.weight, self.bias, self.stride, self.reach = (
            weight.contiguous(),
            bias,
            stride,
            weight.shape[2] // 2,
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.weight, self.bias, self.stride, self.reach)


def strided(weight: Tensor) -> nn.Module:
    """The quickest form of a convolution of stride 2, without bias, over a large image."""
    _, channels, kernel, _ = weight.shape
    if channels % BLOCK == 0 and kernel >= 7 and TILE + kernel // 2 <= len(POINTS) + 1:
        return _ToomCook(weight)
    return Direct(weight, 2)


class Composed(nn.Module):
    """A K×K convolution of one input of `shape`, then one of stride 2, as a single one of 2K − 1.

    That does not hold near the border, where the second reads padding, so there the two run in turn.
    """

    def __init__(self, first: Direct, second: Direct, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.first, self.second, self.reach = first.weight, second.weight, first.reach
        self.both = strided(functional.conv_transpose2d(self.second.double(), self.first.double()).float())
        self.biases: Tensor = second(first(torch.zeros(1, *shape)))

    def _split(self, size: int) -> list[range]:
        """The outputs along one axis: those that read padding before, none, and padding after."""
        outputs = range((size + 1) // 2)
        start = math.ceil(self.reach / 2)
        stop = max(start, (size + 1 - self.reach) // 2)
        return [outputs[:start], outputs[start:stop], outputs[stop:]]

    def _needs(self, outputs: range, stride: int, size: int) -> tuple[range, int, int]:
        """The inputs along one axis that some outputs read, and the padding before and after those."""
        start, stop = stride * outputs[0] - self.reach, stride * outputs[-1] + self.reach + 1
        return range(max(start, 0), min(stop, size)), max(-start, 0), max(stop - size, 0)

    def _in_turn(self, x: Tensor, rows: range, columns: range) -> Tensor:
        height, width = map(int, x.shape[2:])
        (rows, top, bottom), (columns, left, right) = (
            self._needs(rows, 2, height),
            self._needs(columns, 2, width),
        )
        sides = (top, left, bottom, right)
        (rows, top, bottom), (columns, left, right) = (
            self._needs(rows, 1, height),
            self._needs(columns, 1, width),
        )
        middle = convolve(_window(x, rows, columns), self.first, (top, left, bottom, right))
        return convolve(middle, self.second, sides, (2, 2))

    def forward(self, x: Tensor) -> Tensor:
        height, width = map(int, x.shape[2:])
        (top, rows, bottom), (left, columns, right) = self._split(height), self._split(width)
        across = range((width + 1) // 2)
        if not rows or not columns:
            return self._in_turn(x, range((height + 1) // 2), across) + self.biases
        band = [self._in_turn(x, rows, left), _window(self.both(x), rows, columns)]
        band += [self._in_turn(x, rows, right)] if right else []
        bands = [self._in_turn(x, top, across), torch.cat(band, 3)]
        bands += [self._in_turn(x, bottom, across)] if bottom else []
        return torch.cat(bands, 2) + self.biases


def _window(x: Tensor, rows: range, columns: range) -> Tensor:
    return x[:, :, rows.start : rows.stop, columns.start : columns.stop]
