"""FV-ViT (Li et al., 2023): a small vision transformer.

The re-implementation behind the OpenVeinNet paper attends across the batch and reads out a corner patch.
Here attention runs over one image's tokens, and the class token is read out.
"""

import torch
from torch import Tensor, nn

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.models.base import Attention, Embedder

_PATCH = 32
_LAYERS = 5


class Encoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.roles = nn.ModuleList(nn.Linear(size, size) for _ in range(3))
        self.attention = Attention(size, size, heads=1)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, size), nn.GELU(), nn.Linear(size, size), nn.GELU()
        )

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        tokens = tokens + self.attention(*(role(normed) for role in self.roles))
        out: Tensor = tokens + self.feed_forward(tokens)
        return out


class FvVit(Embedder):
    embedding_size = 50

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__(config)
        size, (height, width) = self.embedding_size, config.inner_size()
        self.patch_count = 3 * (height // _PATCH) * (width // _PATCH)
        self.patches = nn.Conv2d(1, size, _PATCH, _PATCH)  # one linear map for the patches of every channel
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, size))
        self.positions = nn.Parameter(0.02 * torch.randn(1, 1 + self.patch_count, size))
        self.encoders = nn.Sequential(*(Encoder(size) for _ in range(_LAYERS)))

    def embed(self, images: Tensor) -> Tensor:
        planes = self.patches(images.reshape(-1, 1, *self.config.inner_size()))
        tokens = planes.permute(0, 2, 3, 1).reshape(-1, self.patch_count, self.embedding_size)
        tokens = torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        encoded: Tensor = self.encoders(tokens + self.positions)
        return encoded[:, 0]

    def neck(self) -> tuple[nn.Module, int]:
        size = self.embedding_size
        layers = nn.BatchNorm1d(size), nn.Dropout(0.25), nn.Linear(size, 512), nn.GELU(), nn.BatchNorm1d(512)
        return nn.Sequential(*layers), 512
