"""The layers as the kernels run them. Each falls back on its plain form where they do not apply."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.compute.simd import LANES
from openveinnet.networks.cpu.fourier import strided
from openveinnet.networks.cpu.grey_snakes import grey_snakes
from openveinnet.networks.cpu.group_norm import group_norm_relu
from openveinnet.networks.cpu.launch import applies, pixels, planes
from openveinnet.networks.cpu.neighbours import max_relative
from openveinnet.networks.cpu.snakes import snakes
from openveinnet.networks.layers.composed import Composed
from openveinnet.networks.layers.conv import fold_copies
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock

LEAST_KERNELS = 6
"""Composing two convolutions pays on an image this many kernels wide. A smaller one is mostly border."""


class FusedGrapher(Grapher):
    def aggregate(self, y: Tensor) -> Tensor:
        if not (applies(y) and y.shape[1] % LANES == 0 and self.dilation == 1 and not self.max_last):
            return super().aggregate(y)
        if y.shape[2] * y.shape[3] != len(self.bias):  # the kernel checks no bounds
            return super().aggregate(y)
        mixed: Tensor = self.mix(planes(max_relative(pixels(y), self.bias, self.neighbours)))
        return mixed


class FusedSnakeBlock(SnakeBlock):
    def forward(self, x: Tensor) -> Tensor:
        grey = x.shape[1] == 1 and not x.requires_grad and 2 * self.along_x.taps.out_channels % LANES == 0
        if not (applies(x) and (grey or x.shape[1] % LANES == 0)):
            return super().forward(x)
        fuse, kernel = self.fuse, self.along_x.kernel
        in_turn = self.along_x.stride > 1 or min(x.shape[2:]) < LEAST_KERNELS * kernel
        plain = self.plain(x) if in_turn else self._plain_fused(x)
        snaked = self.both_snakes(x).to(plain.dtype)
        if in_turn:
            out: Tensor = fuse(torch.cat([plain, snaked], 1))
            return out
        for_snakes = fuse.conv.weight[:, self.plain.out_channels :]
        out = fuse.norm(strided(for_snakes)(snaked) + plain)
        return functional.gelu(out) if fuse.gelu else out

    def both_snakes(self, x: Tensor) -> Tensor:
        first, offset, joined = self.along_x, self.offset_parameters, self.snake_parameters
        weight, bias = offset("offset.weight"), offset("offset.bias")
        norm = offset("offset_norm.weight"), offset("offset_norm.bias")
        taps = torch.stack([snake.tap_matrix(x.shape[1]) for snake in (first, self.along_y)])
        mixing = (taps, joined("taps.bias").view(2, -1), first.stride, first.scope)
        if x.shape[1] == 1:
            mixed = grey_snakes(x[:, 0], [fold_copies(weight, 1), bias, *norm], *mixing)
        else:
            raw = first.offset.apply_weights(x, weight, bias).float()
            offsets = functional.group_norm(raw, first.kernel + 1, *norm).tanh()
            mixed = snakes(pixels(x), pixels(offsets), *mixing)
        groups = 2 * first.norm.num_groups
        return planes(group_norm_relu(mixed, groups, joined("norm.weight"), joined("norm.bias")))

    def _plain_fused(self, x: Tensor) -> Tensor:
        """What the plain branch adds to the fusing convolution."""
        plain, fuse = self.plain, self.fuse.conv
        assert plain.bias is not None and fuse.bias is not None
        first = fold_copies(plain.weight, x.shape[1]), plain.bias
        second = fuse.weight[:, : plain.out_channels], fuse.bias
        out: Tensor = Composed(first, second, (x.shape[2], x.shape[3]), strided)(x)
        return out


_FUSED: dict[type[nn.Module], type[nn.Module]] = {
    Grapher: FusedGrapher,
    SnakeBlock: FusedSnakeBlock,
}


def use_kernels(network: nn.Module, fused: bool = True) -> None:
    """Gives every layer its fused form, or its plain one back. Parameters and their names stay as they are.

    Only the plain form can be traced, counted and differentiated twice. A user's subclass is left alone.
    """
    forms = _FUSED if fused else {fast: plain for plain, fast in _FUSED.items()}
    for layer in network.modules():
        if type(layer) in forms:
            layer.__class__ = forms[type(layer)]
