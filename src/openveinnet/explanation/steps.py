"""Retrace a comparison, keeping what each step saw."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from openveinnet.arrays import Doubles, Floats
from openveinnet.capture import Crop, Cropper, Geometry, Kind, Pose, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.comparison import Comparison, compare
from openveinnet.errors import CaptureRefusedError
from openveinnet.matchers import Alignment, Matcher

CROP_SIZE = (96, 240)


@dataclass(frozen=True)
class Side:
    """One of the two captures. Only a frame has an outline, which is that of `lying`."""

    path: Path
    image: Floats
    lying: Floats
    outline: Doubles | None
    crop: Crop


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
    geometry = matcher.detect_geometry(images, kind=kind, pose=pose)
    cropper = matcher.finger_cropper()
    sides = _side(probe, images[0], geometry, cropper), _side(reference, images[1], geometry, cropper)
    try:
        outcome = compare(probe, reference, matcher, fmr=fmr, kind=kind, pose=pose)
    except CaptureRefusedError as refusal:
        return Explanation(matcher.name, geometry, sides, refusal)
    alignment = matcher.align_templates(*(matcher.extract(image, geometry) for image in images))
    return Explanation(matcher.name, geometry, sides, outcome, alignment)


def _side(path: Path, image: Floats, geometry: Geometry, cropper: Cropper) -> Side:
    outline, crop = cropper.outline(image, geometry), cropper.crop(image, geometry, CROP_SIZE)
    return Side(path, image, lay_down(image, geometry.pose), outline, crop)
