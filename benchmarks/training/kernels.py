"""What each CPU kernel saves of a training step: `python -m benchmarks.training.kernels PRESET [--compile]`.

One kernel at a time gives way to its plain layer or, with `--compile`, to what `torch.compile` makes of that.
The snakes' plain layers take PyTorch's group norm with them. Times are the processor's, on one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.config import NETWORKS
from openveinnet.networks.cpu import layers
from openveinnet.networks.cpu.allocator import keep_freed_memory
from openveinnet.networks.cpu.launch import pixels, planes
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock
from openveinnet.networks.models.openveinnet import OpenVeinNet

KERNELS = ("neighbours", "grey_snakes", "snakes", "group_norm", "fourier")


def _both_snakes(block: SnakeBlock, x: torch.Tensor) -> torch.Tensor:
    return torch.cat([block.along_x(x), block.along_y(x)], 1)


def _group_norm(x: torch.Tensor, groups: int, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return pixels(functional.group_norm(planes(x), groups, weight, bias).relu_())


def _direct(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return functional.conv2d(x, weight, None, 2, weight.shape[2] // 2)


@contextmanager
def without(kernel: str, network: nn.Module, prepare: Callable) -> Iterator[None]:
    grey, *deeper = (layer for layer in network.modules() if isinstance(layer, SnakeBlock))
    plain = prepare(_both_snakes)
    swaps = {
        "neighbours": [(layers.FusedGrapher, "aggregate", prepare(Grapher.aggregate))],
        "grey_snakes": [(grey, "both_snakes", partial(plain, grey))],
        "snakes": [(block, "both_snakes", partial(plain, block)) for block in deeper],
        "group_norm": [(layers, "group_norm_relu", prepare(_group_norm))],
        "fourier": [(layers, "strided", lambda weight: partial(prepare(_direct), weight=weight))],
    }
    with ExitStack() as stack:
        for swap in swaps[kernel]:
            stack.enter_context(patch.object(*swap))
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=NETWORKS)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=9)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument("--compile", action="store_true", help="needs a C++ compiler, and some minutes")
    parser.add_argument("--fp32", action="store_true", help="also where the processor has bf16")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch._dynamo.config.recompile_limit = 64  # one function serves layers of many shapes
    keep_freed_memory()
    config = NETWORKS[options.preset]
    network = OpenVeinNet(config)
    acceleration = accelerate(network, "cpu")
    if options.fp32:
        acceleration = replace(acceleration, dtype=torch.float32)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    images = torch.rand(options.batch, 1, config.height, config.width)

    def step() -> float:
        start = time.process_time()
        with acceleration.autocast():
            features = network(images)
        sum(part.float().square().mean() for part in features if part is not None).backward()
        optimiser.step()
        optimiser.zero_grad()
        return time.process_time() - start

    @cache
    def prepare(function: Callable) -> Callable:
        return torch.compile(function, dynamic=False) if options.compile else function

    def both(kernel: str) -> tuple[float, float]:
        """In turn, as a shared machine's speed drifts."""
        with without(kernel, network, prepare):
            other = step()
        return step(), other

    for kernel in options.kernels:
        ours, other = np.transpose([both(kernel) for _ in range(options.steps + 1)][1:])
        low, saved, high = np.quantile(1 - ours / other, [0.25, 0.5, 0.75])
        print(
            f"{kernel:<12} {1000 * np.median(ours):5.0f} ms for {1000 * np.median(other):5.0f}: "
            f"{saved:.0%} saved, quartiles {low:.0%} and {high:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
