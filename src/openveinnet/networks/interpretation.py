"""Look inside OpenVeinNet: what raises a pair's cosine, and where its snakes sample."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.compute.arrays import Floats
from openveinnet.networks.config import NetworkConfig
from openveinnet.networks.layers.snake import SnakeBlock, SnakeConv
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.support.config import override
from openveinnet.support.errors import InputError


def restore(settings: Mapping[str, Any], weights: Mapping[str, Tensor]) -> OpenVeinNet:
    """A trained network in inference mode. Raises `InputError` unless both are those of one OpenVeinNet."""
    try:
        network = OpenVeinNet(override(NetworkConfig(), settings))
        network.load_state_dict(weights)
    except (InputError, RuntimeError) as error:
        raise InputError("the model is no OpenVeinNet, or the weights beside it are another's") from error
    return network.eval().requires_grad_(False)


def grad_cams(network: OpenVeinNet, pair: Floats) -> dict[str, Floats]:
    """Grad-CAM++ maps (2, h, w) of the cosine of a pair (2, H, W), at the `stem` and the `backbone`.

    These are the end of the stem and the last graph unit. The network must be in inference mode.
    """
    layers = {"stem": network.stem[-1], "backbone": network.stages[-1]}
    outputs: list[Tensor] = []
    hooks = [layer.register_forward_hook(lambda _, __, out: outputs.append(out)) for layer in layers.values()]
    try:
        with torch.enable_grad():
            embeddings = network(torch.from_numpy(pair)[:, None].requires_grad_()).embedding
            cosine = functional.cosine_similarity(embeddings[0], embeddings[1], dim=0)
            gradients = torch.autograd.grad(cosine, outputs)
    finally:
        for hook in hooks:
            hook.remove()
    return {
        name: grad_cam(output.detach(), gradient).numpy()
        for name, output, gradient in zip(layers, outputs, gradients, strict=True)
    }


def grad_cam(activations: Tensor, gradients: Tensor) -> Tensor:
    """Grad-CAM++ (B, h, w) from activations and a score's gradients at them, both (B, C, h, w).

    Each gradient g has the weight g² / (2g² + g³ ΣA). Here g² is cancelled, as it would underflow.
    """
    denominators = 2 + gradients * activations.sum((2, 3), keepdim=True)
    # The method assumes activations after a ReLU. These can be negative, and a weight must not be.
    shares = torch.where(denominators > 0, gradients.relu() / denominators, 0)
    return (shares.sum((2, 3), keepdim=True) * activations).sum(1).relu()


def snake_paths(network: OpenVeinNet, images: Floats) -> Floats | None:
    """Where the first block's snakes sample images (B, H, W), or None if the network has no snakes.

    The shape is (B, 2, h, w, K, 2): the snake along x and that along y, at each position; each tap's x and y.
    """
    block = network.stem[0]
    if not isinstance(block, SnakeBlock):
        return None
    with torch.no_grad():
        x = network.scaling(torch.from_numpy(images)[:, None])
        return torch.stack([_taps(snake, x) for snake in (block.along_x, block.along_y)], 1).numpy()


def _taps(snake: SnakeConv, x: Tensor) -> Tensor:
    moves = snake.moves(x).permute(0, 2, 3, 1)
    steps = (torch.arange(snake.kernel) - snake.kernel // 2).expand_as(moves)
    right, down = (steps, moves) if snake.along_x else (moves, steps)
    rows, columns = (torch.arange(size) * snake.stride for size in moves.shape[1:3])
    height, width = x.shape[2:]
    xs, ys = (columns[:, None] + right).clamp(0, width - 1), (rows[:, None, None] + down).clamp(0, height - 1)
    return torch.stack([xs.float(), ys.float()], -1)
