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

_FRAME_EVIDENCE = 0.25
_OBLONG = 1.2


@dataclass(frozen=True)
class Geometry:
    """A `frame` shows the finger's edges and a `crop` only its inside. A `lying` finger runs along the width."""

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
    clues = [(_edge_evidence(i, "lying"), _edge_evidence(i, "standing"), _lengthwise(i)) for i in images]
    if not clues:
        raise InputError("no capture could be read")
    lying, standing, lengthwise = np.mean(clues, axis=0)
    evidence = {"lying": lying, "standing": standing, None: max(lying, standing)}.get(pose, 0)
    kind = kind or ("frame" if evidence >= _FRAME_EVIDENCE else "crop")
    lies = lying >= standing if kind == "frame" else lengthwise >= 0
    return Geometry(kind, pose or ("lying" if lies else "standing"))


def _edge_evidence(image: Floats, pose: Pose) -> float:
    return float(np.mean(find_outline(lay_down(image, pose)).strengths))


def _lengthwise(crop: Floats) -> float:
    """Positive if a crop's finger lies: by the longer side or, in a square, by the run of the veins."""
    height, width = crop.shape
    if max(height, width) >= _OBLONG * min(height, width):
        return 1.0 if width > height else -1.0
    small = cv2.GaussianBlur(cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA), (0, 0), 1.0)
    down, across = (float(np.abs(np.diff(small, 2, axis=axis)).mean()) for axis in (0, 1))
    return (down - across) / (down + across + 1e-9)
