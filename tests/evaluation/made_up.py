"""Evaluations of templates that no capture stands behind."""

from pathlib import Path

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation import evaluate_templates
from openveinnet.evaluation.extraction import Extraction, Failure
from openveinnet.matchers.learned import quantise
from tests.pictures import PixelMatcher

COLUMNS = "path,person,finger,session"


class Glimpse(PixelMatcher):
    """Sees so few pixels that it makes errors, and other ones under each name."""

    def __init__(self, name):
        self.name, self._start = name, sum(name.encode())

    def extract(self, image, geometry):
        return super().extract(image.ravel()[self._start :][:4], geometry)


def write_table(path, header, rows, separator=","):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = [header] * bool(header) + [separator.join(map(str, row)) for row in rows]
    Path(path).write_text("\n".join(lines) + "\n", "utf-8")


def make_dataset(sizes, name="set", fingers_each=2):
    """`sizes` counts each finger's captures, which alternate between two sessions."""
    captures = (
        Capture(Path(f"/{name}/{finger}/{shot}.png"), f"{finger // fingers_each}", f"{finger}", f"{shot % 2}")
        for finger, size in enumerate(sizes)
        for shot in range(size)
    )
    return Dataset(name, "manifest", tuple(captures))


def make_templates(dataset, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    centres = {finger: random.standard_normal(16) for finger in dataset.fingers}
    return np.stack([quantise(centres[c.finger] + random.normal(0, noise, 16)) for c in dataset.captures])


def measure(dataset, templates, acquired=None, matcher=None, **options):
    acquired = np.ones(len(templates), bool) if acquired is None else np.array(acquired)
    failures = tuple(
        Failure(c.path, "it is blank") for c, ok in zip(dataset.captures, acquired, strict=True) if not ok
    )
    extraction = Extraction(templates[acquired], acquired, failures)
    return evaluate_templates(
        dataset, matcher or PixelMatcher(), extraction, Geometry("crop", "lying"), **options
    )
