"""Random changes to a batch of images (B, 1, H, W) in [0, 1], made on their device without a sync."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.training.recipe import AugmentConfig

_SPECKS = 8


class BatchRandom:
    """Seeded random tensors with one row for each image of a batch."""

    def __init__(self, seed: int, images: Tensor) -> None:
        self._generator = torch.Generator(images.device).manual_seed(seed)
        self._count = len(images)
        self._size = images.shape[-2:]

    def uniform(self, low: float, high: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        empty = torch.empty(self._count, *shape, device=self._generator.device)
        return empty.uniform_(low, high, generator=self._generator)

    def within(self, limit: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self.uniform(-limit, limit, shape)

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability

    def smooth(self, limit: float, knots: tuple[int, int]) -> Tensor:
        """A field (B, 1, H, W) that runs between a few random values."""
        values = self.within(limit, (1, *knots))
        field: Tensor = functional.interpolate(values, self._size, mode="bilinear", align_corners=True)
        return field


def augment(images: Tensor, config: AugmentConfig, random: BatchRandom) -> Tensor:
    """The images as other captures of the same fingers might show them."""
    if config.flip:
        for axis in (-1, -2):
            images = torch.where(random.chance(config.flip), images.flip(axis), images)
    if config.flip_along:
        images = torch.where(random.chance(config.flip_along), images.flip(-1), images)
    if config.autocontrast:
        low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
        stretched = (images - low) / (high - low).clamp_min(1e-6)
        images = torch.where(random.chance(config.autocontrast) & (high > low), stretched, images)
    if config.rotation or config.shift or config.slide or config.roll or config.zoom or config.warp:
        images = _move(images, config, random)
    if config.blur:
        images = _blur(images, config.blur, random)
    if config.dirt:
        images = images * _specks(images, config.dirt, random)
    if config.lighting:
        gain = random.within(config.lighting) + random.smooth(config.lighting, (3, 6))
        level = images.mean((2, 3), keepdim=True).clamp_min(1e-3)
        images = level * gain.exp() * (images / level) ** random.within(config.lighting).exp()
    if config.noise:
        images = images * (
            1 + random.uniform(0, config.noise) * random.within(math.sqrt(3), images.shape[1:])
        )
    return images.clamp(0, 1)


def splice(left: Tensor, right: Tensor) -> Tensor:
    """The left half of each of `left`, fading into the right half of its partner at equal brightness."""
    width = left.shape[-1]
    seam = slice(2 * width // 5, 3 * width // 5 + 1)
    levels = [side[..., seam].mean((2, 3), keepdim=True).clamp_min(1e-3) for side in (left, right)]
    fade = torch.linspace(-4.5, 5.5, width, device=left.device).clamp(0, 1)
    return torch.lerp(left, right * (levels[0] / levels[1]), fade)


def _move(images: Tensor, config: AugmentConfig, random: BatchRandom) -> Tensor:
    """All changes of geometry in one resampling. Coordinates run from −1 to 1, so a share counts twice."""
    height, width = images.shape[-2:]
    aspect = width / height
    along = ((torch.arange(width, device=images.device) + 0.5) * 2 / width - 1).view(1, 1, 1, -1)
    across = ((torch.arange(height, device=images.device) + 0.5) * 2 / height - 1).view(1, 1, -1, 1)
    angle = random.within(math.radians(config.rotation))
    x = (along * angle.cos() - across * angle.sin() / aspect) * (1 + random.within(config.zoom))
    y = (along * angle.sin() * aspect + across * angle.cos()) * (1 + random.within(config.zoom))
    if config.shift:
        x, y = x + random.within(2 * config.shift), y + random.within(2 * config.shift)
    x = x + random.within(2 * config.slide)
    # A roll shifts the veins, but the finger's edges stay where they are.
    y = y + random.within(2 * config.roll) * (1 - across**4)
    if config.warp:
        x = x + random.smooth(2 * config.warp / aspect, (3, 5))
        y = y + random.smooth(2 * config.warp, (3, 5))
    grid = torch.stack((x[:, 0], y[:, 0]), dim=-1)
    return functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def _blur(images: Tensor, limit: float, random: BatchRandom) -> Tensor:
    """A Gaussian of its own width for each image, which is a channel of one grouped convolution."""
    radius = math.ceil(2 * limit)
    taps = torch.arange(-radius, radius + 1, device=images.device)
    kernels = (-0.5 * (taps / random.uniform(1e-3, 1) / limit) ** 2).softmax(-1)
    channels = functional.pad(images.transpose(0, 1), (radius,) * 4, mode="replicate")
    for kernel in (kernels, kernels.transpose(2, 3)):
        channels = functional.conv2d(channels, kernel, groups=len(images))
    return channels.transpose(0, 1).contiguous()


def _specks(images: Tensor, depth: float, random: BatchRandom) -> Tensor:
    """The share of light (B, 1, H, W) that passes a few dark spots and streaks."""
    height, width = images.shape[-2:]

    def profiles(length: int) -> Tensor:
        places = torch.arange(length, device=images.device)
        centres = random.uniform(0, length, (1, _SPECKS, 1))
        radii = height * random.uniform(-4.5, -2.5, (1, _SPECKS, 1)).exp()
        return (-0.5 * ((places - centres) / radii).square().clamp_max(50)).exp()

    depths = random.uniform(-depth, depth, (1, _SPECKS, 1)).relu()
    return (1 - (depths * profiles(height)).transpose(2, 3) @ profiles(width)).clamp_min(0)
