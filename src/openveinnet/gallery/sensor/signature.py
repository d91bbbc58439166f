"""Tell another sensor's capture from this one's, by its shape, its background and its geometry.

Most sensors give frames of one size. Some cut each capture round the finger, so that its size varies. Which
kind a gallery has is judged from most of its signatures, so that no odd capture loosens the check.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median, median_low

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.capture.geometry import lay_down
from openveinnet.compute import arrays
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.gallery.samples import Sample, described
from openveinnet.gallery.sensor.sighting import resized
from openveinnet.gallery.storage.settings import Settings, Signature
from openveinnet.matchers import Matcher
from openveinnet.support.errors import CaptureRefusedError

CODE = "other_sensor"

_KEPT = 24
_ALIKE = 3  # captures of one size that show that a sensor does not cut
_CAMERA_STEP = 8  # the sides of a camera's frames are multiples of this, and those of a cut seldom are
_BACKGROUND = 0.55  # log brightness; a border nearer than this to the middle's is taken for finger
_OTHER_BACKGROUND = 0.8
_IF_CHANGED = (
    "another sensor needs its own gallery, but if only this one's settings have changed, "
    "change them back or run `gallery reset-sensor`"
)


def signature_of(image: Floats, geometry: Geometry) -> Signature:
    lying = lay_down(image, geometry.pose)
    columns = np.sort(resized(lying[:, :: lying.shape[1] // 80 + 1], (24, 20))[:, 3:-3])
    rows = (columns[:, 6] + columns[:, 7]) / 2  # their medians, for which `np.median` takes far longer
    border = np.log(rows[[0, 1, -2, -1]] / (arrays.median(rows[9:15]) + 1e-3) + 0.2).mean() - np.log(1.2)
    return Signature(len(lying), lying.shape[1], round(float(border), 2))


def joined(known: Sequence[Signature], new: Sequence[Signature]) -> tuple[Signature, ...]:
    """The signatures to keep: the latest, but only a few of each size and background."""
    kept, counts = [], Counter[tuple[int, int, int]]()
    for signature in *known, *new:
        counts[kind := (signature.across, signature.along, round(2 * signature.background))] += 1
        if counts[kind] <= _ALIKE:
            kept.append(signature)
    return tuple(kept[-_KEPT:])


def learned(settings: Settings, images: Sequence[Floats], geometry: Geometry) -> Settings:
    """The settings, once these captures are known to be the sensor's."""
    seen = [signature_of(image, geometry) for image in images]
    return replace(settings, signatures=joined(settings.signatures, seen), relearning=False)


def alike(geometry: Geometry, known: Signature, other_geometry: Geometry, other: Signature) -> bool:
    """Whether a gallery that was taught by the one capture would take the other for its sensor's."""
    if (geometry.kind, geometry.pose) != (other_geometry.kind, other_geometry.pose):
        return False
    same_window = _same_window([known], other, geometry) and not _opposite(known.background, other.background)
    return same_window or _could_be_cut([known], other)


def own_template(
    matcher: Matcher, settings: Settings, geometry: Geometry, sample: Sample, *, detect: bool = True
) -> Bytes:
    """The template, unless the matcher refuses the capture or the signatures show another sensor."""
    known = settings.signatures
    try:
        template = sample.template(matcher, geometry)
    except CaptureRefusedError:
        # Another sensor may be why. But an empty sensor looks like a crop, as neither has edges.
        seen = signature_of(sample.image, geometry)
        unusual = all(s[:2] != seen[:2] for s in known) or _crossways(known, seen, sample.image, geometry)
        if settings.geometry and unusual:
            detect = detect and (
                geometry.kind == "crop" or _detected(matcher, sample.image, geometry).kind == "frame"
            )
            if other := refusal(matcher, geometry, known, sample, detect=detect):
                raise other from None
        raise
    if known and (other := refusal(matcher, geometry, known, sample, detect=detect)):
        raise other
    return template


def refusal(
    matcher: Matcher, geometry: Geometry, known: Sequence[Signature], sample: Sample, *, detect: bool = True
) -> CaptureRefusedError | None:
    """The refusal, if the capture is another sensor's. Without `known`, only its geometry can tell."""
    if not (difference := _difference(matcher, geometry, known, sample.image, detect)):
        return None
    return CaptureRefusedError(difference, code=CODE).naming(sample.title)


def _difference(
    matcher: Matcher, geometry: Geometry, known: Sequence[Signature], image: Floats, detect: bool
) -> str | None:
    """How the capture differs from this sensor's, in words, and what to do about it."""
    seen = signature_of(image, geometry)
    crossways = _crossways(known, seen, image, geometry)
    familiar = _could_be_cut(known, seen) or any(
        s[:2] == seen[:2] and abs(s.background - seen.background) < _OTHER_BACKGROUND for s in known
    )
    if familiar and not crossways:
        return None
    # Detection can err on a finger that is cut short, so an enrolled width outweighs it as to the pose.
    same_width = not crossways and any(_near(s.across, seen.across, 1.02) for s in known)
    found = _detected(matcher, image, geometry) if detect else geometry
    if found.kind != geometry.kind or (found.pose != geometry.pose and not same_width):
        return (
            f"it is a {found.kind} of a {found.pose} finger, and this gallery has {described(geometry)}; "
            "another sensor needs its own gallery"
        )
    if familiar or not known:
        return None
    if not _same_window(known, seen, geometry):
        sides = _usual_size(known)[0][:: -1 if geometry.pose == "lying" else 1]
        return (
            f"it is {image.shape[1]}×{image.shape[0]} pixels, and this gallery's captures have the shape of "
            f"{sides[0]}×{sides[1]}; {_IF_CHANGED}"
        )
    if all(_opposite(s.background, seen.background) for s in known):
        now, then = ("brighter", "darker")[:: 1 if seen.background > 0 else -1]
        return (
            f"its background is {now} than the finger, and this gallery's captures have a {then} one; "
            f"{_IF_CHANGED}"
        )
    return None


def _detected(matcher: Matcher, image: Floats, otherwise: Geometry) -> Geometry:
    try:
        return matcher.detect_geometry([image])
    except CaptureRefusedError:
        return otherwise


def _crossways(known: Sequence[Signature], seen: Signature, image: Floats, geometry: Geometry) -> bool:
    """Whether a background that this sensor shows beside the finger lies at the image's other two sides."""
    if not known or _tight(known) or abs(_background(known) - seen.background) < _BACKGROUND / 2:
        return False
    turned = replace(geometry, pose="standing" if geometry.pose == "lying" else "lying")
    return abs(signature_of(image, turned).background) > max(
        abs(seen.background) + _BACKGROUND / 2, _BACKGROUND
    )


def _same_window(known: Sequence[Signature], seen: Signature, geometry: Geometry) -> bool:
    """Whether it has a known shape at any resolution, or a known width and is cut short."""
    if geometry.kind == "crop" and _cut_like(known, seen, 1.5):
        return True
    return _near(median_low(s.along / s.across for s in known), seen.along / seen.across, 1.06) or any(
        _near(s.across, seen.across, 1.02) and seen.along <= s.along for s in known
    )


def _could_be_cut(known: Sequence[Signature], seen: Signature) -> bool:
    """Whether the sensor may cut its captures round the finger, and this one is of a size for that."""
    if not known or max(abs(usual := _background(known)), abs(usual - seen.background)) >= _OTHER_BACKGROUND:
        return False
    size, count = _usual_size(known)
    if count > len(known) / 2 and (count >= _ALIKE or not any(side % _CAMERA_STEP for side in size)):
        return False
    if len({round(s.along / s.across, 2) for s in known}) > 1:  # it does cut, and now and then askew
        return _cut_like(known, seen, 2)
    return _tight(known) and _tight([seen]) and _cut_like(known, seen, 1.5) and seen.along > seen.across


def _cut_like(known: Sequence[Signature], seen: Signature, factor: float) -> bool:
    """Fingers differ in width, and a cut may be short, but none is both much wider and much longer."""
    across, along = median(s.across for s in known), max(s.along for s in known)
    return _near(across, seen.across, factor) and min(seen.across / across, seen.along / along) < 1.35


def _usual_size(known: Sequence[Signature]) -> tuple[tuple[int, int], int]:
    return Counter((s.across, s.along) for s in known).most_common(1)[0]


def _background(known: Sequence[Signature]) -> float:
    return median(signature.background for signature in known)


def _tight(known: Sequence[Signature]) -> bool:
    """Whether the finger seems to fill the picture from side to side."""
    return abs(_background(known)) < _BACKGROUND


def _opposite(one: float, other: float) -> bool:
    return one * other < 0 and min(abs(one), abs(other)) > _BACKGROUND / 2


def _near(one: float, other: float, factor: float) -> bool:
    return max(one, other) <= factor * min(one, other)
