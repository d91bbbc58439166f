"""How a matcher bears dirt and loose framing, at its default threshold.

python -m benchmarks.matching.robustness DATASET [MATCHER...]

It takes two captures of each of the first 60 fingers of a set of lying frames. A refusal rejects its pairs.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import cv2
import numpy as np

from benchmarks.matching.patterns import PATTERNS, through
from openveinnet import CaptureRefusedError, Matcher, load_dataset, load_matcher
from openveinnet.capture import read_capture

FINGERS = 60

Change = Callable[[np.ndarray], np.ndarray]


def lettering(image: np.ndarray) -> np.ndarray:
    """The trace of a printed label. Training draws nothing of this kind on a finger, nor of the next."""
    ink = np.zeros(image.shape, np.uint8)
    for row in range(30, len(image), 34):
        cv2.putText(ink, "Keep this window 0K & dry", (-row // 4, row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
    return image * (1 - 0.15 * cv2.GaussianBlur(ink / 255, (0, 0), 1))


def mesh(image: np.ndarray) -> np.ndarray:
    """A honeycomb diffuser."""
    y, x = np.indices(image.shape) / 3.5
    waves = sum(np.cos(x * np.cos(angle) + y * np.sin(angle)) for angle in np.radians([10, 70, 130]))
    return image * (1 + 0.04 * np.tanh(2 * (waves + 0.7)))


def moved(image: np.ndarray, degrees: float = 0, zoom: float = 1, aside: float = 0) -> np.ndarray:
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom) + np.array(
        [[0, 0, 0], [0, 0, aside]]
    )
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


ON_BOTH: dict[str, Change] = {
    "clean": lambda image: image,
    **{name: lambda image, name=name: through(name, image) / 255 for name in PATTERNS},
    "lettering": lettering,
    "mesh": mesh,
}
ON_ONE: dict[str, Change] = {
    "zoomed +20%": partial(moved, zoom=1.2),
    "zoomed −20%": partial(moved, zoom=0.8),
    "turned +15°": partial(moved, degrees=15),
    "turned −15°": partial(moved, degrees=-15),
    "moved 40 px down": partial(moved, aside=40),
    "moved 40 px up": partial(moved, aside=-40),
    "cut to the left two thirds": lambda image: image[:, : 2 * image.shape[1] // 3],
    "cut to the right two thirds": lambda image: image[:, image.shape[1] // 3 :],
    "twice as bright": lambda image: 2 * image,
    "a quarter as bright": lambda image: image / 4,
}


def changed(images: list[np.ndarray], change: Change) -> list[np.ndarray]:
    return [read_capture(through(None, change(image))) for image in images]


def figures(matcher: Matcher, probes: list[np.ndarray], references: list[np.ndarray]) -> str:
    geometry = matcher.detect_geometry(probes[:6] + references[:6])
    sides: list[dict[int, np.ndarray]] = [{}, {}]
    for templates, images in zip(sides, (probes, references), strict=True):
        for finger, image in enumerate(images):
            with suppress(CaptureRefusedError):
                templates[finger] = matcher.extract(image, geometry)
    matches = np.zeros((len(probes), len(references)), bool)
    if all(sides):
        scores = matcher.compare(*(np.stack(list(side.values())) for side in sides))
        matches[np.ix_(*map(list, sides))] = scores >= matcher.threshold()
    fmr, rejected = matches[~np.eye(len(matches), dtype=bool)].mean(), 1 - matches.diagonal().mean()
    refused = 2 * len(probes) - sum(map(len, sides))
    return f"FMR {fmr:.2%}, genuine pairs rejected {rejected:.0%}, captures refused {refused}"


def two_of_each(path: str) -> list[list[np.ndarray]]:
    fingers = defaultdict(list)
    for capture in load_dataset(path).captures:
        fingers[capture.finger].append(capture.path)
    return [[read_capture(paths[shot]) for paths in list(fingers.values())[:FINGERS]] for shot in (0, 1)]


def main(path: str, *names: str) -> None:
    first, second = two_of_each(path)
    for name in names or ["default"]:
        matcher = load_matcher(name)
        for title, change in (ON_BOTH | ON_ONE).items():
            references = changed(second, change) if title in ON_BOTH else second
            print(f"{name}, {title}: {figures(matcher, changed(first, change), references)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
