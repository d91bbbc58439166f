"""One measurement as JSON, in a process of its own:

`python -m benchmarks.training.networks JOB PRESET [...]`.
"""

import argparse
import io
import json
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from openveinnet.capture import Geometry, crop_finger, read_capture
from openveinnet.evaluation.cost import median_seconds, sample_frame
from openveinnet.matchers import load_matcher
from openveinnet.matchers.model import Model, ModelInfo
from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.config import NETWORKS, LossConfig, NetworkConfig
from openveinnet.networks.cpu.allocator import keep_freed_memory
from openveinnet.networks.cpu.layers import use_kernels
from openveinnet.networks.export import export_onnx
from openveinnet.networks.losses import build_loss
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.training.augment import BatchRandom, augment
from openveinnet.training.recipe import PRESETS
from openveinnet.training.storage import write_model
from tests.networks import oracle

CLASSES, FINGERS, STEPS = 500, 8, 12
LYING = Geometry("frame", "lying")


def briefly_trained(config: NetworkConfig, images: torch.Tensor) -> OpenVeinNet:
    """An untrained network amplifies every neighbour that rounding swaps, the oracle's included."""
    network = OpenVeinNet(config)
    use_kernels(network)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = 1  # so that the last batch gives them their statistics
    optimiser = torch.optim.AdamW(network.parameters(), 2e-3)
    for step in range(STEPS):
        embedding = network(images.roll((step - STEPS // 2) * 2, 3)).embedding
        functional.cross_entropy(16 * functional.normalize(embedding), torch.arange(len(images))).backward()
        optimiser.step()
        optimiser.zero_grad()
    network.requires_grad_(False)(images)
    return network.eval()


def inference(preset: str, seconds: float) -> dict[str, float]:
    """The oracle and the exported model on the crops of synthetic fingers."""
    config = NETWORKS[preset]
    size = (config.height, config.width)
    crops = np.stack([crop_finger(sample_frame(n), LYING, size).pixels for n in range(FINGERS)])
    images = torch.from_numpy(crops)[:, None]
    network = briefly_trained(config, images)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        write_model(path, export_onnx(network), ModelInfo({}, size))
        opening, model = median_seconds(lambda: Model.open(path), 0), Model.open(path)
    found = torch.from_numpy(np.stack([model.run(crop)[0] for crop in crops]))
    expected = torch.cat([oracle.forward(network, image[None]).embedding for image in images])
    cosines = torch.cosine_similarity(found, expected)
    return {
        "plain_ms": 1000 * median_seconds(lambda: oracle.forward(network, images[:1]), seconds),
        "fast_ms": 1000 * median_seconds(lambda: model.run(crops[0]), seconds),
        "open_ms": 1000 * opening,
        "median_cosine": float(cosines.median()),
        "lowest_cosine": float(cosines.min()),
    }


def template(seconds: float) -> dict[str, float]:
    """The whole way from a PNG to the shipped model's template."""
    matcher, png = load_matcher("default"), io.BytesIO()
    Image.fromarray(np.rint(255 * sample_frame()).astype(np.uint8)).save(png, "PNG")
    return {
        "ms": 1000 * median_seconds(lambda: matcher.extract(read_capture(png.getvalue()), LYING), seconds)
    }


def training(preset: str, batch: int, plain: bool, seconds: float, once: bool) -> dict[str, float]:
    """Whole steps: drawing and augmenting a batch, both passes, and AdamW."""
    config = NETWORKS[preset]
    network = OpenVeinNet(config)
    loss = build_loss(LossConfig(), network.embedding_size, CLASSES)
    acceleration = None if plain else accelerate(network, "cpu")
    if not plain:
        keep_freed_memory()
    optimiser = torch.optim.AdamW([*network.parameters(), *loss.parameters()], fused=not plain)
    captures = torch.rand(batch, 1, config.height, config.width)

    def step() -> None:
        rows = torch.randperm(batch)
        images = augment(captures[rows], PRESETS[preset].augment, BatchRandom(int(rows[0]), captures))
        if acceleration is None:
            features = oracle.forward(network, images)
        else:
            with acceleration.autocast():
                features = network(images)
        value = loss(features.embedding, rows % CLASSES)
        (value if features.feature_map is None else value + features.feature_map.square().mean()).backward()
        optimiser.step()
        optimiser.zero_grad()

    if once:
        step()
    speed = {} if once else {"images_per_second": batch / median_seconds(step, seconds)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {**speed, "peak_gb": peak / 1e9}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["inference", "template", "training", "memory"])
    parser.add_argument("preset", choices=NETWORKS, nargs="?", default="compact")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--plain", action="store_true", help="train the oracle")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    if options.job == "inference":
        result = inference(options.preset, options.seconds)
    elif options.job == "template":
        result = template(options.seconds)
    else:
        result = training(
            options.preset, options.batch, options.plain, options.seconds, options.job == "memory"
        )
    print(json.dumps(result))
