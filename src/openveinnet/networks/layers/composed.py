"""Two convolutions in a row as one, which is quicker and leaves out the large tensor between them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Sides = tuple[int, int, int, int]
"""Top, left, bottom and right."""
Filters = tuple[Tensor, Tensor]
"""A convolution's weight and bias."""


def pad_and_convolve(
    x: Tensor,
    weight: Tensor,
    sides: Sides,
    stride: tuple[int, int] = (1, 1),
    dilation: tuple[int, int] = (1, 1),
    groups: int = 1,
) -> Tensor:
    top, left, bottom, right = sides
    padded = functional.pad(x, (left, right, top, bottom))
    return functional.conv2d(padded, weight, None, stride, 0, dilation, groups)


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


class Composed(nn.Module):
    """A K×K convolution of images of `size`, then one of stride 2, as a single one of 2K − 1.

    That does not hold near the border, where the second reads padding, so there the two run in turn.
    """

    def __init__(
        self,
        first: Filters,
        second: Filters,
        size: tuple[int, int],
        strided: Callable[[Tensor], Callable[[Tensor], Tensor]],
        convolve: Callable[..., Tensor] = pad_and_convolve,
    ) -> None:
        """`strided` makes the joint convolution from its weights. An export has its own form of padding."""
        super().__init__()
        self.first, self.second, self.reach, self.convolve = (
            first[0],
            second[0],
            first[0].shape[2] // 2,
            convolve,
        )
        self.both = strided(functional.conv_transpose2d(self.second.double(), self.first.double()).float())
        lit = (self.second * first[1][:, None, None]).sum(1, keepdim=True)
        self.biases: Tensor = Direct(lit, 2, second[1])(lit.new_ones(1, 1, *size))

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
        middle = self.convolve(_window(x, rows, columns), self.first, (top, left, bottom, right))
        return self.convolve(middle, self.second, sides, (2, 2))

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
