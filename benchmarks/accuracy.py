"""What each part of the matcher v1 contributes, on every pair of some datasets.

python -m benchmarks.accuracy DATASET...
"""

import sys
from unittest.mock import patch

import cv2
import numpy as np

from openveinnet import load_dataset, load_matcher
from openveinnet.capture import read_capture
from openveinnet.capture.v1 import crop_finger, detect_geometry
from openveinnet.evaluation import rates
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers.scoring import search_v1
from openveinnet.matchers.scoring.aligned_v1 import distinctive

BLOCK = 128


def derivatives(pixels: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Contrast-normalised second derivatives of the log image, as a feature map."""
    smooth = cv2.GaussianBlur(np.log(pixels + 0.02), (0, 0), 1.6)
    curves = np.dstack([weight * cv2.Sobel(smooth, -1, x, 2 - x) for x, weight in enumerate((1, 1.4, 1))])
    curves -= cv2.GaussianBlur(curves, (0, 0), 5)
    curves /= np.sqrt(cv2.GaussianBlur(np.square(curves).sum(-1), (0, 0), 4) + 1e-6)[..., None]
    return np.moveaxis(cv2.resize(curves, grid[::-1], interpolation=cv2.INTER_AREA), -1, 0)


def unit(maps) -> np.ndarray:
    maps = np.stack(maps)
    return maps / np.sqrt(np.square(maps).sum(axis=(1, 2, 3), keepdims=True))


def unaligned(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    return probes.reshape(len(probes), -1) @ references.reshape(len(references), -1).T


def rigid(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    with patch.object(search_v1, "PARTS", 1):
        return search_v1.aligned_scores(probes, references)


def figures(maps: np.ndarray, fingers: np.ndarray, score) -> str:
    scores = np.zeros((len(maps), len(maps)), np.float32)
    for start in range(0, len(maps), BLOCK):
        scores[start : start + BLOCK, start:] = score(maps[start : start + BLOCK], maps[start:])
    pairs = np.triu_indices(len(maps), 1)
    same = fingers[pairs[0]] == fingers[pairs[1]]
    genuine, impostor = scores[pairs][same], scores[pairs][~same]
    margin = (np.percentile(genuine, 2) - impostor.mean()) / impostor.std()
    return f"EER {rates(genuine, impostor).eer:.2%}, margin {margin:.1f}"


def main(paths: list[str]) -> None:
    model = load_matcher("v1").model
    for path in paths:
        captures = load_dataset(path).captures
        geometry = detect_geometry(sample_images(captures))
        crops = [crop_finger(read_capture(capture.path), geometry, model.info.size) for capture in captures]
        fingers = np.unique([str(capture.finger) for capture in captures], return_inverse=True)[1]
        features = [model.run(crop.pixels)[1] for crop in crops]
        raw = unit([each.T for each in features])
        stored = unit([distinctive(each, crop.usable) for each, crop in zip(features, crops, strict=True)])
        plain = unit([distinctive(derivatives(c.pixels, model.map_shape[1:]), c.usable) for c in crops])
        fused = np.concatenate([stored * 0.75**0.5, plain * 0.25**0.5], axis=-1)
        for title, maps, score in (
            ("the map, unaligned", raw, unaligned),
            ("+ slide and roll", raw, rigid),
            ("+ parts that slip", raw, search_v1.aligned_scores),
            ("+ mask and whitening: v1", stored, search_v1.aligned_scores),
            ("derivatives in place of the map", plain, search_v1.aligned_scores),
            ("the map with a quarter of derivatives", fused, search_v1.aligned_scores),
        ):
            print(f"{path}: {title}: {figures(maps, fingers, score)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
