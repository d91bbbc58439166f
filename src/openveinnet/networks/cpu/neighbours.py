"""A graph unit's neighbour search and maximum, without the (N, N) and (N, k, C) tensors."""

from typing import Any

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor
from torch.nn import functional

from openveinnet.compute import simd
from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import (
    LANES,
    fill,
    if_greater,
    larger,
    load,
    peek,
    poke,
    smaller,
    store,
)
from openveinnet.networks.cpu.arithmetic import add_to, copy, multiply, padded, scratch, share
from openveinnet.networks.cpu.launch import Flat, launch

_Shape = tuple[int, int, int, int]
"""Images, nodes of each, channels, neighbours."""


@inlined
def _normalise(nodes: Floats, count: int, channels: int, unit: Floats) -> None:
    for at in range(0, count * channels, channels):
        squares = fill(0.0)
        for c in range(at, at + channels, LANES):
            squares += load(nodes, c) * load(nodes, c)
        inverse = 1 / max(np.sqrt(simd.total(squares)), 1e-12)
        for c in range(at, at + channels, LANES):
            store(unit, c, load(nodes, c) * inverse)


@compiled
def _choose(scores: Floats, count: int, k: int, best: Floats, chosen: Ints) -> None:
    """The k highest of `count` scores in each lane, in no order, into chosen (lanes, k).

    A branch-free insertion sort finds each lane's k-th score; the nodes that reach it are then collected.
    """
    for slot in range(k):
        store(best, slot * LANES, fill(-np.inf))
    for node in range(0, count, 2):
        a, b = load(scores, node * LANES), load(scores, (node + 1) * LANES)
        for slot in range(k):
            held = load(best, slot * LANES)
            held, a = larger(held, a), smaller(held, a)
            held, b = larger(held, b), smaller(held, b)
            store(best, slot * LANES, held)
    least = load(best, (k - 1) * LANES)
    found = np.zeros(LANES, np.int64)
    for node in range(count):
        bits = simd.lanes_at_least(load(scores, node * LANES), least)
        while bits:
            lane: int = trailing_zeros(bits)  # type: ignore[call-arg]
            bits &= bits - 1
            slot = peek(found, lane)
            if slot < k:
                poke(found, lane, slot + 1)
            else:  # Ties filled the list early: one of them gives way.
                slot = k - 1
                while (
                    slot > 0 and scores[chosen[lane * k + slot] * LANES + lane] > best[(k - 1) * LANES + lane]
                ):
                    slot -= 1
                if scores[node * LANES + lane] <= scores[chosen[lane * k + slot] * LANES + lane]:
                    continue
            poke(chosen, lane * k + slot, node)


@compiled
def _forward(part: int, parts: int, x: Flat, bias: Floats, edges: Ints, out: Flat, shape: _Shape) -> None:
    images, count, channels, k = shape
    room = padded(count)
    nodes, unit = scratch(count * channels), scratch(room * channels)
    queries, scores, best = scratch(channels * LANES), scratch(room * LANES), scratch(k * LANES)
    for b in share(images, part, parts):
        copy(x, b * count * channels, nodes, 0, count * channels)
        _normalise(nodes, count, channels, unit)
        for first in range(0, count, LANES):
            for lane in range(LANES):
                for c in range(channels):
                    poke(queries, c * LANES + lane, peek(unit, (first + lane) * channels + c))
            copy(bias, first * room, scores, 0, room * LANES)
            multiply(unit, (channels, 1), queries, scores, (count, channels, LANES), True)
            _choose(scores, count, k, best, edges[(b * room + first) * k :])
        for node in range(count):
            for c in range(0, channels, LANES):
                highest = fill(-np.inf)
                for slot in range((b * room + node) * k, (b * room + node + 1) * k):
                    highest = larger(highest, load(nodes, peek(edges, slot) * channels + c))
                own = load(nodes, node * channels + c)
                at = 2 * ((b * count + node) * channels + c)
                store(out, at, simd.interleave_low(own, highest - own))
                store(out, at + LANES, simd.interleave_high(own, highest - own))


@compiled
def _backward(part: int, parts: int, x: Flat, edges: Ints, grad: Flat, x_grad: Flat, shape: _Shape) -> None:
    images, count, channels, k = shape
    nodes = scratch(count * channels)
    for b in share(images, part, parts):
        copy(x, b * count * channels, nodes, 0, count * channels)
        sums = scratch(count * channels)
        for node in range(count):
            first = (b * padded(count) + node) * k
            for c in range(0, channels, LANES):
                at = 2 * ((b * count + node) * channels + c)
                low, high = load(grad, at), load(grad, at + LANES)
                slope = simd.odds(low, high)
                add_to(sums, node * channels + c, simd.evens(low, high) - slope)
                highest = fill(-np.inf)
                for slot in range(first, first + k):
                    highest = larger(highest, load(nodes, peek(edges, slot) * channels + c))
                for slot in range(first, first + k):  # The first neighbour to reach the maximum takes it all.
                    at = peek(edges, slot) * channels + c
                    value = load(nodes, at)
                    add_to(sums, at, if_greater(highest, value, 0.0, slope))
                    slope = if_greater(highest, value, slope, 0.0)
        copy(sums, 0, x_grad, b * count * channels, count * channels)


class _MaxRelative(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, bias: Tensor, k: int) -> Tensor:
        images, rows, columns, channels = x.shape
        # Zeros, so that the edges stay inside the image even if NaN leaves a list unfilled.
        edges = torch.zeros(images, bias.shape[1], k, dtype=torch.int64)
        out = x.new_empty(images, rows, columns, 2 * channels)
        context.shape = (images, rows * columns, channels, k)
        launch(_forward, x, bias, edges, out, context.shape)
        context.save_for_backward(x, edges)
        return out

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, edges = context.saved_tensors
        x_grad = torch.empty_like(x)
        launch(_backward, x, edges, grads[0].contiguous(), x_grad, context.shape)
        return x_grad, None, None


def max_relative(x: Tensor, bias: Tensor, k: int) -> Tensor:
    """Each node of x (B, H, W, C) interleaved with its k neighbours' maximum less itself: (B, H, W, 2C).

    `bias` (N, N) is added to the squared distances. Channels come in whole vectors.
    """
    spare = -len(bias) % LANES
    closeness = functional.pad(bias / -2, (0, spare, 0, spare), value=-torch.inf)
    blocks = closeness.view(-1, LANES, len(closeness)).transpose(1, 2).contiguous()
    out: Tensor = _MaxRelative.apply(x, blocks, k)  # type: ignore[no-untyped-call]
    return out
