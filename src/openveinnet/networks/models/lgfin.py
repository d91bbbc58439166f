"""LGFIN (Li et al., 2025): a local and a global stream that exchange features at every stage.

The re-implementation behind the OpenVeinNet paper compares captures by their class scores; here it is
the 512 numbers before the classifier.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.models.base import Embedder


def _depthwise(channels: int, kernel: int = 3, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels, bias=bias)


def _separable(channels: int, kernel: int = 3, bias: bool = True) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(channels, channels, 1, bias=bias), _depthwise(channels, kernel, bias))


def _reduction(inputs: int, outputs: int) -> nn.Sequential:
    """DCB: widens, and halves the resolution."""
    layers: list[nn.Module] = []
    for convolution in (_depthwise(inputs), nn.Conv2d(inputs, outputs, 1), _depthwise(outputs)):
        layers += [convolution, nn.BatchNorm2d(convolution.out_channels), nn.GELU()]
    return nn.Sequential(*layers, nn.MaxPool2d(2))


class Fusion(nn.Module):
    """SFF: the sum of two maps, gated by what both hold nearby."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(4 * channels, channels, 1)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        both = torch.cat([first, second], 1)
        pooled = torch.cat([functional.avg_pool2d(both, 3, 1, 1), functional.max_pool2d(both, 3, 1, 1)], 1)
        return torch.sigmoid(self.gate(pooled)) * (first + second)


class LocalFeatures(nn.Module):
    """LFEM: three branches of different reach, fused with their input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [_separable(channels, 3), _separable(channels, 5), nn.Conv2d(channels, channels, 1)]
        )
        self.mix = nn.Conv2d(3 * channels, channels, 1)
        self.fusion = Fusion(channels)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.fusion(x, self.mix(torch.cat([branch(x) for branch in self.branches], 1)))
        return out


class GlobalFeatures(nn.Module):
    """GFEM: an element-wise stand-in for attention, then a gated feed-forward part."""

    def __init__(self, channels: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self.query, self.key, self.value = (_separable(channels, bias=False) for _ in range(3))
        self.mix = nn.Conv2d(channels, channels, 1, bias=False)
        self.norm = nn.LayerNorm(list(grid))
        self.content, self.gate = _separable(channels), _separable(channels).append(nn.GELU())
        self.out = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(self.query(x) * self.key(x) * self.value(x))
        normed = self.norm(x)
        out: Tensor = x + self.out(self.content(normed) * self.gate(normed))
        return out


class Interaction(nn.Module):
    """FIM: each stream takes in the other, by a weight for each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.near = nn.Conv2d(channels, channels, 3, padding=1)
        self.far = nn.Conv2d(channels, channels, 5, padding=2)
        self.alpha = nn.Parameter(torch.tensor([0.5]))
        self.gate = nn.Linear(channels, channels)

    def forward(self, local: Tensor, wide: Tensor) -> tuple[Tensor, Tensor]:
        both = local + wide
        mixed = (self.near(both) * self.far(both) + self.alpha.to(both.dtype)) * both
        weights = torch.sigmoid(self.gate(mixed.mean((2, 3))))[..., None, None]
        return 2 * local + weights * wide, 2 * wide + weights * local


class Stage(nn.Module):
    def __init__(self, channels: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self.local, self.wide = LocalFeatures(channels), GlobalFeatures(channels, grid)
        self.interaction = Interaction(channels)
        self.reduce_local, self.reduce_wide = (_reduction(channels, 2 * channels) for _ in range(2))

    def forward(self, local: Tensor, wide: Tensor) -> tuple[Tensor, Tensor]:
        local, wide = self.interaction(self.local(local), self.wide(wide))
        return self.reduce_local(local), self.reduce_wide(wide)


class Lgfin(Embedder):
    embedding_size = 512

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__(config)
        height, width = config.inner_size()
        self.stem = _reduction(3, 64)
        self.stages = nn.ModuleList(
            Stage(32 * stride, (height // stride, width // stride)) for stride in (2, 4, 8)
        )
        self.fusion = Fusion(self.embedding_size)

    def embed(self, images: Tensor) -> Tensor:
        local = wide = self.stem(images)
        for stage in self.stages:
            local, wide = stage(local, wide)
        features: Tensor = self.fusion(local, wide)
        return features.float().mean((2, 3))

    def neck(self) -> tuple[nn.Module, int]:
        return nn.Linear(self.embedding_size, 1024), 1024
