"""Retrace a comparison, keeping what each step saw."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from openveinnet.arrays import Floats
from openveinnet.capture import Crop, Geometry, Kind, Pose, crop_finger, detect_geometry, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.capture.outline import Outline, find_outline
from openveinnet.comparison import Comparison, compare
from openveinnet.errors import CaptureRefusedError
from openveinnet.matchers import Matcher
from openveinnet.matchers.aligned import AlignedMatcher
from openveinnet.matchers.alignment import Part, agreement, best_alignment

CROP_SIZE = (96, 240)


@dataclass(frozen=True)
class Side:
    """One of the two captures. Only a frame has an outline, which is that of `lying`."""

    path: Path
    image: Floats
    lying: Floats
    outline: Outline | None
    crop: Crop


@dataclass(frozen=True)
class Alignment:
    parts: list[Part]
    agreement: Floats
    """What each of the probe's cells (rows, columns) adds to the correlation."""

    def to_list(self) -> list[dict[str, float]]:
        """Places and moves as fractions of the crop's length, and the roll of its breadth."""
        rows, columns = self.agreement.shape
        return [
            {
                "start": part.columns.start / columns,
                "stop": part.columns.stop / columns,
                "slide": part.slide / columns,
                "roll": part.roll / rows,
                "agreement": float(self.agreement[:, part.columns].sum()),
            }
            for part in self.parts
        ]


@dataclass(frozen=True)
class Insight:
    """What `networks.interpretation` finds in the network's two `inputs`."""

    inputs: Floats
    cams: dict[str, Floats]
    snakes: Floats | None


@dataclass(frozen=True)
class Explanation:
    matcher: str
    geometry: Geometry
    sides: tuple[Side, Side]
    outcome: Comparison | CaptureRefusedError
    alignment: Alignment | None = None
    insight: Insight | None = None

    def to_dict(self) -> dict[str, Any]:
        assert isinstance(self.outcome, Comparison)
        return asdict(self.outcome) | {"alignment": self.alignment and self.alignment.to_list()}


def retrace(
    probe: Path,
    reference: Path,
    matcher: Matcher,
    *,
    fmr: float | None = None,
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Explanation:
    """As `compare`, except that a refusal is an outcome: it too wants explaining. Raises `InputError`."""
    images = read_capture(probe), read_capture(reference)
    geometry = detect_geometry(images, kind=kind, pose=pose)
    sides = _side(probe, images[0], geometry), _side(reference, images[1], geometry)
    try:
        outcome = compare(probe, reference, matcher, fmr=fmr, kind=geometry.kind, pose=geometry.pose)
    except CaptureRefusedError as refusal:
        return Explanation(matcher.name, geometry, sides, refusal)
    alignment = None
    if isinstance(matcher, AlignedMatcher):
        one, other = matcher.maps(np.stack([matcher.extract(image, geometry) for image in images]))
        parts = best_alignment(one, other)
        alignment = Alignment(parts, agreement(one, other, parts))
    return Explanation(matcher.name, geometry, sides, outcome, alignment)


def _side(path: Path, image: Floats, geometry: Geometry) -> Side:
    lying = lay_down(image, geometry.pose)
    outline = find_outline(lying) if geometry.kind == "frame" else None
    return Side(path, image, lying, outline, crop_finger(image, geometry, CROP_SIZE))
