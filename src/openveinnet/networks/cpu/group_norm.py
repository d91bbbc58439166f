"""Group norm with its activation, one image at a time while that image is in the cache."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from openveinnet.arrays import Floats
from openveinnet.compiling import compiled, inlined
from openveinnet.networks.cpu.arithmetic import add_to, copy, scratch, share, tanh
from openveinnet.networks.cpu.launch import Flat, launch, part_count
from openveinnet.simd import (
    LANES,
    Vector,
    fill,
    if_greater,
    larger,
    load,
    load_some,
    store_some,
)

EPS = 1e-5
BLOCK = 64
"""Pixels that are summed in registers at a time."""

_Shape = tuple[int, int, int, int, int]
"""Images, pixels of each, channels, channels of a group, and channels that precede them in the output."""


@compiled
def _statistics(x: Flat, image: int, shape: _Shape, mean: Floats, inverse: Floats) -> None:
    """Each channel's group mean and inverse deviation."""
    _, count, channels, group, _ = shape
    start = image * count * channels
    origin, linear, square = scratch(channels), scratch(channels), scratch(channels)
    copy(x, start, origin, 0, channels)
    for first in range(0, count, BLOCK):
        for c in range(0, channels, LANES):
            values = squares = fill(0.0)
            for pixel in range(first, min(first + BLOCK, count)):
                value = load_some(x, start + pixel * channels + c, channels - c) - load(origin, c)
                values += value
                squares += value * value
            add_to(linear, c, values / count)
            add_to(square, c, squares / count)
    for first in range(0, channels, group):
        centre = variance = 0.0
        for c in range(first, first + group):
            centre += (origin[c] + linear[c]) / group
        for c in range(first, first + group):
            variance += (square[c] - linear[c] ** 2 + (origin[c] + linear[c] - centre) ** 2) / group
        for c in range(first, first + group):
            mean[c], inverse[c] = centre, 1 / np.sqrt(max(variance, 0.0) + EPS)


@compiled
def _forward(
    part: int,
    parts: int,
    x: Flat,
    leading: Flat,
    weight: Floats,
    bias: Floats,
    out: Flat,
    saved: Floats,
    shape: _Shape,
    relu: bool,
) -> None:
    images, count, channels, _, lead = shape
    for image in share(images, part, parts):
        mean, inverse = saved[2 * image * channels :], saved[(2 * image + 1) * channels :]
        _statistics(x, image, shape, mean, inverse)
        for first in range(image * count, (image + 1) * count, BLOCK):
            last = min(first + BLOCK, (image + 1) * count)
            for c in range(0, lead, LANES):
                for pixel in range(first, last):
                    value = load_some(leading, pixel * lead + c, lead - c)
                    store_some(out, pixel * (lead + channels) + c, value, lead - c)
            for c in range(0, channels, LANES):
                left = channels - c
                scale = load_some(weight, c, left) * load_some(inverse, c, left)
                shift = load_some(bias, c, left) - load_some(mean, c, left) * scale
                for pixel in range(first, last):
                    value = load_some(x, pixel * channels + c, left) * scale + shift
                    value = larger(0.0, value) if relu else tanh(value)
                    store_some(out, pixel * (lead + channels) + lead + c, value, left)


@inlined
def _before_activation(grad: Flat, out: Flat, at: int, left: int, relu: bool) -> Vector:
    slope, value = load_some(grad, at, left), load_some(out, at, left)
    return if_greater(value, 0.0, slope, 0.0) if relu else slope * (1.0 - value * value)


@compiled
def _backward(
    part: int,
    parts: int,
    x: Flat,
    weight: Floats,
    out: Flat,
    saved: Floats,
    grad: Flat,
    x_grad: Flat,
    leading_grad: Flat,
    sums: Floats,
    shape: _Shape,
    relu: bool,
) -> None:
    images, count, channels, group, lead = shape
    for image in share(images, part, parts):
        mean, inverse = saved[2 * image * channels :], saved[(2 * image + 1) * channels :]
        plain, weighted = scratch(channels), scratch(channels)
        for first in range(image * count, (image + 1) * count, BLOCK):
            for c in range(0, channels, LANES):
                left = channels - c
                centre = load_some(mean, c, left)
                slopes = products = fill(0.0)
                for pixel in range(first, min(first + BLOCK, (image + 1) * count)):
                    slope = _before_activation(grad, out, pixel * (lead + channels) + lead + c, left, relu)
                    slopes += slope
                    products += slope * (load_some(x, pixel * channels + c, left) - centre)
                add_to(plain, c, slopes)
                add_to(weighted, c, products * load_some(inverse, c, left))
        constant, linear = scratch(channels), scratch(channels)
        for c in range(channels):
            sums[2 * part * channels + c] += plain[c]
            sums[(2 * part + 1) * channels + c] += weighted[c]
            for other in range(c - c % group, c - c % group + group):
                factor = weight[other] * inverse[c] / (group * count)
                linear[c] += factor * weighted[other] * inverse[c]
                constant[c] += factor * (plain[other] - weighted[other] * inverse[c] * mean[c])
        for first in range(image * count, (image + 1) * count, BLOCK):
            last = min(first + BLOCK, (image + 1) * count)
            for c in range(0, lead, LANES):
                for pixel in range(first, last):
                    slope = load_some(grad, pixel * (lead + channels) + c, lead - c)
                    store_some(leading_grad, pixel * lead + c, slope, lead - c)
            for c in range(0, channels, LANES):
                left = channels - c
                scale = load_some(weight, c, left) * load_some(inverse, c, left)
                for pixel in range(first, last):
                    at = pixel * channels + c
                    slope = _before_activation(grad, out, pixel * (lead + channels) + lead + c, left, relu)
                    slope = slope * scale - load(constant, c) - load(linear, c) * load_some(x, at, left)
                    store_some(x_grad, at, slope, left)


class _GroupNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, leading: Tensor, weight: Tensor, bias: Tensor, group: int, relu: bool
    ) -> Tensor:
        images, rows, columns, channels = x.shape
        lead = leading.shape[-1]
        out = leading.new_empty(images, rows, columns, lead + channels)
        saved = torch.empty(images, 2, channels)
        context.settings = ((images, rows * columns, channels, group, lead), relu)
        launch(_forward, x, leading, weight, bias, out, saved, *context.settings)
        context.save_for_backward(x, weight, out, saved)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out, saved = context.saved_tensors
        x_grad, leading_grad = torch.empty_like(x), out.new_empty(*x.shape[:3], out.shape[3] - x.shape[3])
        sums = torch.zeros(part_count(), 2, x.shape[3])
        grad = grads[0].contiguous()
        launch(_backward, x, weight, out, saved, grad, x_grad, leading_grad, sums, *context.settings)
        bias_grad, weight_grad = sums.sum(0)
        return x_grad, leading_grad, weight_grad, bias_grad, None, None


_apply: Any = _GroupNorm.apply


def group_norm_tanh(x: Tensor, weight: Tensor, bias: Tensor, group: int) -> Tensor:
    """tanh of x (B, H, W, C) normalised in groups of `group` channels, in fp32."""
    out: Tensor = _apply(x, torch.empty(*x.shape[:3], 0), weight, bias, group, False)
    return out


def group_norm_relu(leading: Tensor, x: Tensor, weight: Tensor, bias: Tensor, group: int) -> Tensor:
    """The channels of `leading`, followed by the ReLU of x (B, H, W, C) normalised in groups."""
    out: Tensor = _apply(x, leading, weight, bias, group, True)
    return out
