"""One measurement as JSON, in a process of its own: `python -m benchmarks.networks JOB PRESET [...]`."""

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

from openveinnet.capture import detect_geometry, read_capture
from openveinnet.evaluation.cost import median_seconds, sample_frame
from openveinnet.matchers import load_matcher
from openveinnet.matchers.model import Model, ModelInfo
from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.config import NETWORKS, LossConfig
from openveinnet.networks.export import export_onnx
from openveinnet.networks.losses import build_loss
from openveinnet.networks.openveinnet import OpenVeinNet
from openveinnet.training.augment import Dice, augment
from openveinnet.training.recipe import PRESETS
from openveinnet.training.storage import write_model
from tests.networks import oracle

CLASSES = 500


def inference(preset: str, seconds: float) -> dict[str, float]:
    """The oracle and the exported model on one image, and the whole way from a PNG to a template."""
    config = NETWORKS[preset]
    size = (config.height, config.width)
    network, image = OpenVeinNet(config), torch.rand(1, 1, *size)
    with torch.no_grad():
        for _ in range(10):  # gives the batch norms usable statistics
            network(torch.rand(2, 1, *size))
        expected = oracle.forward(network.eval(), image).embedding[0]
        plain = median_seconds(lambda: oracle.forward(network, image), seconds)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        write_model(path, export_onnx(network), ModelInfo({}, size))
        opening = median_seconds(lambda: Model.open(path), 0)
        model, matcher = Model.open(path), load_matcher(path)
    pixels, png = image[0, 0].numpy(), io.BytesIO()
    Image.fromarray((255 * sample_frame()).astype(np.uint8)).save(png, "PNG")
    geometry = detect_geometry([sample_frame()], "frame", "lying")
    return {
        "plain_ms": 1000 * plain,
        "fast_ms": 1000 * median_seconds(lambda: model.run(pixels), seconds),
        "png_ms": 1000
        * median_seconds(lambda: matcher.extract(read_capture(png.getvalue()), geometry), seconds),
        "open_ms": 1000 * opening,
        "cosine": float(torch.cosine_similarity(torch.from_numpy(model.run(pixels)[0]), expected, dim=0)),
    }


def training(preset: str, batch: int, plain: bool, seconds: float, once: bool) -> dict[str, float]:
    """Whole steps: drawing and augmenting a batch, both passes, and AdamW."""
    config = NETWORKS[preset]
    network = OpenVeinNet(config)
    loss = build_loss(LossConfig(), network.embedding_size, CLASSES)
    acceleration = None if plain else accelerate(network, "cpu")
    optimiser = torch.optim.AdamW([*network.parameters(), *loss.parameters()], fused=not plain)
    captures = torch.rand(batch, 1, config.height, config.width)

    def step() -> None:
        rows = torch.randperm(batch)
        images = augment(captures[rows], PRESETS[preset].augment, Dice(int(rows[0]), captures))
        if acceleration is None:
            features = oracle.forward(network, images)
        else:
            with acceleration.autocast():
                features = network(images)
        value = loss(features.embedding, rows % CLASSES)
        (value if features.feature_map is None else value + features.feature_map.square().mean()).backward()
        optimiser.step()
        optimiser.zero_grad()

    step()
    speed = {} if once else {"images_per_second": batch / median_seconds(step, seconds)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {**speed, "peak_gb": peak / 1e9}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["inference", "training", "memory"])
    parser.add_argument("preset", choices=NETWORKS)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--plain", action="store_true", help="train the oracle")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    torch.manual_seed(0)
    if options.job == "inference":
        result = inference(options.preset, options.seconds)
    else:
        result = training(
            options.preset, options.batch, options.plain, options.seconds, options.job == "memory"
        )
    print(json.dumps(result))
