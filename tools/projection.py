"""Give a trained network its spectrum head, fitted in closed form on synthetic pairs.

Batches of a few dozen fingers teach an embedding few directions. Discriminant analysis of thousands of
pairs at once finds the rest.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.linalg
import torch
from torch import Tensor

from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.synthetic.anatomy import grow_finger
from openveinnet.synthetic.crops import draw_window
from openveinnet.synthetic.pairs import render_pair

FINGERS, WINDOWS = 800, 4
MIRRORS = ([], [-1], [-2], [-2, -1])
FAULTS = 0.15
SLIDE = 12  # cells of the map; real captures of one finger may lie a third of the crop apart
SHRINKAGE = 0.15  # of the scatter within fingers, in its mean variances: real captures differ in other ways
FLATTENING = 0.4  # at 0.5 all directions would have the same variance


def batches(size: tuple[int, int], fingers: int) -> Iterator[Tensor]:
    """Images (2n, 1, H, W), with the two captures of a pair side by side."""
    rng = np.random.default_rng(77)
    for _ in range(fingers):
        finger = grow_finger(rng)
        windows = [draw_window(rng, rng.random() < 0.6).for_finger(rng) for _ in range(WINDOWS)]
        pixels = np.concatenate(
            [render_pair(rng, finger, each, size, size, FAULTS).pixels for each in windows]
        )
        yield torch.cat([torch.from_numpy(pixels).flip(axes) for axes in MIRRORS])[:, None]


def slid(maps: Tensor, rng: np.random.Generator) -> Tensor:
    """The maps of each pair moved apart along the finger. A mirror image stands for what comes into view."""
    beyond, columns = maps.roll(2 * WINDOWS, 0), maps.shape[-1]
    apart = rng.integers(-SLIDE, SLIDE + 1, len(maps) // 2)
    starts = columns + np.stack([apart // 2, apart // 2 - apart], axis=1).ravel()
    strips = torch.cat([beyond, maps, beyond], -1)
    return torch.stack([strip[..., at : at + columns] for strip, at in zip(strips, starts, strict=True)])


def discriminants(rows: np.ndarray, count: int) -> np.ndarray:
    """The directions (count, inputs) in which fingers differ most, against how a finger's captures do."""
    differences, size = rows[::2] - rows[1::2], rows.shape[1]
    within = differences.T @ differences / len(rows)
    within += SHRINKAGE * np.trace(within) / size * np.eye(size)
    ratios, directions = scipy.linalg.eigh(np.cov(rows.T), within, subset_by_index=[size - count, size - 1])
    return (directions * np.maximum(ratios, 1e-3) ** -FLATTENING).T


@torch.no_grad()
def with_spectrum(network: OpenVeinNet, fingers: int = FINGERS) -> OpenVeinNet:
    """A copy with a new spectrum head, in place of any that it had."""
    config = replace(network.config, spectrum=True)
    fitted = OpenVeinNet(config).eval()
    fitted.load_state_dict(fitted.state_dict() | network.state_dict())
    head, fitted.spectrum = fitted.spectrum, None
    accelerate(fitted, torch.device("cpu"))
    rng, found = np.random.default_rng(78), map(fitted, batches((config.height, config.width), fingers))
    rows = torch.cat([head.joined(embeddings, slid(maps, rng)) for embeddings, maps in found])
    weight = torch.from_numpy(discriminants(rows.double().numpy(), config.embedding_size)).float()
    weight /= weight.abs().max()
    head.projection.load_state_dict({"weight": weight, "bias": -weight @ rows.mean(0)})
    fitted.spectrum = head
    return fitted
