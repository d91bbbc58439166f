"""Time both protocols on 27,000 embeddings: `python -m benchmarks.protocols [--check]`."""

import argparse
import resource
import sys
import time

import numpy as np

from openveinnet.arrays import Bytes, Ints
from openveinnet.evaluation.pairs import score_blocks
from openveinnet.evaluation.protocols import run_protocols
from openveinnet.matchers import Matcher
from openveinnet.matchers.cosine import cosines
from openveinnet.matchers.learned import quantise

FINGERS, CAPTURES, DIMENSIONS = 300, 90, 256
NOISE = 1.9  # gives an EER of a few percent


class Embeddings(Matcher):
    """Scores like a trained model, without a network."""

    name = "embeddings"

    def extract(self, image, geometry):
        raise NotImplementedError

    def compare(self, probes, references):
        return cosines(probes, references)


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


def main(check: bool = False) -> None:
    random = np.random.default_rng(0)
    fingers = np.repeat(np.arange(FINGERS), CAPTURES)
    centres = random.standard_normal((FINGERS, DIMENSIONS), np.float32)
    noise = NOISE * random.standard_normal((len(fingers), DIMENSIONS), np.float32)
    templates = np.stack([quantise(embedding) for embedding in centres[fingers] + noise])

    start = time.perf_counter()
    protocols = run_protocols(Embeddings(), templates, fingers, np.full(FINGERS, CAPTURES), threshold=0.2)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    for name, rates in protocols.items():
        print(f"{name}: {rates.genuine:,} genuine and {rates.impostor:,} impostor pairs, EER {rates.eer:.6%}")
    print(f"Both protocols on {len(fingers):,} embeddings: {seconds:.1f} s, peak memory {peak / 1e9:.2f} GB")
    if check:
        exact = exact_eer(templates, fingers)
        print(f"Exact EER {exact:.6%}: off by {100 * abs(exact - protocols['full'].eer):.7f} points")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="also compute the EER with all scores in memory")
    main(parser.parse_args().check)
