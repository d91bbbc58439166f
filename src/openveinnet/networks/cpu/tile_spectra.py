"""The spectra of an image's tiles, and the way back, one tile at a time while that tile is in the cache.

The tiles are so small that a matrix beats the FFT. The two directions are each other's backward pass.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.compute.arrays import Floats
from openveinnet.compute.compiling import compiled
from openveinnet.compute.simd import LANES, load, load_some, store_some
from openveinnet.networks.cpu.arithmetic import copy, multiply, padded, scratch, share
from openveinnet.networks.cpu.launch import launch

STEP = 14
"""From one tile to the next, in cells."""


class Tiles(NamedTuple):
    """Squares of cells that cover channels-last images. Past the images' edges they hold zeros."""

    image: tuple[int, int, int, int]
    """Images, height, width, channels."""
    rows: int
    columns: int
    size: int
    """The side of a tile, in cells."""
    period: int
    """The side to which the transform pads it."""
    cell: int = 1
    """The side of a cell, whose pixels count as its channels."""
    margin: int = 0
    """Cells by which the first tile starts above and left of the image."""


@cache
def _matrices(size: int, period: int, back: bool) -> tuple[Tensor, ...]:
    """The transform as real matrices: down the real columns, then along the complex rows.

    The frequencies lie half-way between the usual ones, so that the first half stands for all.
    """
    frequencies = (torch.arange(period, dtype=torch.float64, device="cpu") + 0.5) * math.tau / period
    angles = torch.outer(frequencies, torch.arange(size, device="cpu"))
    cos, sin = angles.cos().float(), angles.sin().float()
    down = torch.stack([cos, -sin], 1)[: period // 2].flatten(0, 1)
    along = torch.stack([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)], 1).flatten(0, 1)
    return tuple(functional.pad(m.T if back else m, (0, 0, 0, LANES)).contiguous() for m in (down, along))


@compiled
def _exchange_pixels(image: Floats, square: Floats, tiles: Tiles, strip: int, back: bool) -> None:
    """Fills `square` with one row of pixels from each of a tile's cells, or adds it to them."""
    (_, height, width, channels), rows, columns, size, _, cell, margin = tiles
    tile, wide = strip // cell, padded(cell * channels)
    top, left = tile // columns % rows * STEP - margin, tile % columns * STEP - margin
    if not back:
        square[:] = 0
    for row in range(max(-top, 0), size):
        y = (top + row) * cell + strip % cell
        for column in range(max(-left, 0), size if y < height else 0):
            x = (left + column) * cell
            at = ((tile // (rows * columns) * height + y) * width + x) * channels
            own, count = (row * size + column) * wide, max(min(cell, width - x), 0) * channels
            if back:
                for c in range(0, count, LANES):
                    summed = load_some(image, at + c, count - c) + load(square, own + c)
                    store_some(image, at + c, summed, count - c)
            else:
                copy(image, at, square, own, count)


@compiled
def _transform(
    part: int,
    parts: int,
    image: Floats,
    spectra: Floats,
    down: Floats,
    along: Floats,
    tiles: Tiles,
    back: bool,
) -> None:
    (images, _, _, channels), rows, columns, size, period, cell, _ = tiles
    run, strips = cell * channels, rows * columns * cell
    wide = padded(run)
    square, halfway = scratch((size + LANES) * size * wide), scratch((period + LANES) * size * wide)
    line, used = scratch((2 * period + LANES) * wide), square[: size * size * wide]
    for b in share(images, part, parts):
        for strip in range(b * strips, (b + 1) * strips):
            if not back:
                _exchange_pixels(image, used, tiles, strip, back)
                multiply(down, (size, 1), square, halfway, (period, size, size * wide), False)
            for row in range(period // 2):
                own = halfway[row * 2 * size * wide :]
                if not back:
                    multiply(along, (2 * size, 1), own, line, (2 * period, 2 * size, wide), False)
                for k in range(2 * period):
                    tile = (row * period + k // 2) * images * rows * columns + strip // cell
                    at = ((2 * tile + k % 2) * cell + strip % cell) * run
                    if back:
                        copy(spectra, at, line, k * wide, run)
                    else:
                        copy(line, k * wide, spectra, at, run)
                if back:
                    multiply(along, (2 * period, 1), line, own, (2 * size, 2 * period, wide), False)
            if back:
                multiply(down, (period, 1), halfway, square, (size, period, size * wide), False)
                _exchange_pixels(image, used, tiles, strip, back)


class _Transform(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, tiles: Tiles, back: bool) -> Tensor:
        assert x.dtype == torch.float32
        context.settings = (tiles, not back)
        count, numbers = tiles.image[0] * tiles.rows * tiles.columns, 2 * tiles.cell**2 * tiles.image[3]
        x = x.contiguous()
        image = x.new_zeros(tiles.image) if back else x
        spectra = x if back else x.new_empty(tiles.period**2 // 2, count, numbers)
        launch(_transform, image, spectra, *_matrices(tiles.size, tiles.period, back), tiles, back)
        return image if back else spectra

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return _apply(grads[0], *context.settings), None, None


_apply: Any = _Transform.apply


def to_spectra(images: Tensor, tiles: Tiles) -> Tensor:
    """(frequencies, tiles, numbers): the real parts of a cell's channels, then the imaginary ones."""
    spectra: Tensor = _apply(images, tiles, False)
    return spectra


def from_spectra(spectra: Tensor, tiles: Tiles) -> Tensor:
    """The images, times period² / 2. Tiles that overlap are added."""
    images: Tensor = _apply(spectra, tiles, True)
    return images
