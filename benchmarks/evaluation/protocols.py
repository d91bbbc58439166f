"""Time the figures of 27,000 embeddings: `python -m benchmarks.evaluation.protocols [--check]`."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes, Ints
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation import Evaluation, evaluate_templates
from openveinnet.evaluation.extraction import Extraction
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.matchers import Matcher
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring.cosine import cosines

FINGERS, CAPTURES, DIMENSIONS = 300, 90, 256
NOISE = 1.9  # gives an EER of a few percent


class Embeddings(Matcher):
    """Scores like a trained model, without a network."""

    name = "embeddings"

    def extract(self, image, geometry):
        raise NotImplementedError

    def compare(self, probes, references):
        return cosines(probes, references)

    def threshold(self, fmr=None):
        return 0.2


def exact_eer(templates: Bytes, fingers: Ints) -> float:
    """The full protocol's EER with every score in memory (3 GB), by bisection over all of them."""
    genuine, impostor = [], []
    for block in score_blocks(Embeddings(), templates):
        same = fingers[block.rows, None] == fingers[block.columns]
        genuine.append(block.scores[block.counted() & same])
        impostor.append(block.scores[block.counted() & ~same])
    genuine, impostor = np.concatenate(genuine), np.concatenate(impostor)
    genuine.sort()
    impostor.sort()

    def errors(threshold):
        return 1 - impostor.searchsorted(threshold) / impostor.size, genuine.searchsorted(
            threshold
        ) / genuine.size

    low, high = np.float32(-1), np.float32(1)
    while low < (middle := (low + high) / 2) < high:
        far, frr = errors(middle)
        low, high = (middle, high) if far > frr else (low, middle)
    return sum(min(errors(low), errors(high), key=lambda pair: abs(pair[0] - pair[1]))) / 2


def make_embeddings(fingers: int, captures: int) -> Bytes:
    random = np.random.default_rng(0)
    centres = random.standard_normal((fingers, DIMENSIONS), np.float32).repeat(captures, axis=0)
    noise = NOISE * random.standard_normal(centres.shape, np.float32)
    return np.stack([quantise(embedding) for embedding in centres + noise])


def make_dataset(fingers: int, captures: int, path: Callable[[int, int], Path]) -> Dataset:
    """Two fingers a person, in two sessions."""
    listed = (
        Capture(path(finger, shot), f"person-{finger // 2}", f"finger-{finger}", str(shot % 2))
        for finger in range(fingers)
        for shot in range(captures)
    )
    return Dataset("embeddings", "manifest", tuple(listed))


def measure(dataset: Dataset, templates: Bytes) -> Evaluation:
    """All that `evaluate` does once it has the templates."""
    extraction = Extraction(templates, np.ones(len(templates), bool), ())
    return evaluate_templates(dataset, Embeddings(), extraction, Geometry("frame", "lying"))


def main(fingers: int, check: bool) -> None:
    templates = make_embeddings(fingers, CAPTURES)
    dataset = make_dataset(fingers, CAPTURES, lambda finger, shot: Path(f"{finger}/{shot}.png"))
    start = time.perf_counter()
    protocols = measure(dataset, templates).protocols
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    for name, rates in protocols.items():
        print(f"{name}: {rates.genuine:,} genuine and {rates.impostor:,} impostor pairs, EER {rates.eer:.6%}")
    print(f"All figures of {len(templates):,} embeddings: {seconds:.1f} s, peak memory {peak / 1e9:.2f} GB")
    if check:
        exact = exact_eer(templates, np.arange(fingers).repeat(CAPTURES))
        print(f"Exact EER {exact:.6%}: off by {100 * abs(exact - protocols['full'].eer):.7f} points")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fingers", type=int, default=FINGERS, help=f"of {CAPTURES} captures each")
    parser.add_argument("--check", action="store_true", help="also compute the EER with all scores in memory")
    main(**vars(parser.parse_args()))
