"""Batch norm in training, with the bias before it and the GELU and the skip after it: two passes each way."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from openveinnet.arrays import Floats
from openveinnet.compiling import compiled
from openveinnet.networks.cpu.arithmetic import add_to, normal, scratch, share
from openveinnet.networks.cpu.launch import Flat, launch, part_count, pixels, planes
from openveinnet.simd import LANES, fill, load, store

BLOCK = 16
"""Rows that are summed in registers at a time."""


@compiled
def _moments(part: int, parts: int, x: Flat, channels: int, sums: Floats) -> None:
    """Sums of x and of x², both measured from the first row so that a large mean costs no precision."""
    rows = share(x.size // channels, part, parts)
    for first in range(rows.start, rows.stop, BLOCK):
        for c in range(0, channels, LANES):
            origin = load(x, c)
            linear = square = fill(0.0)
            for row in range(first, min(first + BLOCK, rows.stop)):
                value = load(x, row * channels + c) - origin
                linear += value
                square += value * value
            add_to(sums, 2 * part * channels + c, linear)
            add_to(sums, (2 * part + 1) * channels + c, square)


@compiled
def _statistics(x: Flat, sums: Floats, parts: int, channels: int) -> tuple[Floats, Floats]:
    """Mean and variance, from what `_moments` left."""
    mean, variance = scratch(channels), scratch(channels)
    for c in range(0, channels, LANES):
        linear = square = fill(0.0)
        for part in range(parts):
            linear += load(sums, 2 * part * channels + c) / (x.size // channels)
            square += load(sums, (2 * part + 1) * channels + c) / (x.size // channels)
        store(mean, c, load(x, c) + linear)
        store(variance, c, square - linear * linear)
    return mean, variance


@compiled
def _forward(
    part: int,
    parts: int,
    x: Flat,
    skip: Flat,
    out: Flat,
    sums: Floats,
    affine: tuple[Floats, Floats, Floats],
    running: tuple[Floats, Floats, float, float],
    saved: Floats,
    gelu: bool,
) -> None:
    (before, weight, bias), (running_mean, running_variance, momentum, eps) = affine, running
    channels = weight.size
    count = x.size // channels
    mean, variance = _statistics(x, sums, parts, channels)
    scale, shift = scratch(channels), scratch(channels)
    for c in range(channels):
        spread = max(variance[c], 0.0)
        inverse = 1 / np.sqrt(spread + eps)
        scale[c] = weight[c] * inverse
        shift[c] = bias[c] - mean[c] * scale[c]
        if part == 0:
            saved[c], saved[channels + c] = scale[c], shift[c]
            saved[2 * channels + c], saved[3 * channels + c] = mean[c], inverse
            running_mean[c] += momentum * (mean[c] + before[c] - running_mean[c])
            running_variance[c] += momentum * (spread * count / max(count - 1, 1) - running_variance[c])
    for row in share(count, part, parts):
        for c in range(0, channels, LANES):
            at = row * channels + c
            value = load(x, at) * load(scale, c) + load(shift, c)
            if gelu:
                value *= normal(value)[0]
            store(out, at, value + load(skip, at) if skip.size else value)


@compiled
def _backward_sums(
    part: int, parts: int, x: Flat, grad: Flat, inner: Flat, saved: Floats, sums: Floats, gelu: bool
) -> None:
    """The gradients of bias and weight. With `gelu`, also writes the gradient before it to `inner`."""
    channels = saved.size // 4
    rows = share(x.size // channels, part, parts)
    for first in range(rows.start, rows.stop, BLOCK):
        for c in range(0, channels, LANES):
            scale, shift, mean = load(saved, c), load(saved, channels + c), load(saved, 2 * channels + c)
            plain = weighted = fill(0.0)
            for row in range(first, min(first + BLOCK, rows.stop)):
                at = row * channels + c
                value, slope = load(x, at), load(grad, at)
                if gelu:
                    normed = value * scale + shift
                    distribution, density = normal(normed)
                    slope *= distribution + normed * density
                    store(inner, at, slope)
                plain += slope
                weighted += slope * (value - mean)
            add_to(sums, 3 * part * channels + c, plain)
            add_to(sums, (3 * part + 1) * channels + c, weighted * load(saved, 3 * channels + c))


@compiled
def _backward(part: int, parts: int, x: Flat, grad: Flat, out: Flat, saved: Floats, sums: Floats) -> None:
    channels = saved.size // 4
    count = x.size // channels
    constant, linear, drift = scratch(channels), scratch(channels), scratch(channels)
    for c in range(0, channels, LANES):
        plain = weighted = fill(0.0)
        for other in range(parts):
            plain += load(sums, 3 * other * channels + c) / count
            weighted += load(sums, (3 * other + 1) * channels + c) / count
        store(linear, c, weighted * load(saved, 3 * channels + c))
        store(constant, c, plain - load(linear, c) * load(saved, 2 * channels + c))
    for row in share(count, part, parts):
        for c in range(0, channels, LANES):
            at = row * channels + c
            slope = load(saved, c) * (load(grad, at) - load(constant, c) - load(linear, c) * load(x, at))
            store(out, at, slope)
            add_to(drift, c, slope)
    for c in range(0, channels, LANES):
        store(sums, (3 * part + 2) * channels + c, load(drift, c))


class _BatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        skip: Tensor | None,
        before: Tensor,
        weight: Tensor,
        bias: Tensor,
        norm: Any,
        gelu: bool,
    ) -> Tensor:
        channels = x.shape[-1]
        sums, saved, out = (
            torch.zeros(part_count(), 2, channels),
            torch.empty(4, channels),
            torch.empty_like(x),
        )
        affine = tuple(vector.detach().numpy() for vector in (before, weight, bias))
        running = (norm.running_mean.numpy(), norm.running_var.numpy(), norm.momentum, norm.eps)
        launch(_moments, x, channels, sums)
        launch(_forward, x, x[:0] if skip is None else skip, out, sums, affine, running, saved, gelu)
        norm.num_batches_tracked.add_(1)
        context.save_for_backward(x, saved)
        context.gelu = gelu
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x, saved), grad = context.saved_tensors, grads[0].contiguous()
        sums, out = torch.zeros(part_count(), 3, x.shape[-1]), torch.empty_like(x)
        launch(_backward_sums, x, grad, out, saved, sums, context.gelu)
        launch(_backward, x, out if context.gelu else grad, out, saved, sums)
        bias, weight, before = sums.sum(0)
        return out, grad if context.needs_input_grad[1] else None, before, weight, bias, None, None


def batch_norm(x: Tensor, before: Tensor, norm: nn.BatchNorm2d, gelu: bool, skip: Tensor | None) -> Tensor:
    """`norm(x + before)` in training mode, then GELU, then `+ skip`. Channels come in whole vectors."""
    skip = None if skip is None else pixels(skip.to(x.dtype))
    return planes(_BatchNorm.apply(pixels(x), skip, before, norm.weight, norm.bias, norm, gelu))  # type: ignore[no-untyped-call]
