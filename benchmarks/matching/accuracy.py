"""What each step of the default scoring adds: `python -m benchmarks.matching.accuracy DATASET...`.

The figure is a margin: from the impostors' mean to the worst 2% of genuine pairs, in the impostors' standard
deviations. A sample of pairs settles that, where an error rate would need them all.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

from openveinnet import load_dataset, load_matcher
from openveinnet.capture import cropper, read_capture
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring.aligned_v1 import distinctive
from openveinnet.matchers.scoring.aligned_v2 import flattened
from openveinnet.matchers.scoring.aligned_v3 import AlignedMatcher
from openveinnet.matchers.scoring.search import Maps, pair_scores

FINE = AlignedMatcher.cascade.fine
PAIRS = 2000  # of each kind


def unaligned(probes: Maps, references: Maps, pairs: np.ndarray) -> np.ndarray:
    one, other = probes[pairs[:, 0]], references[pairs[:, 1]]
    return np.einsum("nijc,nijc->n", one.cells, other.cells, dtype=float) * one.gains * other.gains


rigid = partial(pair_scores, search=replace(FINE, spreads=(), slip_cost=1))
unscaled = partial(pair_scores, search=replace(FINE, spreads=()))
fine_scores = partial(pair_scores, search=FINE)


def margin(cells: list[np.ndarray], fingers: np.ndarray, score) -> float:
    maps = Maps.of(np.stack([quantise(each).view(np.int8) for each in cells]))
    same, rng = fingers[:, None] == fingers, np.random.default_rng(0)
    genuine, impostor = (
        score(maps, maps, rng.permutation(np.argwhere(np.triu(wanted, 1)))[:PAIRS])
        for wanted in (same, ~same)
    )
    return (np.percentile(genuine, 2) - impostor.mean()) / impostor.std()


def main(paths: list[str]) -> None:
    matcher = load_matcher("default")
    model, crop = matcher.model, cropper(matcher.crop_version).crop
    for path in paths:
        captures = load_dataset(path).captures
        geometry = matcher.detect_geometry(sample_images(captures))
        crops = [crop(read_capture(capture.path), geometry, model.info.size) for capture in captures]
        fingers = np.unique([str(capture.finger) for capture in captures], return_inverse=True)[1]
        features = [model.run(each.pixels)[1] for each in crops]
        raw = [each.T for each in features]
        masked = [distinctive(each, crop.usable) for each, crop in zip(features, crops, strict=True)]
        for title, cells, score in (
            ("the map, unaligned", raw, unaligned),
            ("+ slide and roll", raw, rigid),
            ("+ parts that slip", raw, unscaled),
            ("+ halves that spread", raw, fine_scores),
            ("+ the mask, less creases and shading", masked, fine_scores),
            ("+ strong waves turned down", list(map(flattened, masked)), fine_scores),
        ):
            print(f"{path}: {title}: {margin(cells, fingers, score):.1f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
