"""Train the finder of crop version 2 on synthetic scenes, and write it as ONNX.

    python -m tools.finder OUT.onnx

The finder is part of its crop version: once that is released, a new finder needs a new version.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.capture.v2.finder import BEYOND, SIZE
from openveinnet.synthetic.anatomy import grow_finger
from openveinnet.synthetic.scenes import expose, render_scene
from openveinnet.training.muon import Muon

BATCH, STANDING = 32, 5  # in that many scenes of a batch the finger stands; they teach only the pose
FINGERS = 200
SHOWINGS = 4  # how often each scene is shown, each time mirrored and exposed anew
RATE = 0.01


def layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Finder(nn.Module):
    """A U-Net from images (B, 1, 96, 64), with their brightest pixel at 1, to three kinds of logits.

    `edges` (B, 2, 120, 32) are for the row of each edge, with `BEYOND` rows outside either border; `cover`
    (B, 48, 32) for the finger's showing in each cell; and `lying` (B,) for the pose.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                layer(2, 16, 2, 5),
                layer(16, 32, 2),
                nn.Sequential(layer(32, 48, 2), layer(48, 48)),
                nn.Sequential(layer(48, 64, 2), layer(64, 64), layer(64, 64)),
            ]
        )
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in ((64, 48), (48, 32), (32, 16)))
        self.up = nn.ModuleList(layer(width, width) for width in (48, 32, 16))
        self.context = nn.Linear(64, 64)
        self.pose = nn.Linear(64, 1)
        self.inside = nn.Conv2d(16, 5, 1)
        self.outside = nn.Conv2d(16, BEYOND, (4, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = torch.cat([2 * image - 1, (image + 0.03).log() / 2 + 0.8], 1)
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for block in self.down:
            x = block(x)
            skips.append(x)
        whole = skips.pop().mean((2, 3))
        x = x + self.context(whole)[..., None, None]
        for narrow, block in zip(self.narrow, self.up, strict=True):
            x = block(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        inside = self.inside(x)
        rows = inside[:, :4].unflatten(1, (2, 2)).transpose(2, 3).flatten(2, 3)
        above, below = (self.outside(rim).transpose(1, 2) for rim in (x[:, :, :4], x[:, :, -4:].flip(2)))
        never = torch.full_like(above, -30)
        edges = torch.cat([torch.cat([above.flip(2), never], 1), rows, torch.cat([never, below], 1)], 2)
        return edges, inside[:, 4], self.pose(whole)[:, 0]


def batches(steps: int):
    """Images, and the edges and cover of those that lie, which come first."""
    rng = np.random.default_rng(0)
    fingers = [grow_finger(rng) for _ in range(FINGERS)]
    sizes = [SIZE] * (BATCH - STANDING) + [SIZE[::-1]] * STANDING
    pool, count = [], -(-steps // SHOWINGS)
    for step in range(steps):
        if step < count:
            pool.append([render_scene(rng, fingers[rng.integers(FINGERS)], size) for size in sizes])
        images, edges, covers = [], [], []
        for scene, size in zip(pool[step % count], sizes, strict=True):
            down, right = rng.choice([-1, 1], 2)
            image = expose(rng, scene.light[::down, ::right])
            images.append((image if size == SIZE else image.T) / max(image.max(), 1e-3))
            if size == SIZE:
                edges.append((0.5 + down * (scene.edges[::down, ::right] - 0.5)).astype(np.float32))
                covers.append(scene.cover[::down, ::right])
        yield (torch.from_numpy(np.stack(part)) for part in (images, edges, covers))


def losses(network: Finder, images: Tensor, edges: Tensor, covers: Tensor) -> Tensor:
    edge_logits, cover_logits, pose_logits = network(images[:, None])
    lying = len(edges)
    covers = functional.avg_pool2d(covers, 2)
    rows = torch.arange(-BEYOND, SIZE[0] + BEYOND)[:, None] + 0.5
    wanted = (functional.avg_pool1d(edges, 2) * SIZE[0]).clamp(rows[0], rows[-1])[:, :, None]
    surprise = -((-((rows - wanted) ** 2)).softmax(2) * edge_logits[:lying].log_softmax(2)).sum(2)
    shown = covers.amax(1, keepdim=True)
    entropy = functional.binary_cross_entropy_with_logits
    return torch.stack(
        [
            (surprise * shown).mean(),
            3 * entropy(cover_logits[:lying], covers),
            entropy(pose_logits, (torch.arange(BATCH) < lying).float()),
        ]
    )


def train(steps: int) -> Finder:
    torch.manual_seed(0)
    network = Finder().to(memory_format=torch.channels_last)
    optimizer, recent = Muon(network.parameters(), network, 0.02, torch.float32), []
    for step, batch in enumerate(batches(steps), 1):
        optimizer.param_groups[0]["lr"] = RATE * min(step / 30, 1.02 - step / steps)
        recent.append(losses(network, *batch))
        recent[-1].sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 100 == 0:
            print(step, torch.stack(recent).detach().mean(0).numpy().round(3), flush=True)
            recent.clear()
    return network.eval()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=4500)
    arguments = parser.parse_args()
    finder = train(arguments.steps)
    names = {"input_names": ["image"], "output_names": ["edges", "cover", "lying"]}
    torch.onnx.export(finder, (torch.rand(1, 1, *SIZE),), arguments.out, dynamo=False, **names)
