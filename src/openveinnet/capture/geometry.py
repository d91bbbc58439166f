"""How a sensor presents the finger. Decided once per dataset, gallery or pair, never image by image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from openveinnet.arrays import Floats
from openveinnet.capture.outline import find_outline
from openveinnet.errors import InputError

Kind = Literal["frame", "crop"]
Pose = Literal["lying", "standing"]

_FRAME_EVIDENCE = 0.2
_OBLONG = 1.2
_STOUTEST = 0.8  # the width of a finger over the length of it that a sensor shows is seldom more


@dataclass(frozen=True)
class Geometry:
    """A `frame` shows the finger's edges and a `crop` does not. A `lying` finger runs along the width."""

    kind: Kind
    pose: Pose

    def __post_init__(self) -> None:
        for name, value, choices in ("kind", self.kind, Kind), ("pose", self.pose, Pose):
            if value not in get_args(choices):
                raise InputError(f"{name} must be {' or '.join(get_args(choices))}, not {value!r}")


def lay_down(image: Floats, pose: Pose) -> Floats:
    """The image with the finger along its width."""
    return image if pose == "lying" else np.ascontiguousarray(np.rot90(image))


def detect_geometry(images: Iterable[Floats], kind: Kind | None = None, pose: Pose | None = None) -> Geometry:
    """The geometry that a few captures of one sensor share. A given `kind` or `pose` is taken as it is."""
    if kind and pose:
        return Geometry(kind, pose)
    clues = [(*_edges(i), *_edges(lay_down(i, "standing")), _lengthwise(i)) for i in images]
    if not clues:
        raise InputError("no capture could be read")
    edges_along, finger_along, edges_down, finger_down, lengthwise = np.mean(clues, axis=0)
    kind = kind or ("frame" if edges_along + edges_down >= _FRAME_EVIDENCE else "crop")
    lies = finger_along >= finger_down if kind == "frame" else lengthwise >= 0
    return Geometry(kind, pose or ("lying" if lies else "standing"))


def _edges(image: Floats) -> tuple[float, float]:
    """Evidence of edges along the width round something soft, and that it is as slender as a finger."""
    outline = find_outline(image)
    evidence = max(float(np.mean(outline.strengths)) - outline.clutter / 2, 0.0)
    breadth = float(np.median(outline.bottom - outline.top)) * image.shape[0] / image.shape[1]
    return evidence, evidence / (1 + (breadth / _STOUTEST) ** 4)


def _lengthwise(crop: Floats) -> float:
    """Positive if a crop's finger lies: by the longer side or, in a square, by the run of the veins."""
    height, width = crop.shape
    if max(height, width) >= _OBLONG * min(height, width):
        return 1.0 if width > height else -1.0
    small = cv2.GaussianBlur(cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA), (0, 0), 1.0)
    down, across = (float(np.abs(np.diff(small, 2, axis=axis)).mean()) for axis in (0, 1))
    return (down - across) / (down + across + 1e-9)
