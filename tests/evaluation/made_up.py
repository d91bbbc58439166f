"""Evaluations of templates that no capture stands behind."""

from pathlib import Path

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation import evaluate_templates
from openveinnet.evaluation.extraction import Extraction, Failure
from openveinnet.matchers.learned import quantise
from tests.pictures import PixelMatcher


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
