"""The method written out plainly: three channels, `grid_sample`, gather then max, fp32, eager.

It borrows a network's weights, first layer and heads. Tests compare with it, and benchmarks race it.
"""

import torch
from torch.nn import functional

from openveinnet.networks.models.openveinnet import Features


def conv_norm(layer, x, gelu=False):
    x = layer.norm(layer.conv(x))
    return functional.gelu(x) if gelu else x


def snake(layer, x):
    batch, channels, height, width = x.shape
    kernel, centre = layer.kernel, layer.kernel // 2
    offsets = layer.offset_norm(layer.offset(x)).tanh()
    offsets = offsets[:, :kernel] if layer.along_x else offsets[:, kernel:]
    rows, columns = torch.meshgrid(
        torch.arange(0.0, height, layer.stride), torch.arange(0.0, width, layer.stride), indexing="ij"
    )
    grids = []
    for tap in range(kernel):
        between = offsets[:, centre + 1 : tap + 1] if tap > centre else offsets[:, tap:centre]
        move = between.sum(1) * layer.scope
        step = torch.full_like(move, tap - centre)
        y, x_ = (rows + move, columns + step) if layer.along_x else (rows + step, columns + move)
        grids.append(torch.stack([2 * x_ / (width - 1) - 1, 2 * y / (height - 1) - 1], 3))
    samples = functional.grid_sample(x, torch.cat(grids, 1), padding_mode="border", align_corners=True)
    samples = samples.reshape(batch, channels * kernel, *rows.shape)
    mixed = functional.conv2d(samples, layer.taps.weight.flatten(1)[..., None, None], layer.taps.bias)
    return layer.norm(mixed).relu()


def snake_block(block, x, gelu):
    branches = [block.plain(x), snake(block.along_x, x), snake(block.along_y, x)]
    return conv_norm(block.fuse, torch.cat(branches, 1), gelu)


def grapher(unit, x):
    batch, channels = x.shape[:2]
    nodes = conv_norm(unit.project, x).flatten(2)
    with torch.no_grad():
        rows = functional.normalize(nodes, dim=1).transpose(1, 2)
        squares = rows.square().sum(2, keepdim=True)
        distances = squares - 2 * rows @ rows.transpose(1, 2) + squares.transpose(1, 2) + unit.bias
        edges = distances.topk(unit.neighbours * unit.dilation, largest=False).indices[..., :: unit.dilation]
    neighbours = nodes.gather(2, edges.reshape(batch, 1, -1).expand(-1, channels, -1))
    own = nodes[..., None]
    relative = neighbours.view(batch, channels, -1, unit.neighbours) - own
    if not unit.max_last:
        relative = relative.max(3, keepdim=True).values
    pairs = torch.stack([own.expand_as(relative), relative], 2).flatten(1, 2)
    mixed = conv_norm(unit.mix, pairs, gelu=True).max(3).values
    return conv_norm(unit.restore, mixed.reshape(x.shape)) + x


def forward(network, images):
    config = network.config
    x = network.scaling(images).repeat(1, config.input_channels, 1, 1)
    details, contexts = [], []
    for block in network.stem:
        gelu = block is not network.stem[-1]
        x = snake_block(block, x, gelu) if config.snake else conv_norm(block, x, gelu)
        details.append(x)
    x = x + network.position
    for stage, reduction in zip(network.stages, network.reductions, strict=True):
        for graph, feed_forward in stage:
            x = grapher(graph, x) if config.graph else x
            fed = conv_norm(feed_forward.narrow, conv_norm(feed_forward.widen, x, gelu=True))
            x = x + fed if config.feed_forward_skip else fed
        contexts.append(x)
        x = conv_norm(reduction, x)
    return Features(network.head(x), network.map_head(details[1], contexts[0]) if network.map_head else None)
