"""Does a capture's quality predict its errors? `python -m benchmarks.matching.quality SET...`.

It drops the 5% of captures with the lowest quality, and counts the errors that go with them, beside the
mean of dropping as many at random. Good sets have almost no errors at the matcher's threshold, so it
counts them also at one that rejects 5% of the genuine pairs. Refused captures have no quality or score.
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.common import figure
from openveinnet import CaptureRefusedError, load_dataset
from openveinnet.capture import read_capture
from openveinnet.compute.arrays import Bools, Floats
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers import Matcher, load_matcher

DROPPED = 0.05


def removed(errors: Bools, qualities: Floats) -> tuple[int, float]:
    """Of a triangular matrix of pairs: how many go with the worst captures, and with random ones."""
    total, count = len(qualities), round(DROPPED * len(qualities))
    order = np.random.default_rng(0).permutation(total)  # ties must not follow the files' order
    kept = order[np.argsort(qualities[order], kind="stable")][count:]
    staying = (total - count) * (total - count - 1) / (total * (total - 1))
    return int(errors.sum() - errors[np.ix_(kept, kept)].sum()), float(errors.sum() * (1 - staying))


def measure(path: Path, matcher: Matcher, fingers: int | None) -> None:
    dataset = load_dataset(path)
    geometry = matcher.detect_geometry(sample_images(dataset.captures))
    by_finger = defaultdict(list)
    for capture in dataset.captures:
        by_finger[capture.finger].append(capture.path)
    templates, labels = [], []
    for label, paths in enumerate(list(by_finger.values())[:fingers]):
        for file in paths:
            with suppress(CaptureRefusedError):
                templates.append(matcher.extract(read_capture(file), geometry))
                labels.append(label)
    qualities = [matcher.capture_quality(template) for template in templates]
    if None in qualities:
        raise SystemExit(f"{matcher.name} has no figure of quality")
    stack, same = np.stack(templates), np.equal.outer(labels, labels)
    scores, genuine, impostor = matcher.compare(stack, stack), np.triu(same, 1), np.triu(~same, 1)
    for name, threshold in (
        ("its threshold", matcher.threshold()),
        ("FNMR 5%", np.quantile(scores[genuine], 0.05)),
    ):
        errors = (genuine & (scores < threshold)) | (impostor & (scores >= threshold))
        worst, chance = removed(errors, np.array(qualities))
        figure(
            f"{path.name}, at {name}: errors removed, of {errors.sum()}", f"{worst} ({chance:.1f} by chance)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--fingers", type=int, help="only the first so many of each set")
    options = parser.parse_args()
    for path in options.datasets:
        measure(path, load_matcher(options.matcher), options.fingers)


if __name__ == "__main__":
    main()
