"""What the networks other than OpenVeinNet share."""

from abc import ABC, abstractmethod

from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.layers.contrast import build_scaling
from openveinnet.networks.models.openveinnet import Features


class Embedder(nn.Module, ABC):
    """Turns grey images (B, 1, height, width) in [0, 1] into `Features` without a map."""

    embedding_size: int
    input_channels = 3
    """Equal copies of the grey image that `embed` is given."""

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__()
        self.config = config
        self.scaling = build_scaling(config.scaling, config.height, config.width)

    @abstractmethod
    def embed(self, images: Tensor) -> Tensor:
        """The features (B, embedding_size) of images (B, input_channels, *inner_size)."""

    def neck(self) -> tuple[nn.Module, int]:
        """New layers to go between the embedding and the classifier in training, and their output's size."""
        return nn.Identity(), self.embedding_size

    def forward(self, images: Tensor) -> Features:
        images = self.scaling(images)
        if self.config.enlarged_side:
            images = functional.interpolate(images, self.config.inner_size(), mode="bilinear")
        return Features(self.embed(images.repeat(1, self.input_channels, 1, 1)).float(), None)


class Attention(nn.Module):
    """Multi-head attention among the tokens (B, T, size) of each image, through `inner` channels."""

    def __init__(self, size: int, inner: int, heads: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(size, inner) for _ in range(3))
        self.out = nn.Linear(inner, size)
        self.heads, self.head_size = heads, inner // heads

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries, keys, values = (
            projection(x).reshape(-1, x.shape[1], self.heads, self.head_size).transpose(1, 2)
            for projection, x in zip(self.projections, (queries, keys, values), strict=True)
        )
        weights = (queries @ keys.transpose(2, 3) / self.head_size**0.5).softmax(-1)
        out: Tensor = self.out((weights @ values).transpose(1, 2).flatten(2))
        return out
