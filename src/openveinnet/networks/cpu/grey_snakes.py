"""Both snakes of the first block, from the grey image to their mixed taps, sixteen pixels at a time.

One channel cannot fill a vector, so here the lanes are neighbouring pixels. The offsets are never stored.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.compute import simd
from openveinnet.compute.arrays import Floats
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import LANES, fill, if_greater, larger, load, peek, smaller, store
from openveinnet.networks.cpu.arithmetic import add_to, copy, multiply, padded, scratch, share, tanh
from openveinnet.networks.cpu.group_norm import EPS
from openveinnet.networks.cpu.launch import Flat, compute_dtype, launch, part_count

PATCH = 9
"""Pixels that the offset convolution reads."""

_Shape = tuple[int, int, int, int, int, int]
"""Images, height, width, output pixels of each image, taps, and both snakes' output channels."""


@inlined
def _filter(snake: int, tap: int, taps: int) -> int:
    """Where a tap's offset filter starts among an image's 2K + 2."""
    return (snake * (taps + 2) + tap) * (PATCH + 1)


@compiled
def _sample(
    image: Floats,
    patches: Floats,
    filters: Floats,
    places: Floats,
    first: int,
    shape: _Shape,
    scope: float,
    work: tuple[Floats, Floats, Floats],
) -> None:
    """A vector for each tap of the pixels from `first` on: its offset, its sample, and the sample's slope."""
    (_, height, width, count, taps, _), (offsets, samples, rises) = shape, work
    centre, room = taps // 2, padded(count)
    for snake in range(2):
        for tap in range(taps):
            if tap != centre:
                at = _filter(snake, tap, taps)
                raw = fill(peek(filters, at + PATCH))
                for k in range(PATCH):
                    raw += load(patches, k * room + first) * peek(filters, at + k)
                store(offsets, (snake * taps + tap) * LANES, tanh(raw))
    for snake in range(2):
        size, step, length, pace = (height, width, width, 1) if snake == 0 else (width, 1, height, width)
        across, along = load(places, snake * room + first), load(places, (1 - snake) * room + first)
        store(samples, (snake * taps + centre) * LANES, simd.gather(image, across * step + along * pace))
        for side in (-1, 1):
            place = across
            for distance in range(1, centre + 1):
                at = (snake * taps + centre + side * distance) * LANES
                place += load(offsets, at) * scope
                held = smaller(larger(place, 0.0), size - 1)  # inside the image even for NaN
                low = smaller(simd.floor(held), max(size - 2, 0))
                pixel = low * step + smaller(larger(along + side * distance, 0.0), length - 1) * pace
                near = simd.gather(image, pixel)
                rise = simd.gather(image, pixel + (step if size > 1 else 0)) - near
                store(samples, at, near + (held - low) * rise)
                store(rises, at, if_greater(place, 0.0, if_greater(size - 1, place, rise, 0.0), 0.0))


@inlined
def _workspace(taps: int) -> tuple[Floats, Floats, Floats]:
    """What `_sample` fills. The samples end in a row of ones, which carries the bias."""
    size = padded(2 * taps + 1) * LANES
    samples = scratch(size)
    store(samples, 2 * taps * LANES, fill(1.0))
    return scratch(size), samples, scratch(size)


@compiled
def _transpose(source: Floats, start: int, stride: int, out: Floats, at: int, spare: Floats) -> None:
    """Transposes a square of 16 vectors by four perfect shuffles."""
    for row in range(LANES):
        store(out, at + row * LANES, load(source, start + row * stride))
    for _ in range(2):
        _shuffle(out, at, spare, 0)
        _shuffle(spare, 0, out, at)


@inlined
def _shuffle(source: Floats, start: int, out: Floats, at: int) -> None:
    for row in range(LANES // 2):
        a, b = load(source, start + row * LANES), load(source, start + (row + LANES // 2) * LANES)
        store(out, at + 2 * row * LANES, simd.interleave_low(a, b))
        store(out, at + (2 * row + 1) * LANES, simd.interleave_high(a, b))


@compiled
def _forward(
    part: int,
    parts: int,
    x: Floats,
    patches: Floats,
    filters: Floats,
    places: Floats,
    weight: Floats,
    out: Flat,
    shape: _Shape,
    scope: float,
) -> None:
    images, height, width, count, taps, outputs = shape
    work, mixed = _workspace(taps), scratch(LANES * outputs)
    for b in share(images, part, parts):
        image, own_patches = x[b * height * width :], patches[b * PATCH * padded(count) :]
        own_filters = filters[b * (filters.size // images) :]
        for first in range(0, count, LANES):
            _sample(image, own_patches, own_filters, places, first, shape, scope, work)
            multiply(work[1], (1, LANES), weight, mixed, (LANES, 2 * taps + 1, outputs), False)
            copy(mixed, 0, out, (b * count + first) * outputs, min(LANES, count - first) * outputs)


@compiled
def _backward(
    part: int,
    parts: int,
    x: Floats,
    patches: Floats,
    filters: Floats,
    places: Floats,
    weight: Floats,
    grad: Flat,
    filters_grad: Floats,
    weight_grad: Floats,
    shape: _Shape,
    scope: float,
) -> None:
    images, height, width, count, taps, outputs = shape
    centre, room, size = taps // 2, padded(count), filters.size // images
    offsets, samples, rises = work = _workspace(taps)
    slopes, turned, spare = scratch(LANES * outputs), scratch(LANES * outputs), scratch(LANES * LANES)
    samples_grad, own_weight_grad = scratch(samples.size), weight_grad[part * weight.size :]
    for b in share(images, part, parts):
        image, own_patches = x[b * height * width :], patches[b * PATCH * room :]
        own_filters, sums = filters[b * size :], scratch(size * LANES)
        for first in range(0, count, LANES):
            _sample(image, own_patches, own_filters, places, first, shape, scope, work)
            if count - first < LANES:
                slopes[:] = 0
            copy(grad, (b * count + first) * outputs, slopes, 0, min(LANES, count - first) * outputs)
            multiply(samples, (LANES, 1), slopes, own_weight_grad, (2 * taps + 1, LANES, outputs), True)
            for c in range(0, outputs, LANES):
                _transpose(slopes, c, outputs, turned, c * LANES, spare)
            multiply(weight, (outputs, 1), turned, samples_grad, (2 * taps, outputs, LANES), False)
            for snake in range(2):
                for side in (-1, 1):
                    moves = fill(0.0)  # an offset moves its own tap and all those further out
                    for distance in range(centre, 0, -1):
                        tap = centre + side * distance
                        at, start = (snake * taps + tap) * LANES, _filter(snake, tap, taps)
                        moves += load(samples_grad, at) * load(rises, at)
                        slope = moves * scope * (1.0 - load(offsets, at) * load(offsets, at))
                        for k in range(PATCH):
                            add_to(sums, (start + k) * LANES, slope * load(own_patches, k * room + first))
                        add_to(sums, (start + PATCH) * LANES, slope)
        for at in range(size):
            filters_grad[b * size + at] = simd.total(load(sums, at * LANES))


class _GreySnakes(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        patches: Tensor,
        filters: Tensor,
        places: Tensor,
        weight: Tensor,
        shape: _Shape,
        scope: float,
    ) -> Tensor:
        out = torch.empty(shape[0], shape[3], shape[5], dtype=compute_dtype(x))
        launch(_forward, x, patches, filters, places, weight, out, shape, scope)
        context.save_for_backward(x, patches, filters, places, weight)
        context.settings = (shape, scope)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        _, _, filters, _, weight = saved = context.saved_tensors
        filters_grad, weight_grad = torch.empty_like(filters), torch.zeros(part_count(), *weight.shape)
        launch(_backward, *saved, grads[0].contiguous(), filters_grad, weight_grad, *context.settings)
        return None, None, filters_grad, None, weight_grad.sum(0), None, None


def _centred_patches(x: Tensor, stride: int, count: int) -> tuple[Tensor, Tensor]:
    """The 3×3 patches (B, 9, pixels in whole vectors) of x (B, H, W) less their mean, and that mean."""
    windows = functional.pad(x, (1, 1, 1, 1)).unfold(1, 3, stride).unfold(2, 3, stride).permute(0, 3, 4, 1, 2)
    patches = x.new_empty(len(x), PATCH, count + -count % LANES)
    patches[:, :, count:] = 0
    patches[:, :, :count].view(windows.shape).copy_(windows)
    mean = patches.sum(2) / count
    patches[:, :, :count] -= mean[:, :, None]
    return patches, mean


def _filters(patches: Tensor, mean: Tensor, count: int, offset: list[Tensor]) -> Tensor:
    """The offset convolution with its group norm folded in, as each image's filters (B, 2K + 2, 9 + 1).

    The convolution is linear in the patches, so their mean and covariance give its statistics.
    """
    weight, bias, gain, shift = offset
    weight = weight.flatten(1)
    levels = (mean @ weight.T + bias).view(len(mean), -1, 2)
    levels = levels - levels.mean(2, keepdim=True)
    variances = (weight @ (patches @ patches.mT / count) * weight).sum(2).view_as(levels) + levels.square()
    scale = (gain.view(-1, 2) * (variances.mean(2, keepdim=True).clamp(min=0) + EPS).rsqrt()).flatten(1)
    return torch.cat([scale[..., None] * weight, (scale * levels.flatten(1) + shift)[..., None]], 2)


def grey_snakes(
    x: Tensor, offset: list[Tensor], weight: Tensor, bias: Tensor, stride: int, scope: float
) -> Tensor:
    """The snakes along x and along y, before their norms: (B, h, w, 2·out) from x (B, H, W).

    x gets no gradient, and 2·out is whole vectors. `offset` holds the weight and bias of the 2K + 2 offset
    channels' convolution, then of their norm. `weight` is (2, out, K) and `bias` (2, out).
    """
    x, taps = x.float().contiguous(), weight.shape[2]
    rows, columns = (torch.arange(0.0, size, stride) for size in x.shape[1:])
    count = len(rows) * len(columns)
    with torch.autocast("cpu", enabled=False):
        places = functional.pad(torch.cartesian_prod(rows, columns).T, (0, -count % LANES)).contiguous()
        patches, mean = _centred_patches(x, stride, count)
        filters = _filters(patches, mean, count, offset)
        matrix = torch.cat([torch.block_diag(weight[0].T, weight[1].T), bias.view(1, -1)])  # type: ignore[no-untyped-call]
        matrix = functional.pad(matrix, (0, 0, 0, -len(matrix) % LANES))
    shape = (*x.shape, count, taps, bias.numel())
    out: Tensor = _GreySnakes.apply(x, patches, filters, places, matrix, shape, float(scope))  # type: ignore[no-untyped-call]
    return out.view(len(x), len(rows), len(columns), -1)
