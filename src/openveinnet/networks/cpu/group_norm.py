"""Group norm with ReLU, one image at a time while that image is in the cache.

PyTorch's own backward pass is slow on channels-last tensors whose groups are narrower than a vector.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from openveinnet.compute.arrays import Floats
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import LANES, Vector, fill, if_greater, larger, load, load_some, store_some
from openveinnet.networks.cpu.arithmetic import add_to, copy, scratch, share
from openveinnet.networks.cpu.launch import Flat, launch, part_count

EPS = 1e-5  # of `nn.GroupNorm`
BLOCK = 64
"""Pixels that are summed in registers at a time."""

_Shape = tuple[int, int, int, int]
"""Images, pixels of each, channels, and channels of a group."""


@compiled
def _statistics(x: Flat, image: int, shape: _Shape, mean: Floats, inverse: Floats) -> None:
    """Each channel's group mean and inverse deviation."""
    _, count, channels, group = shape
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
    weight: Floats,
    bias: Floats,
    out: Flat,
    saved: Floats,
    shape: _Shape,
) -> None:
    images, count, channels, _ = shape
    for image in share(images, part, parts):
        mean, inverse = saved[2 * image * channels :], saved[(2 * image + 1) * channels :]
        _statistics(x, image, shape, mean, inverse)
        for first in range(image * count, (image + 1) * count, BLOCK):
            last = min(first + BLOCK, (image + 1) * count)
            for c in range(0, channels, LANES):
                left = channels - c
                scale = load_some(weight, c, left) * load_some(inverse, c, left)
                shift = load_some(bias, c, left) - load_some(mean, c, left) * scale
                for pixel in range(first, last):
                    value = load_some(x, pixel * channels + c, left) * scale + shift
                    store_some(out, pixel * channels + c, larger(0.0, value), left)


@inlined
def _before_relu(grad: Flat, out: Flat, at: int, left: int) -> Vector:
    return if_greater(load_some(out, at, left), 0.0, load_some(grad, at, left), 0.0)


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
    sums: Floats,
    shape: _Shape,
) -> None:
    images, count, channels, group = shape
    for image in share(images, part, parts):
        mean, inverse = saved[2 * image * channels :], saved[(2 * image + 1) * channels :]
        plain, weighted = scratch(channels), scratch(channels)
        for first in range(image * count, (image + 1) * count, BLOCK):
            for c in range(0, channels, LANES):
                left = channels - c
                centre = load_some(mean, c, left)
                slopes = products = fill(0.0)
                for pixel in range(first, min(first + BLOCK, (image + 1) * count)):
                    slope = _before_relu(grad, out, pixel * channels + c, left)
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
            for c in range(0, channels, LANES):
                left = channels - c
                scale = load_some(weight, c, left) * load_some(inverse, c, left)
                for pixel in range(first, last):
                    at = pixel * channels + c
                    slope = _before_relu(grad, out, at, left) * scale
                    slope = slope - load(constant, c) - load(linear, c) * load_some(x, at, left)
                    store_some(x_grad, at, slope, left)


class _GroupNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, groups: int) -> Tensor:
        images, rows, columns, channels = x.shape
        out, saved = torch.empty_like(x), weight.new_empty(images, 2, channels)
        context.shape = (images, rows * columns, channels, channels // groups)
        launch(_forward, x, weight, bias, out, saved, context.shape)
        context.save_for_backward(x, weight, out, saved)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out, saved = context.saved_tensors
        x_grad, sums = torch.empty_like(x), weight.new_zeros(part_count(), 2, x.shape[3])
        launch(_backward, x, weight, out, saved, grads[0].contiguous(), x_grad, sums, context.shape)
        bias_grad, weight_grad = sums.sum(0)
        return x_grad, weight_grad, bias_grad, None


_apply: Any = _GroupNorm.apply


def group_norm_relu(x: Tensor, groups: int, weight: Tensor, bias: Tensor) -> Tensor:
    """The ReLU of `functional.group_norm`, for a contiguous x (B, H, W, C)."""
    out: Tensor = _apply(x, weight.float(), bias.float(), groups)
    return out
