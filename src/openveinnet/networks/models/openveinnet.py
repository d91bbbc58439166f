"""OpenVeinNet (Patwardhan and Ramachandra, arXiv 2608.25515): a snake stem, then stages of graph units."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from openveinnet.networks.config import NetworkConfig
from openveinnet.networks.layers.contrast import build_scaling
from openveinnet.networks.layers.conv import ConvNorm, start_kaiming_normal
from openveinnet.networks.layers.graph import FeedForward, GraphUnit
from openveinnet.networks.layers.heads import MapHead, build_head
from openveinnet.networks.layers.snake import SnakeBlock
from openveinnet.networks.layers.spectrum import SpectrumHead
from openveinnet.support.errors import InputError


class Features(NamedTuple):
    """What the network says of a batch, in fp32. Neither part is normalised."""

    embedding: Tensor
    feature_map: Tensor | None


def _stem(config: NetworkConfig) -> nn.ModuleList:
    blocks = nn.ModuleList()
    inputs = config.input_channels
    for outputs, kernel in zip(config.stem_channels, config.stem_kernels, strict=True):
        gelu = len(blocks) < len(config.stem_channels) - 1
        blocks.append(
            SnakeBlock(inputs, outputs, kernel, scope=config.extend_scope, light=config.light_stem, gelu=gelu)
            if config.snake
            else ConvNorm(inputs, outputs, kernel, stride=2, gelu=gelu)
        )
        inputs = outputs
    return blocks


def _unit(config: NetworkConfig, channels: int, grid: tuple[int, int], neighbours: int) -> nn.Sequential:
    if not config.graph:
        return nn.Sequential(
            nn.Identity(), FeedForward(channels, config.expansion, skip=config.feed_forward_skip)
        )
    return GraphUnit(
        channels,
        grid,
        neighbours,
        dilation=config.dilation,
        epsilon=config.epsilon,
        max_last=config.graph_form == "max_last",
        expansion=config.expansion,
        feed_forward_skip=config.feed_forward_skip,
    )


class _Trunk(nn.Module):
    """The layers before the heads."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        widths = (config.stem_channels[-1], *config.stage_channels)
        grids = config.stage_grids()

        self.scaling = build_scaling(config.scaling, config.height, config.width)
        self.stem = _stem(config)
        self.position = nn.Parameter(torch.zeros(1, widths[0], *grids[0]))
        self.stages = nn.ModuleList(
            nn.Sequential(*(_unit(config, channels, grid, neighbours) for _ in range(units)))
            for channels, grid, neighbours, units in zip(
                widths, grids, config.neighbours, config.units, strict=False
            )
        )
        self.reductions = nn.ModuleList(
            ConvNorm(inputs, outputs, 3, stride=2, padding=config.stage_padding)
            for inputs, outputs in zip(widths, config.stage_channels, strict=False)
        )

    def _run(self, images: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The last grid of features, each stem block's output, and each stage's before its reduction."""
        expected = (1, self.config.height, self.config.width)
        if images.shape[1:] != expected:
            raise InputError(f"the network takes images of shape {expected}, not {tuple(images.shape[1:])}")
        x = self.scaling(images)
        details, contexts = [], []
        for block in self.stem:
            x = block(x)
            details.append(x)
        x = x + self.position.to(x.dtype)
        for stage, reduction in zip(self.stages, self.reductions, strict=True):
            contexts.append(stage(x))
            x = reduction(contexts[-1])
        return x, details, contexts


class Backbone(_Trunk):
    """OpenVeinNet without its heads: grey crops (B, 1, height, width) in [0, 1] to features (B, C, h, w)."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        start_kaiming_normal(self)

    def forward(self, images: Tensor) -> Tensor:
        return self._run(images)[0]


class OpenVeinNet(_Trunk):
    """Turns grey crops (B, 1, height, width) with values in [0, 1] into `Features`.

    Where the paper copies the image to three channels, the first layers sum their three sets of weights
    instead, which gives the same outputs and gradients.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.embedding_size = config.embedding_size
        columns = config.stage_grids()[-1][1]
        self.head = build_head(config.head, config.stage_channels[-1], columns, config.embedding_size)
        self.map_head = (
            MapHead(config.stem_channels[1], config.stem_channels[-1], config.map_channels)
            if config.map_channels
            else None
        )
        self.spectrum = None
        if config.spectrum and config.map_channels:
            rows, columns = config.stem_grids()[1]
            self.spectrum = SpectrumHead(config.map_channels, 2 * rows, columns, config.embedding_size)
        start_kaiming_normal(self)

    def forward(self, images: Tensor) -> Features:
        x, details, contexts = self._run(images)
        embedding = self.head(x)
        feature_map = self.map_head(details[1], contexts[0]) if self.map_head else None
        return Features(self.spectrum(embedding, feature_map) if self.spectrum else embedding, feature_map)
