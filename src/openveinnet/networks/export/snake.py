"""A snake block for export."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from openveinnet.networks.export.convolutions import strided
from openveinnet.networks.export.operators import convolve, repeat_edges
from openveinnet.networks.layers.composed import Composed, Direct
from openveinnet.networks.layers.conv import fold_copies
from openveinnet.networks.layers.snake import SnakeBlock, SnakeConv, accumulate


class _Snake(nn.Module):
    """A snake's mixed taps (out, pixels), from its K + 1 offsets and a flat image with repeated edges."""

    def __init__(self, snake: SnakeConv, shape: tuple[int, int, int]) -> None:
        super().__init__()
        (channels, *size), kernel, centre = shape, snake.kernel, snake.kernel // 2
        self.reach, self.limit = math.ceil(centre * snake.scope), max(size)
        self.margin = max(min(self.reach, self.limit), centre) + 1
        width = size[1] + 2 * self.margin
        self.step, pace = (width, 1) if snake.along_x else (1, width)
        rows, columns = (torch.arange(0, length, snake.stride) + self.margin for length in size)
        self.centres = (rows[:, None] * width + columns).view(1, -1).int()
        self.along = ((torch.arange(kernel)[:, None] - centre) * pace).int()
        moves = accumulate(torch.eye(kernel)[None])[0] * snake.scope
        self.moves = functional.pad(moves, (0, 1) if snake.along_x else (1, 0))
        assert snake.taps.bias is not None
        self.weight = fold_copies(snake.taps.weight, channels).flatten(1)
        self.bias = snake.taps.bias[:, None]

    def forward(self, image: Tensor, offsets: Tensor) -> Tensor:
        rises = image[:, self.step :] - image[:, : -self.step]
        channels, length = map(int, rises.shape)
        moves = self.moves @ offsets
        if self.reach > self.limit:
            moves = moves.clamp(-self.limit, self.limit)
        whole = moves.floor()
        index = (whole.int() * self.step if self.step > 1 else whole.int()) + (self.centres + self.along)
        index = index.clamp(0, length - 1).view(1, -1)  # inside the image even for NaN
        if channels > 1:
            index = index.expand(channels, int(index.shape[1]))
        samples = image.gather(1, index) + rises.gather(1, index) * (moves - whole).view(1, -1)
        return torch.addmm(self.bias, self.weight, samples.view(int(self.weight.shape[1]), -1))


def _normalise(x: Tensor, groups: int) -> Tensor:
    """Group norm without its gain and shift, as (1, groups, the rest)."""
    return functional.instance_norm(x.reshape(1, groups, -1))


class FrozenSnakeBlock(nn.Module):
    """A `SnakeBlock` for one input of `shape` (C, H, W). Its fusing convolution is split by branch."""

    def __init__(self, block: SnakeBlock, shape: tuple[int, int, int]) -> None:
        super().__init__()
        channels, outputs = shape[0], block.plain.out_channels
        offset, joined = block.offset_parameters, block.snake_parameters
        self.kernel, self.stride, self.gelu = block.along_x.kernel, block.along_x.stride, block.fuse.gelu
        self.offset = fold_copies(offset("offset.weight"), channels), offset("offset.bias")
        self.offset_gain = offset("offset_norm.weight")[:, None]
        self.offset_shift = offset("offset_norm.bias")[:, None]
        self.along_x, self.along_y = _Snake(block.along_x, shape), _Snake(block.along_y, shape)
        self.gain, self.shift = joined("norm.weight").view(-1, 1, 1, 1), joined("norm.bias")

        fuse = fuse_conv_bn_eval(block.fuse.conv, block.fuse.norm).requires_grad_(False)
        plain, fuse_plain = fold_copies(block.plain.weight, channels), fuse.weight[:, :outputs]
        assert block.plain.bias is not None and fuse.bias is not None
        light, fuse_snakes = self.stride == 2, fuse.weight[:, outputs:]
        self.plain = (
            nn.Sequential(Direct(plain, 2, block.plain.bias), Direct(fuse_plain, 1, fuse.bias))
            if light
            else Composed((plain, block.plain.bias), (fuse_plain, fuse.bias), shape[1:], strided, convolve)
        )
        self.fuse_snakes = Direct(fuse_snakes, 1) if light else strided(fuse_snakes)

    def forward(self, x: Tensor) -> Tensor:
        raw = functional.conv2d(x, *self.offset, self.stride, 1)
        rows, columns = map(int, raw.shape[2:])
        offsets = (
            _normalise(raw, self.kernel + 1).view(-1, rows * columns) * self.offset_gain + self.offset_shift
        )
        for_x, for_y = torch.split(offsets.tanh(), self.kernel + 1)
        image = repeat_edges(x, self.along_x.margin).view(int(x.shape[1]), -1)
        mixed = torch.cat([self.along_x(image, for_x), self.along_y(image, for_y)])
        channels = int(mixed.shape[0])
        normed = _normalise(mixed, channels // 4).view(1, channels, rows, columns)
        # As a convolution, gain and shift take one pass together with the ReLU.
        snakes = functional.conv2d(normed, self.gain, self.shift, groups=channels).relu()
        out: Tensor = self.fuse_snakes(snakes) + self.plain(x)
        return functional.gelu(out) if self.gelu else out
