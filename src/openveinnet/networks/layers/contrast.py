"""The network's first layer: from grey values in [0, 1] to what the stem sees."""

import torch
from torch import Tensor, nn

BLACK_LEVEL = 0.02
"""Added before the logarithm, so that noise in the darkest pixels is not blown up."""
BACKGROUND_SIGMA = 4.0
"""In pixels: wider than a vein, narrower than the shading of a joint."""
CONTRAST_SIGMA = 8.0
CONTRAST_FLOOR = 0.01
"""Detail weaker than this share of the brightness is not amplified further."""


def blur_matrix(size: int, sigma: float) -> Tensor:
    """A Gaussian blur along one axis as a matrix (size, size), renormalised at the borders."""
    places = torch.arange(size, dtype=torch.float32)
    distance = (places[:, None] - places) / sigma
    # Cut off, because the far tails would be subnormal numbers, which CPUs multiply slowly.
    weights = torch.exp(-0.5 * distance**2) * (distance.abs() <= 4)
    return weights / weights.sum(1, keepdim=True)


class Blur(nn.Module):
    """A separable Gaussian blur as two matrix products, which beat a one-channel convolution."""

    down: Tensor
    across: Tensor

    def __init__(self, height: int, width: int, sigma: float) -> None:
        super().__init__()
        self.register_buffer("down", blur_matrix(height, sigma), persistent=False)
        self.register_buffer("across", blur_matrix(width, sigma).T.contiguous(), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return self.down @ (images @ self.across)


class LocalContrast(nn.Module):
    """Logarithm, high-pass and division by the local contrast: what is left does not depend on lighting."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.background = Blur(height, width, BACKGROUND_SIGMA)
        self.surround = Blur(height, width, CONTRAST_SIGMA)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            logarithm = (images.float().clamp(min=0) + BLACK_LEVEL).log()
            detail = logarithm - self.background(logarithm)
            out: Tensor = detail / (self.surround(detail * detail) + CONTRAST_FLOOR**2).sqrt()
            return out


class MinMax(nn.Module):
    """Stretches each image to span [0, 1]."""

    def forward(self, images: Tensor) -> Tensor:
        low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
        return (images - low) / (high - low).clamp(min=1e-6)


class Centring(nn.Module):
    """Grey values from 0 to 255, less the mean image of the training set, which training fills in."""

    mean: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.full((height, width), 0.5))

    def forward(self, images: Tensor) -> Tensor:
        return 255 * (images - self.mean)


def build_scaling(name: str, height: int, width: int) -> nn.Module:
    """The layer for a network's `scaling`."""
    if name == "contrast":
        return LocalContrast(height, width)
    if name == "centred":
        return Centring(height, width)
    return MinMax() if name == "minmax" else nn.Identity()
