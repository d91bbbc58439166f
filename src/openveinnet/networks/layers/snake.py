"""Dynamic snake convolution: a line of taps that bends to follow a vessel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.layers.conv import Conv, ConvNorm, fold_copies
from openveinnet.support.errors import InputError


def accumulate(offsets: Tensor) -> Tensor:
    """Moves (B, K, H, W) of the taps: the offsets summed outward from the centre tap, which stays."""
    centre = offsets.shape[1] // 2
    before = offsets[:, :centre].flip(1).cumsum(1).flip(1)
    after = offsets[:, centre + 1 :].cumsum(1)
    return torch.cat([before, torch.zeros_like(offsets[:, :1]), after], 1)


def sample(x: Tensor, moves: Tensor, along_x: bool, stride: int) -> Tensor:
    """What each tap reads: (B, h, w, K·C) from x (B, C, H, W) and fp32 moves (B, K, h, w).

    A tap's place along the snake is a whole pixel, so it interpolates between two pixels only.
    """
    batch, channels, height, width = x.shape
    kernel, rows, columns = moves.shape[1:]
    row = torch.arange(rows, device=x.device).view(-1, 1, 1) * stride
    column = torch.arange(columns, device=x.device).view(-1, 1) * stride
    tap = torch.arange(kernel, device=x.device) - kernel // 2
    if along_x:
        across, size, step, along = row, height, width, (column + tap).clamp(0, width - 1)
    else:
        across, size, step, along = column, width, 1, (row + tap).clamp(0, height - 1) * width
    place = (across + moves.permute(0, 2, 3, 1)).clamp(0, size - 1)
    low = place.detach().long().clamp(0, max(size - 2, 0))  # inside the image even for NaN
    image = torch.arange(batch, device=x.device).view(-1, 1, 1, 1) * (height * width)
    index = (low * step + along + image).flatten()
    table = x.permute(0, 2, 3, 1).reshape(-1, channels)
    first = table.index_select(0, index)
    second = table.index_select(0, index + (step if size > 1 else 0))
    samples = first + (second - first) * (place - low).reshape(-1, 1).to(x.dtype)
    return samples.view(-1, rows, columns, kernel * channels)


class SnakeConv(nn.Module):
    """K taps along one axis, each moved across it by a learned amount; then group norm and ReLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, *, along_x: bool, stride: int = 1, scope: float = 1.0
    ) -> None:
        super().__init__()
        if kernel < 3 or kernel % 2 == 0 or outputs % 4:
            raise InputError(
                f"a snake needs an odd kernel from 3 up and outputs in fours, not {kernel} and {outputs}"
            )
        self.kernel, self.along_x, self.stride, self.scope = kernel, along_x, stride, scope
        self.offset = Conv(inputs, 2 * kernel, 3, stride, 1)
        self.offset_norm = nn.GroupNorm(kernel, 2 * kernel)
        self.taps = nn.Conv1d(inputs, outputs, kernel)
        self.norm = nn.GroupNorm(outputs // 4, outputs)

    @property
    def used(self) -> slice:
        """The offset channels that matter: the K that are read, and one that shares a norm group."""
        return slice(0, self.kernel + 1) if self.along_x else slice(self.kernel - 1, None)

    def moves(self, x: Tensor) -> Tensor:
        """How far each tap moves (B, K, h, w), in pixels and always in fp32."""
        assert self.offset.bias is not None
        used, norm = self.used, self.offset_norm
        raw = self.offset.apply_weights(x, self.offset.weight[used], self.offset.bias[used]).float()
        raw = functional.group_norm(raw, self.kernel // 2 + 1, norm.weight[used], norm.bias[used])
        return accumulate((raw[:, :-1] if self.along_x else raw[:, 1:]).tanh()) * self.scope

    def tap_matrix(self, channels: int) -> Tensor:
        """The map (out, K·C) from what `sample` gives to the output channels."""
        return fold_copies(self.taps.weight, channels).transpose(1, 2).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        samples = sample(x, self.moves(x), self.along_x, self.stride)
        mixed = functional.linear(samples, self.tap_matrix(x.shape[1]), self.taps.bias)
        return functional.relu(self.norm(mixed.permute(0, 3, 1, 2)))


class SnakeBlock(nn.Module):
    """A plain convolution and a snake along each axis, fused at half the resolution.

    The paper's block evaluates its branches at every pixel and fuses them with a strided K×K convolution.
    A `light` block evaluates them at every other pixel, with half-width snakes, and fuses with 3×3.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        *,
        scope: float = 1.0,
        light: bool = False,
        gelu: bool = True,
    ) -> None:
        super().__init__()
        stride, width = (2, outputs // 2) if light else (1, outputs)
        self.plain = Conv(inputs, outputs, kernel, stride, kernel // 2)
        self.along_x = SnakeConv(inputs, width, kernel, along_x=True, stride=stride, scope=scope)
        self.along_y = SnakeConv(inputs, width, kernel, along_x=False, stride=stride, scope=scope)
        self.fuse = ConvNorm(
            outputs + 2 * width, outputs, 3 if light else kernel, stride=2 // stride, gelu=gelu
        )

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.fuse(torch.cat([self.plain(x), self.along_x(x), self.along_y(x)], 1))
        return out

    def offset_parameters(self, name: str) -> Tensor:
        """The used channels of one parameter of both snakes' offset layers, joined: 2K + 2 of them."""
        return torch.cat([snake.get_parameter(name)[snake.used] for snake in (self.along_x, self.along_y)])

    def snake_parameters(self, name: str) -> Tensor:
        """One parameter of both snakes, joined."""
        return torch.cat([snake.get_parameter(name) for snake in (self.along_x, self.along_y)])
