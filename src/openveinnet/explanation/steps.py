"""Retrace a comparison, keeping what each step saw."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from openveinnet.capture import Crop, Geometry, Kind, Pose, cropper, read_capture
from openveinnet.capture.geometry import inside, lay_down
from openveinnet.comparison import Comparison, compare
from openveinnet.compute.arrays import Bools, Doubles, Floats
from openveinnet.matchers import Alignment, Matcher
from openveinnet.support.errors import CaptureRefusedError

CROP_SIZE = (96, 240)


@dataclass(frozen=True)
class Side:
    """One of the two captures. A step that it did not reach, or does not need, is None."""

    path: Path
    image: Floats
    lying: Floats
    outline: Doubles | None = None
    crop: Crop | None = None
    veins: Bools | None = None


@dataclass(frozen=True)
class Insight:
    """What `networks.interpretation` finds in the network's two `inputs`."""

    inputs: Floats
    cams: dict[str, Floats]
    snakes: Floats | None


@dataclass(frozen=True)
class Explanation:
    matcher: str
    geometry: Geometry | None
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
    paths, geometry = (probe, reference), None
    try:
        geometry = matcher.detect_geometry(images, kind, pose)
        outcome = compare(probe, reference, matcher, fmr=fmr, kind=kind, pose=pose)
    except CaptureRefusedError as refusal:
        one, other = (_side(*each, matcher, geometry) for each in zip(paths, images, strict=True))
        return Explanation(matcher.name, geometry, (one, other), refusal)
    templates = [matcher.extract(image, geometry) for image in images]
    one, other = (
        replace(_side(path, image, matcher, geometry), veins=matcher.veins_in(template))
        for path, image, template in zip(paths, images, templates, strict=True)
    )
    return Explanation(matcher.name, geometry, (one, other), outcome, matcher.align_templates(*templates))


def _side(path: Path, image: Floats, matcher: Matcher, geometry: Geometry | None) -> Side:
    if geometry is None:
        return Side(path, image, image)
    lying = lay_down(inside(image, geometry.border), geometry.pose)
    version, side = cropper(matcher.crop_version), Side(path, image, lying)
    with suppress(CaptureRefusedError):
        side = replace(side, outline=version.outline(image, geometry))
        side = replace(side, crop=version.crop(image, geometry, CROP_SIZE))
    return side
