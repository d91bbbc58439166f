"""VeinAttNet (Ramachandra et al., 2024): three convolutions and self-attention.

It is built as published. Its attention sees a single token, so the query and key maps have no effect.
"""

from torch import Tensor, nn

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.models.base import Attention, Embedder


class VeinAttNet(Embedder):
    embedding_size = 32

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__(config)
        size = self.embedding_size
        layers: list[nn.Module] = []
        for inputs, kernel in ((3, 7), (size, 5), (size, 3)):
            convolution = nn.Conv2d(inputs, size, kernel, 2, kernel // 2)
            layers += [convolution, nn.GroupNorm(1, size), nn.ReLU(), nn.MaxPool2d(3, 2)]
        self.layers = nn.Sequential(*layers)
        self.attention = Attention(size, 64, heads=4)
        self.norm = nn.LayerNorm(size)

    def embed(self, images: Tensor) -> Tensor:
        token = self.layers(images).mean((2, 3))[:, None]
        features: Tensor = self.norm(self.attention(token, token, token)[:, 0].float())
        return features
