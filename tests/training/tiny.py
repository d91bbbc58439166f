"""A network and a dataset small enough to train in a second."""

from pathlib import Path

import cv2
import numpy as np

from openveinnet.support.config import merge
from openveinnet.training import Recipe, make_recipe

SETTINGS = {
    "network": {
        "height": 16,
        "width": 32,
        "stem_channels": [8],
        "stem_kernels": [3],
        "stage_channels": [16],
        "units": [1],
        "neighbours": [3],
        "embedding_size": 16,
        "dilation": 2,
        "epsilon": 0.5,  # a layer that draws random numbers, which a resumed run must repeat
    },
    "optimizer": {"rate": 0.01, "warmup_steps": 2},
    "data": {"validation_share": 0.4, "splices": 1},
    "batch": 8,
    "images": 160,
    "validations": 2,
}


def tiny_recipe(**changes) -> Recipe:
    return make_recipe("compact", merge(SETTINGS, changes))


def make_fingers(folder: Path, count: int = 8, seed: int = 0) -> Path:
    """One folder per finger, each with four noisy copies of a pattern of its own."""
    random = np.random.default_rng(seed)
    for finger in range(count):
        pattern = cv2.resize(random.uniform(70, 190, (4, 6)), (96, 48), interpolation=cv2.INTER_CUBIC)
        (folder / f"finger{finger}").mkdir(parents=True)
        for shot in range(4):
            image = (pattern + random.normal(0, 3, pattern.shape)).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / f"finger{finger}" / f"{shot}.png"), image)
    return folder
