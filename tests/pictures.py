"""Stand-ins for captures and matchers, for tests of what surrounds them."""

from pathlib import Path

import numpy as np
from PIL import Image

from openveinnet import CaptureRefusedError, Matcher
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring.cosine import cosines


def write_picture(path: Path, finger: int = 0, shot: int = 0) -> Path:
    """A random texture that depends much on `finger` and a little on `shot`."""
    texture = np.random.default_rng(finger).integers(0, 200, (48, 96))
    noise = np.random.default_rng([finger, shot, 1]).integers(0, 50, texture.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((texture + noise).astype(np.uint8)).save(path)
    return path


def write_fingers(root: Path, names=("001", "002"), shots: int = 2, first: int = 0) -> Path:
    """One folder per finger."""
    for finger, name in enumerate(names, first):
        for shot in range(shots):
            write_picture(root / name / f"{shot}.png", finger, shot)
    return root


class PixelMatcher(Matcher):
    """The cosine of the first pixels."""

    name = "pixels"

    def extract(self, image, geometry):
        if image.min() == image.max():
            raise CaptureRefusedError("it is blank")
        return quantise(image.ravel()[:256] - image.mean())

    def compare(self, probes, references):
        return cosines(probes, references)

    def threshold(self, fmr=None):
        return 0.5 if fmr is None else 1 - fmr
