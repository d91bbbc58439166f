"""The layers as the kernels run them. Each falls back on its plain form where they do not apply."""

import torch
from torch import Tensor, nn

from openveinnet.networks.cpu.batch_norm import batch_norm
from openveinnet.networks.cpu.grey_snakes import grey_snakes
from openveinnet.networks.cpu.group_norm import group_norm_relu, group_norm_tanh
from openveinnet.networks.cpu.launch import applies, pixels, planes
from openveinnet.networks.cpu.neighbours import max_relative
from openveinnet.networks.cpu.snakes import snakes
from openveinnet.networks.layers.conv import ConvNorm, fold_copies
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock
from openveinnet.simd import LANES


class FusedConvNorm(ConvNorm):
    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        conv = self.conv
        if not (self.norm.training and applies(x) and conv.out_channels % LANES == 0):
            return super().forward(x, skip)
        assert conv.bias is not None
        return batch_norm(conv.apply_weights(x, conv.weight, None), conv.bias, self.norm, self.gelu, skip)


class FusedGrapher(Grapher):
    def aggregate(self, y: Tensor) -> Tensor:
        if not (applies(y) and y.shape[1] % LANES == 0 and self.dilation == 1 and not self.max_last):
            return super().aggregate(y)
        if y.shape[2] * y.shape[3] != len(self.bias):  # the kernel checks no bounds
            return super().aggregate(y)
        mixed: Tensor = self.mix(planes(max_relative(pixels(y), self.bias, self.neighbours)))
        return mixed


class FusedSnakeBlock(SnakeBlock):
    """Takes both snakes at once."""

    def forward(self, x: Tensor) -> Tensor:
        first, offset, joined = self.along_x, self.offset_parameters, self.snake_parameters
        grey = x.shape[1] == 1 and not x.requires_grad and 2 * first.taps.out_channels % LANES == 0
        if not (applies(x) and (grey or x.shape[1] % LANES == 0)):
            return super().forward(x)
        plain, weight, bias = self.plain(x), offset("offset.weight"), offset("offset.bias")
        norm = offset("offset_norm.weight"), offset("offset_norm.bias")
        taps = torch.stack([snake.tap_matrix(x.shape[1]) for snake in (first, self.along_y)])
        mixing = (taps, joined("taps.bias").view(2, -1), first.stride, first.scope)
        if grey:
            mixed = grey_snakes(x[:, 0], [fold_copies(weight, 1), bias, *norm], *mixing)
        else:
            offsets = group_norm_tanh(pixels(first.offset.apply_weights(x, weight, bias)), *norm, 2)
            mixed = snakes(pixels(x), offsets, *mixing)
        branches = group_norm_relu(pixels(plain), mixed, joined("norm.weight"), joined("norm.bias"), 4)
        out: Tensor = self.fuse(planes(branches))
        return out


_FUSED: dict[type[nn.Module], type[nn.Module]] = {
    ConvNorm: FusedConvNorm,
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
