"""A large convolution of stride 2 as products of spectra, in under half the multiplications.

Each 2×2 pixels become channels, which leaves a filter of stride 1 and half the size. The image is cut into
tiles, whose results overlap and are added.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.networks.cpu.launch import pixels, planes
from openveinnet.networks.cpu.tile_spectra import STEP, Tiles, from_spectra, to_spectra
from openveinnet.networks.layers.composed import Direct


def _filter_spectra(weight: Tensor, period: int) -> Tensor:
    """From weights (out, C, K, K), each frequency's complex matrix as a real one: (2·4C, 2·out)."""
    odd = weight.shape[2] // 2 % 2
    filters = pixels(functional.pad(weight * (2 / period**2), (odd, 1 - odd) * 2))
    outputs, side, _, channels = filters.shape
    filters = filters.view(outputs, side // 2, 2, side // 2, -1).flip(1, 3).view_as(filters)
    tiles = Tiles((outputs, side, side, channels), 1, 1, side // 2, period, cell=2)
    real, imaginary = to_spectra(filters, tiles).chunk(2, 2)
    return torch.cat([torch.cat([real, -imaginary], 2), torch.cat([imaginary, real], 2)], 1).mT


def halve(x: Tensor, weight: Tensor) -> Tensor:
    """`conv2d(x, weight, stride=2, padding=K // 2)` for an odd K. The result is channels-last."""
    (images, channels, height, width), reach = x.shape, weight.shape[2] // 2
    period = STEP + reach + reach % 2
    grid = math.ceil(height / (2 * STEP)), math.ceil(width / (2 * STEP))
    spectra = to_spectra(pixels(x), Tiles((images, height, width, channels), *grid, STEP, period, cell=2))
    products = torch.bmm(spectra, _filter_spectra(weight, period))
    out = (images, (height + 1) // 2, (width + 1) // 2, len(weight))
    return planes(from_spectra(products, Tiles(out, *grid, period, period, margin=reach // 2)))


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
