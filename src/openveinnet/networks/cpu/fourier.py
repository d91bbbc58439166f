"""A large convolution of stride 2 as products of spectra, in under half the multiplications.

Each 2×2 pixels become channels, which leaves a filter of stride 1 and half the size. The image is cut into
tiles, whose results overlap and are added. The tiles are so small that a matrix beats the FFT.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.networks.layers.composed import Direct

TILE = 14
"""The side of a tile, in outputs."""
AT_ONCE = 16
"""Images that are transformed together, which bounds the memory that passes."""


def _transforms(size: int, period: int) -> tuple[Tensor, Tensor]:
    """Real matrices for the spectra of squares of `size`: down the real columns, then along the complex rows.

    The frequencies lie half-way between the usual ones, so that the first half stands for all.
    """
    frequencies = (torch.arange(period, dtype=torch.float64) + 0.5) * math.tau / period
    angles = torch.outer(frequencies, torch.arange(size))
    cos, sin = angles.cos().float(), angles.sin().float()
    down = torch.stack([cos, -sin], 1)[: period // 2]
    along = torch.stack([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)], 1)
    return down.flatten(0, 1), along.flatten(0, 1)


def _spectra(squares: Tensor, period: int) -> Tensor:
    """From (size, size, N, C) to (frequencies, 2N, C): the real parts, then the imaginary ones."""
    size, _, count, channels = squares.shape
    down, along = _transforms(size, period)
    columns = (down @ squares.reshape(size, -1)).view(period // 2, 2 * size, -1)
    return torch.bmm(along.expand(period // 2, -1, -1), columns).view(-1, 2 * count, channels)


def _squares(products: Tensor, period: int) -> Tensor:
    """Back to (period², N·C), from the products (frequencies, 2N, 2C) of all real and imaginary parts."""
    down, along = _transforms(period, period)
    real, imaginary = along.view(period, 2, -1).unbind(1)
    back = torch.stack([real, imaginary, imaginary, -real], 1).flatten(0, 1).T * (2 / period**2)
    parts = products.view(len(products), 2, -1, 2, products.shape[2] // 2).transpose(2, 3)
    rows = torch.bmm(back.expand(period // 2, -1, -1), parts.reshape(period // 2, 4 * period, -1))
    return (down.T @ rows.view(period, -1)).view(period**2, -1)


def _filter_spectra(weight: Tensor, period: int) -> Tensor:
    """(frequencies, 4C, 2·out), from weights (out, C, K, K)."""
    outputs, channels, kernel, _ = weight.shape
    odd, taps = kernel // 2 % 2, (kernel + 1) // 2
    even = functional.pad(weight, (odd, 1 - odd) * 2).view(outputs, channels, taps, 2, taps, 2)
    return _spectra(even.flip(2, 4).permute(2, 4, 0, 3, 5, 1).flatten(3), period).mT


def halve(x: Tensor, weight: Tensor) -> Tensor:
    """`conv2d(x, weight, stride=2, padding=K // 2)` for an odd K. The result is channels-last."""
    (channels, height, width), reach = x.shape[1:], weight.shape[2] // 2
    period = TILE + reach + reach % 2
    filters = _filter_spectra(weight, period)
    if height % (2 * TILE) or width % (2 * TILE):
        x = functional.pad(x, (0, -width % (2 * TILE), 0, -height % (2 * TILE)))
    rows, columns = x.shape[2] // (2 * TILE), x.shape[3] // (2 * TILE)
    whole = ((rows - 1) * TILE + period, (columns - 1) * TILE + period)
    results = []
    for images in torch.split(x.permute(0, 2, 3, 1), AT_ONCE):
        tiles = images.reshape(-1, TILE, 2, columns, TILE, 2 * channels).permute(1, 4, 0, 3, 2, 5)
        spectra = _spectra(tiles.reshape(TILE, TILE, -1, 4 * channels), period)
        squares = _squares(torch.bmm(spectra, filters), period).view(period**2, len(images), -1, len(weight))
        results.append(functional.fold(squares.permute(1, 3, 0, 2).flatten(1, 2), whole, period, stride=TILE))
    out = torch.cat(results)[:, :, reach // 2 :, reach // 2 :][:, :, : (height + 1) // 2, : (width + 1) // 2]
    return out.contiguous(memory_format=torch.channels_last)


def strided(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """The quickest form for training.

    AVX-512 makes direct convolutions quicker than spectra, and reduced precision is too coarse for those. A
    filter's spectra take 26 times its memory, so wide layers stay direct too.
    """
    _, channels, kernel, _ = weight.shape
    pays = 16 <= channels <= 64 and kernel >= 7 and torch.backends.cpu.get_cpu_capability() == "AVX2"
    if pays and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
        return partial(halve, weight=weight)
    return Direct(weight, 2)
