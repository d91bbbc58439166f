"""Tell frames from ready-made crops, and which way the finger runs."""

from collections.abc import Iterable

import cv2
import numpy as np

from openveinnet.arrays import Floats
from openveinnet.capture.geometry import Geometry, Kind, Pose, lay_down
from openveinnet.capture.v1.outline import find_outline
from openveinnet.errors import InputError

_FRAME_EVIDENCE = 0.2
_GRAIN_WEIGHT = 5.0
_OBLONG = 1.2
_STOUTEST = 0.8  # the width of a finger over the length of it that a sensor shows is seldom more


def detect_geometry(images: Iterable[Floats], kind: Kind | None = None, pose: Pose | None = None) -> Geometry:
    """The geometry that a few captures of one sensor share. A given `kind` or `pose` is taken as it is."""
    if kind and pose:
        return Geometry(kind, pose)
    clues = [(*_edges(i), *_edges(lay_down(i, "standing")), _grain(i), _oblong(i)) for i in images]
    if not clues:
        raise InputError("no capture could be read")
    edges_along, finger_along, edges_down, finger_down, grain, oblong = np.mean(clues, axis=0)
    kind = kind or ("frame" if edges_along + edges_down >= _FRAME_EVIDENCE else "crop")
    # A frame's border or housing can show better edges than an overexposed finger, but seldom the grain.
    finger_along *= np.exp(_GRAIN_WEIGHT * grain)
    lies = finger_along >= finger_down if kind == "frame" else (oblong or grain) >= 0
    return Geometry(kind, pose or ("lying" if lies else "standing"))


def _edges(image: Floats) -> tuple[float, float]:
    """Evidence of edges along the width round something soft, and that it is a slender finger with two."""
    outline = find_outline(image)
    evidence = max(float(np.mean(outline.strengths)) - outline.clutter / 2, 0.0)
    breadth = float(np.median(outline.bottom - outline.top)) * image.shape[0] / image.shape[1]
    both = max(float(np.quantile(outline.strengths, 0.1)) - outline.clutter / 2, 0.0)  # housing may give one
    return evidence, both / (1 + (breadth / _STOUTEST) ** 4)


def _oblong(image: Floats) -> int:
    """1 if it is clearly wider than high, −1 if the reverse, and otherwise 0."""
    height, width = image.shape
    return int(width >= _OBLONG * height) - int(height >= _OBLONG * width)


def _grain(image: Floats) -> float:
    """From 1, if all lines and edges run along the width, to −1."""
    small = cv2.GaussianBlur(cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA), (0, 0), 1.0)
    down, across = (float(np.abs(np.diff(small, 2, axis=axis)).mean()) for axis in (0, 1))
    return (down - across) / (down + across + 1e-9)
