"""What several kernels share: activations, copies and a small matrix product."""

import numpy as np

from openveinnet.compute import simd
from openveinnet.compute.arrays import Floats
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import LANES, Vector, load, peek, store
from openveinnet.networks.cpu.launch import Flat

TILE = 8 if simd.WIDE else 4
"""Rows of a product that `multiply` keeps in registers."""


@inlined
def share(count: int, part: int, parts: int) -> range:
    """The items of `range(count)` that fall to one part."""
    return range(count * part // parts, count * (part + 1) // parts)


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES


@compiled
def scratch(count: int) -> Floats:
    """Zeros that start on a cache line, with a vector to spare at the end."""
    block = np.zeros(count + 2 * LANES, np.float32)
    return block[-(np.int64(block.ctypes.data) // 4) % LANES :]


@inlined
def copy(source: Flat, start: int, target: Flat, at: int, count: int) -> None:
    """Copies `count` numbers, converting between fp32 and bf16."""
    whole = count - count % LANES
    for i in range(0, whole, LANES):
        store(target, at + i, load(source, start + i))
    if whole < count:
        simd.store_some(
            target, at + whole, simd.load_some(source, start + whole, count - whole), count - whole
        )


@inlined
def decay(x: Vector) -> Vector:
    """exp(−x) for x ≥ 0, to a relative 4e-6. It stops short of subnormal numbers, which are slow."""
    exponent = simd.smaller(x, 30.0) * -1.44269504
    whole = simd.rounded(exponent)
    r = exponent - whole
    series = 1.0 + r * (0.69314718 + r * (0.24022651 + r * (0.05550411 + r * (0.00961813 + r * 0.00133336))))
    return series * simd.power_of_two(whole)


@inlined
def tanh(x: Vector) -> Vector:
    small = decay(2.0 * simd.magnitude(x))
    return simd.if_greater(x, 0.0, 1.0 - small, small - 1.0) / (1.0 + small)


@compiled
def multiply(
    a: Floats, strides: tuple[int, int], b: Floats, out: Floats, shape: tuple[int, int, int], add: bool
) -> None:
    """out (rows, columns) = a (rows, depth) @ b (depth, columns), or adds that to `out`.

    Element (i, k) of `a` lies at i·strides[0] + k·strides[1]. Columns come in whole vectors, and `a` and
    `out` must have room for whole tiles of rows.
    """
    rows, depth, columns = shape
    down, along = strides
    for row in range(0, rows, TILE):
        for column in range(0, columns, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = simd.fill(0.0)
            for k in range(depth):
                vector = load(b, k * columns + column)
                at = row * down + k * along
                s0 += vector * peek(a, at)
                s1 += vector * peek(a, at + down)
                s2 += vector * peek(a, at + 2 * down)
                s3 += vector * peek(a, at + 3 * down)
                if TILE == 8:
                    s4 += vector * peek(a, at + 4 * down)
                    s5 += vector * peek(a, at + 5 * down)
                    s6 += vector * peek(a, at + 6 * down)
                    s7 += vector * peek(a, at + 7 * down)
            at = row * columns + column
            _put(out, at, s0, add)
            _put(out, at + columns, s1, add)
            _put(out, at + 2 * columns, s2, add)
            _put(out, at + 3 * columns, s3, add)
            if TILE == 8:
                _put(out, at + 4 * columns, s4, add)
                _put(out, at + 5 * columns, s5, add)
                _put(out, at + 6 * columns, s6, add)
                _put(out, at + 7 * columns, s7, add)


@inlined
def _put(out: Floats, at: int, value: Vector, add: bool) -> None:
    store(out, at, load(out, at) + value if add else value)


@inlined
def add_to(out: Floats, at: int, value: Vector) -> None:
    store(out, at, load(out, at) + value)
