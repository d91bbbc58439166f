"""Both snakes of a block, sampled and mixed row by row, so that the K-fold tensor of samples never exists."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import LANES, fill, load, peek, poke, store, total
from openveinnet.networks.cpu.arithmetic import add_to, copy, multiply, padded, scratch, share
from openveinnet.networks.cpu.launch import Flat, compute_dtype, launch, part_count

_Shape = tuple[int, int, int, int, int, int, int]
"""Images, height, width, input channels, taps, stride, and each snake's output channels."""


@inlined
def _offset_channel(snake: int, taps: int) -> int:
    """Where a snake's first offset lies among a pixel's 2K + 2."""
    return snake * (taps + 2)


@compiled
def _locate(
    offsets: Floats, row: int, snake: int, shape: _Shape, scope: float, index: Ints, fraction: Floats
) -> None:
    """For each tap of one output row: the first of its two pixels, and how far it lies toward the second.

    A tap that is held at the border gets a negative index, ~pixel, because it passes no gradient to its move.
    """
    _, height, width, _, taps, stride, _ = shape
    centre, columns, reach = taps // 2, (width - 1) // stride + 1, np.float32(scope)
    size, step, length, pace = (height, width, width, 1) if snake == 0 else (width, 1, height, width)
    top, zero = np.float32(size - 1), np.float32(0)
    for column in range(columns):
        across, along = (row * stride, column * stride) if snake == 0 else (column * stride, row * stride)
        at = (row * columns + column) * (2 * taps + 2) + _offset_channel(snake, taps)
        poke(index, column * taps + centre, across * step + along * pace)
        poke(fraction, column * taps + centre, zero)
        for side in (-1, 1):
            place = np.float32(across)
            for distance in range(1, centre + 1):
                tap = centre + side * distance
                place += reach * peek(offsets, at + tap)
                held = place if place > zero else zero  # also for NaN
                held = held if held < top else top
                low = np.int64(held)
                pixel = low * step + min(max(along + side * distance, 0), length - 1) * pace
                poke(index, column * taps + tap, pixel if zero < place < top else ~pixel)
                poke(fraction, column * taps + tap, held - np.float32(low))


@compiled
def _sample(image: Floats, index: Ints, fraction: Floats, channels: int, step: int, samples: Floats) -> None:
    """Interpolates every tap. `step` is the distance in `image` from a tap's first pixel to its second."""
    for tap in range(index.size):
        at = max(peek(index, tap), ~peek(index, tap)) * channels
        for c in range(0, channels, LANES):
            first = load(image, at + c)
            store(
                samples,
                tap * channels + c,
                first + peek(fraction, tap) * (load(image, at + c + step) - first),
            )


@compiled
def _spread(
    image: Floats,
    index: Ints,
    fraction: Floats,
    shape: _Shape,
    step: int,
    samples_grad: Floats,
    image_grad: Floats,
    moves_grad: Floats,
) -> None:
    """The backward pass of `_sample`. An empty `image_grad` is not wanted."""
    channels, taps = shape[3], shape[4]
    for column in range(index.size // taps):
        for t in range(taps):
            tap, source = column * taps + t, column * padded(taps * channels) + t * channels
            at, toward = max(peek(index, tap), ~peek(index, tap)) * channels, peek(fraction, tap)
            moves = fill(0.0)
            for c in range(0, channels, LANES):
                slopes = load(samples_grad, source + c)
                moves += slopes * (load(image, at + c + step) - load(image, at + c))
                if image_grad.size:
                    add_to(image_grad, at + c, slopes - slopes * toward)
                    add_to(image_grad, at + c + step, slopes * toward)
            poke(moves_grad, tap, total(moves) if peek(index, tap) >= 0 else np.float32(0))


@compiled
def _unaccumulate(moves_grad: Floats, columns: int, taps: int, scope: float, out: Floats, start: int) -> None:
    """An offset moves its own tap and all those further out."""
    centre = taps // 2
    for column in range(columns):
        for side in (-1, 1):
            running = np.float32(0)
            for distance in range(centre, 0, -1):
                tap = centre + side * distance
                running += peek(moves_grad, column * taps + tap)
                poke(out, start + column * (2 * taps + 2) + tap, running * np.float32(scope))


@compiled
def _forward(
    part: int,
    parts: int,
    x: Flat,
    offsets: Floats,
    weight: Floats,
    bias: Floats,
    out: Flat,
    shape: _Shape,
    scope: float,
) -> None:
    images, height, width, channels, taps, stride, outputs = shape
    rows, columns = (height - 1) // stride + 1, (width - 1) // stride + 1
    size, depth, wide = height * width * channels, taps * channels, padded(outputs)
    image = scratch(size + width * channels)
    index, fraction = np.empty(columns * taps, np.int64), scratch(columns * taps)
    samples, mixed = scratch(padded(columns) * depth), scratch(padded(columns) * wide)
    for b in share(images, part, parts):
        copy(x, b * size, image, 0, size)
        own_offsets = offsets[b * rows * columns * (2 * taps + 2) :]
        for row in range(rows):
            for snake in range(2):
                _locate(own_offsets, row, snake, shape, scope, index, fraction)
                _sample(image, index, fraction, channels, channels * (1 if snake else width), samples)
                multiply(
                    samples, (depth, 1), weight[snake * depth * wide :], mixed, (columns, depth, wide), False
                )
                for column in range(columns):
                    for c in range(0, wide, LANES):
                        add_to(mixed, column * wide + c, load(bias, snake * wide + c))
                    at = (((b * rows + row) * columns + column) * 2 + snake) * outputs
                    copy(mixed, column * wide, out, at, outputs)


@compiled
def _backward(
    part: int,
    parts: int,
    x: Flat,
    offsets: Floats,
    transposed: Floats,
    grad: Flat,
    x_grad: Flat,
    offsets_grad: Floats,
    weight_grad: Floats,
    bias_grad: Floats,
    shape: _Shape,
    scope: float,
) -> None:
    images, height, width, channels, taps, stride, outputs = shape
    rows, columns = (height - 1) // stride + 1, (width - 1) // stride + 1
    size, depth, wide = height * width * channels, taps * channels, padded(outputs)
    deep = padded(depth)
    image = scratch(size + width * channels)
    index, fraction = np.empty(columns * taps, np.int64), scratch(columns * taps)
    samples, samples_grad = scratch(padded(columns) * deep), scratch(padded(columns) * deep)
    slopes, moves_grad = scratch(padded(columns) * wide), scratch(columns * taps)
    for b in share(images, part, parts):
        copy(x, b * size, image, 0, size)
        image_grad = scratch(image.size) if x_grad.size else image[:0]
        first = b * rows * columns * (2 * taps + 2)
        for row in range(rows):
            for snake in range(2):
                own, step = 2 * part + snake, channels * (1 if snake else width)
                for column in range(columns):
                    at = (((b * rows + row) * columns + column) * 2 + snake) * outputs
                    copy(grad, at, slopes, column * wide, outputs)
                for c in range(0, wide, LANES):
                    summed = fill(0.0)
                    for column in range(columns):
                        summed += load(slopes, column * wide + c)
                    add_to(bias_grad, own * wide + c, summed)
                _locate(offsets[first:], row, snake, shape, scope, index, fraction)
                _sample(image, index, fraction, channels, step, samples)
                multiply(
                    samples,
                    (1, depth),
                    slopes,
                    weight_grad[own * deep * wide :],
                    (depth, columns, wide),
                    True,
                )
                back = transposed[snake * outputs * deep :]
                multiply(slopes, (wide, 1), back, samples_grad, (columns, outputs, deep), False)
                _spread(image, index, fraction, shape, step, samples_grad, image_grad, moves_grad)
                at = first + row * columns * (2 * taps + 2) + _offset_channel(snake, taps)
                _unaccumulate(moves_grad, columns, taps, scope, offsets_grad, at)
        if x_grad.size:
            copy(image_grad, 0, x_grad, b * size, size)


def _pad(x: Tensor) -> Tensor:
    return functional.pad(x, (0, -x.shape[-1] % LANES)).contiguous()


class _Snakes(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, offsets: Tensor, weight: Tensor, bias: Tensor, stride: int, scope: float
    ) -> Tensor:
        outputs = weight.shape[1]
        out = torch.empty(*offsets.shape[:3], 2 * outputs, dtype=compute_dtype(x))
        context.settings = ((*x.shape, offsets.shape[3] // 2 - 1, stride, outputs), float(scope))
        launch(_forward, x, offsets, _pad(weight.transpose(1, 2)), _pad(bias), out, *context.settings)
        context.save_for_backward(x, offsets, weight)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, offsets, weight = context.saved_tensors
        _, outputs, depth = weight.shape
        wanted, wide, transposed = context.needs_input_grad[0], outputs + -outputs % LANES, _pad(weight)
        x_grad, offsets_grad = torch.empty_like(x if wanted else x[:0]), torch.zeros_like(offsets)
        weight_grad = torch.zeros(part_count(), 2, transposed.shape[2], wide)
        bias_grad = torch.zeros(part_count(), 2, wide)
        results = (x_grad, offsets_grad, weight_grad, bias_grad)
        launch(_backward, x, offsets, transposed, grads[0].contiguous(), *results, *context.settings)
        weight_grad = weight_grad.sum(0)[:, :depth, :outputs].transpose(1, 2)
        return (
            x_grad if wanted else None,
            offsets_grad,
            weight_grad,
            bias_grad.sum(0)[:, :outputs],
            None,
            None,
        )


def snakes(x: Tensor, offsets: Tensor, weight: Tensor, bias: Tensor, stride: int, scope: float) -> Tensor:
    """The snakes along x and along y, before their norms: (B, h, w, 2·out) from x (B, H, W, C).

    C is whole vectors. `offsets` (B, h, w, 2K + 2) has the first snake's in its first K channels and the
    second's in its last K. `weight` is (2, out, K·C) and `bias` (2, out).
    """
    out: Tensor = _Snakes.apply(x, offsets, weight, bias, stride, scope)  # type: ignore[no-untyped-call]
    return out
