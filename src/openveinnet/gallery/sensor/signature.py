"""Tell another sensor's capture from this one's, by its shape, its background and its geometry."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Geometry
from openveinnet.capture.geometry import lay_down
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery.samples import Sample, described
from openveinnet.gallery.sensor.sighting import resized
from openveinnet.gallery.storage.settings import Settings, Signature
from openveinnet.matchers import Matcher

CODE = "other_sensor"

_KEPT = 16
_BACKGROUND = 0.55  # log brightness; a border nearer than this to the middle's is taken for finger
_OTHER_BACKGROUND = 0.8


def signature_of(image: Floats, geometry: Geometry) -> Signature:
    lying = lay_down(image, geometry.pose)
    rows = np.median(resized(lying[:, :: lying.shape[1] // 80 + 1], (24, 20))[:, 3:-3], axis=1)
    border = np.log(rows[[0, 1, -2, -1]] / (np.median(rows[9:15]) + 1e-3) + 0.2).mean() - np.log(1.2)
    return Signature(len(lying), lying.shape[1], round(float(border), 2))


def joined(known: Sequence[Signature], new: Sequence[Signature]) -> tuple[Signature, ...]:
    """The signatures to keep: the latest of each size and background."""
    kinds = {(s.across, s.along, round(2 * s.background)): s for s in (*known, *new)}
    return tuple(kinds.values())[-_KEPT:]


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
    """For another sensor's capture. Without `known`, only detection can tell."""
    if not (difference := _difference(matcher, geometry, known, sample.image, detect)):
        return None
    message = f"{difference}; another sensor needs its own gallery"
    return CaptureRefusedError(message, code=CODE).naming(sample.title)


def _difference(
    matcher: Matcher, geometry: Geometry, known: Sequence[Signature], image: Floats, detect: bool
) -> str | None:
    seen = signature_of(image, geometry)
    crossways = _crossways(known, seen, image, geometry)
    familiar = any(
        (s[:2] == seen[:2] or _cut_alike(s, seen)) and abs(s.background - seen.background) < _OTHER_BACKGROUND
        for s in known
    )
    if familiar and not crossways:
        return None
    other_shape = bool(known) and not (any(_same_window(s, seen) for s in known) or _cut_badly(known, seen))
    # Detection can err on a finger that is cut short, so an enrolled width outweighs it as to the pose.
    same_width = not crossways and any(_near(s.across, seen.across, 1.02) for s in known)
    found = _detected(matcher, image, geometry) if detect else geometry
    if found.kind != geometry.kind or (found.pose != geometry.pose and not same_width):
        return f"it is a {found.kind} of a {found.pose} finger, and this gallery has {described(geometry)}"
    if familiar:
        return None
    if other_shape:
        sides = (known[-1].along, known[-1].across)[:: 1 if geometry.pose == "lying" else -1]
        return (
            f"it is {image.shape[1]}×{image.shape[0]} pixels, and this gallery's captures have the shape of "
            f"{sides[0]}×{sides[1]}"
        )
    if known and all(_opposite(s.background, seen.background) for s in known):
        now, then = ("brighter", "darker")[:: 1 if seen.background > 0 else -1]
        return f"its background is {now} than the finger, and this gallery's captures have a {then} one"
    return None


def _detected(matcher: Matcher, image: Floats, otherwise: Geometry) -> Geometry:
    try:
        return matcher.detect_geometry([image])
    except CaptureRefusedError:
        return otherwise


def _crossways(known: Sequence[Signature], seen: Signature, image: Floats, geometry: Geometry) -> bool:
    """Whether a background that this sensor shows beside the finger lies at the image's other two sides."""
    if not known or any(_tight(s) or abs(s.background - seen.background) < _BACKGROUND / 2 for s in known):
        return False
    turned = replace(geometry, pose="standing" if geometry.pose == "lying" else "lying")
    return abs(signature_of(image, turned).background) > max(
        abs(seen.background) + _BACKGROUND / 2, _BACKGROUND
    )


def _same_window(known: Signature, seen: Signature) -> bool:
    """At another resolution, or cut short."""
    shapes = (known.along / known.across, seen.along / seen.across)
    if _near(*shapes, 1.06) or _near(known.across, seen.across, 1.02) or _cut_alike(known, seen):
        return True
    return _tight(known, seen) and _near(*shapes, 1.15)


def _cut_alike(known: Signature, seen: Signature) -> bool:
    """Captures that are cut round the finger vary in size with it."""
    return _tight(known, seen) and _near(known.across, seen.across, 1.5) and seen.along > seen.across


def _cut_badly(known: Sequence[Signature], seen: Signature) -> bool:
    """A sensor whose captures are known to be cut round the finger sometimes cuts one askew, or short."""
    tight = [s for s in known if _tight(s)]
    return len({round(s.along / s.across, 2) for s in tight}) > 1 and any(
        seen.along < 1.15 * s.along
        and _near(s.across, seen.across, 2)
        and abs(s.background - seen.background) < _OTHER_BACKGROUND
        for s in tight
    )


def _tight(*signatures: Signature) -> bool:
    return all(abs(signature.background) < _BACKGROUND for signature in signatures)


def _opposite(one: float, other: float) -> bool:
    return one * other < 0 and min(abs(one), abs(other)) > _BACKGROUND / 2


def _near(one: float, other: float, factor: float) -> bool:
    return max(one, other) <= factor * min(one, other)
