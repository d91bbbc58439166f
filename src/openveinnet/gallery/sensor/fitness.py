"""Whether a rig is fit for use, from captures of a few fingers, before anyone is enrolled."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from openveinnet.capture import Crop, Geometry, cropper
from openveinnet.capture.geometry import lay_down
from openveinnet.compute.arrays import Bytes, Floats, Ints
from openveinnet.gallery.sensor import pattern
from openveinnet.gallery.sensor.sighting import Sighting, resized, sighting_of, smooth
from openveinnet.matchers import Matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

_SIZE = (64, 160)
_TOLERATED = 0.1  # of the captures, for any one fault
_SATURATED, _DIM = 0.15, 20 / 255
_NARROWEST = 40  # pixels across the finger
_ASIDE = 0.12  # of the frame, from its middle
_FALSE_MATCHES, _REJECTIONS = 0.01, 0.2
_GROUPING_FMR = 1e-6


@dataclass(frozen=True)
class Finding:
    topic: str
    fit: bool
    summary: str
    advice: str | None
    """What to change. None if nothing needs it."""
    figures: dict[str, float | None]


@dataclass(frozen=True)
class Fitness:
    """True for a rig that is fit."""

    findings: tuple[Finding, ...]
    captures: int
    fingers: int
    refused: dict[str, int]
    """By the refusal's code."""
    picture: bytes | None
    """A PNG of what the fingers share, where it lies on the sensor. Flat grey is clean."""

    def __bool__(self) -> bool:
        return all(finding.fit for finding in self.findings)


def assess(
    matcher: Matcher,
    geometry: Geometry,
    images: Sequence[Floats],
    labels: Sequence[str] | None,
    *,
    guessed: bool = False,
) -> Fitness:
    """Without `labels` of their fingers, captures that clearly match are taken for one finger.

    A geometry that had to be `guessed` is itself a fault.
    """
    templates: dict[int, Bytes] = {}
    crops: list[Crop] = []
    refused: Counter[str] = Counter()
    for place, image in enumerate(images):
        with suppress(CaptureRefusedError):
            crops.append(cropper(matcher.crop_version).crop(image, geometry, _SIZE))
        try:
            templates[place] = matcher.extract(image, geometry)
        except CaptureRefusedError as refusal:
            refused[refusal.code] += 1
    stack = np.stack(list(templates.values())) if templates else None
    scores = np.empty((0, 0), np.float32) if stack is None else matcher.compare(stack, stack)
    if labels is None:
        fingers = np.full(len(images), -1)
        fingers[list(templates)] = _groups(scores, matcher.threshold(_GROUPING_FMR))
    else:
        fingers = np.unique(labels, return_inverse=True)[1]
    found = len(set(fingers.tolist()) - {-1})
    named = labels is not None or found >= 3  # fewer groups may be many fingers that dirt has joined
    sightings = [
        replace(sighting, finger=(finger, "")) if named and finger >= 0 else sighting
        for image, finger in zip(images, fingers.tolist(), strict=True)
        if (sighting := sighting_of(image, geometry.pose))
    ]
    shares = {code: count / len(images) for code, count in refused.items()}
    shared, picture = _pattern(sightings, images[0].shape, geometry)
    findings = [
        _exposure(crops, shares),
        _focus(crops, shares),
        _framing(matcher, geometry, images, shares, guessed),
        shared,
    ]
    findings.append(_separation(scores, fingers[list(templates)], matcher.threshold()))
    if findings[-1].figures["genuine_median"] is None and all(finding.fit for finding in findings[:-1]):
        raise InputError("a check needs at least two fingers, and two captures of some; take three of five")
    return Fitness(tuple(findings), len(images), found, dict(refused), picture)


def _finding(topic: str, summary: str, faults: dict[str, bool], **figures: float | None) -> Finding:
    advice = "; ".join(advice for advice, present in faults.items() if present)
    return Finding(topic, not advice, summary, advice or None, figures)


def _exposure(crops: list[Crop], refused: dict[str, float]) -> Finding:
    level = float(np.median([float(np.median(crop.pixels)) for crop in crops] or [0]))
    white = float(np.median([float(np.mean(~crop.usable & (crop.pixels > 0.6))) for crop in crops] or [0]))
    faults = {
        "turn up the light or the exposure": level < _DIM or refused.get("too_dark", 0) > _TOLERATED,
        "turn down the light or the exposure, and let none shine past the finger": (
            white > _SATURATED or refused.get("saturated", 0) > _TOLERATED
        ),
    }
    summary = f"the finger is at {255 * level:.0f} of 255, and {white:.0%} of it is saturated"
    return _finding("exposure", summary, faults, brightness=level, saturated=white)


def _focus(crops: list[Crop], refused: dict[str, float]) -> Finding:
    def contrast(crop: Crop) -> float:
        band = smooth(np.log(crop.pixels + 0.02), 3)
        for _ in range(2):
            band = band - smooth(band, 7)
        return float(np.median(np.abs(band[12:-12])))

    veins, blurred = float(np.median([contrast(crop) for crop in crops] or [0])), refused.get("blurred", 0)
    faults = {"focus on the finger's underside, and shorten the exposure": blurred > _TOLERATED}
    summary = (
        f"{blurred:.0%} of the captures are blurred; detail as fine as a vein has a contrast of {veins:.2%}"
    )
    return _finding("focus", summary, faults, blurred=blurred, vein_contrast=veins)


def _framing(
    matcher: Matcher, geometry: Geometry, images: Sequence[Floats], refused: dict[str, float], guessed: bool
) -> Finding:
    widths, outside = [], []
    for image in images:
        across, edges = len(lay_down(image, geometry.pose)), None
        with suppress(CaptureRefusedError):
            edges = cropper(matcher.crop_version).outline(image, geometry)
        if edges is None or not (reached := np.isfinite(edges).all(axis=0)).any():
            widths.append(float(across))
            continue
        top, bottom = edges[:, reached]
        widths.append(across * float(np.median(bottom - top)))
        aside = abs(float(np.median(top + bottom)) / 2 - 0.5) > _ASIDE  # one that fills the frame does well
        outside.append(aside and np.mean((top < 0.01) | (bottom > 0.99)) > 0.5)
    width, cut = float(np.median(widths)), float(np.sum(outside)) / len(images)
    missed = sum(share for code, share in refused.items() if code not in ("too_dark", "saturated", "blurred"))
    faults = {
        "move the camera nearer, or raise its resolution": width < _NARROWEST,
        "move the camera back or guide the finger, so that both its edges show": cut > 0.5,
        "guide the finger to the middle and light it evenly from behind; if the sensor was "
        "described wrongly, give --kind and --pose": missed > _TOLERATED or guessed,
    }
    summary = (
        f"the finger is {width:.0f} pixels wide; {cut:.0%} lie partly outside, and {missed:.0%} show none"
    )
    return _finding("framing", summary, faults, finger_pixels=width, edge_outside=cut, no_finger=missed)


def _pattern(
    sightings: list[Sighting], shape: tuple[int, ...], geometry: Geometry
) -> tuple[Finding, bytes | None]:
    distinct: list[Sighting] = []
    for sighting in sightings:
        if not any(pattern.same_finger(sighting, other) for other in distinct):
            distinct.append(sighting)
    if len(distinct) < 2:
        return _finding("pattern", "too few fingers to tell", {}, shared_by=None, correlation=None), None
    least = min(len(distinct) - 1, 2)
    shared = float(np.mean([len(pattern.witnesses(s, sightings)) >= least for s in sightings]))
    traces = np.stack([sighting.trace for sighting in distinct])
    correlation = float(np.median((traces @ traces.T)[np.triu_indices(len(traces), 1)]))
    faults = {
        "clean the window, the filter and the lens where the picture shows marks; for stripes, drive the "
        "light by a steady current; for grain, add light and lower the gain": shared > 1 / 3
    }
    summary = f"{shared:.0%} of the captures share a pattern; fingers correlate by {correlation:.2f}"
    mean = pattern.shared_pattern(distinct)
    mean = resized(mean if geometry.pose == "lying" else np.ascontiguousarray(np.rot90(mean, -1)), shape)
    picture = cv2.imencode(".png", np.clip(128 + 1500 * mean, 0, 255).astype(np.uint8))[1].tobytes()
    return _finding("pattern", summary, faults, shared_by=shared, correlation=correlation), picture


def _separation(scores: Floats, fingers: Ints, threshold: float | None) -> Finding:
    first, second = np.triu_indices(len(fingers), 1)
    pairs, same = scores[first, second], fingers[first] == fingers[second]
    genuine, impostor = pairs[same], pairs[~same]
    if not (len(genuine) and len(impostor)):
        faults = {"mend the faults above, and check again": True}
        return _finding("separation", "too few usable captures to compare", faults, genuine_median=None)
    limit = float(impostor.max()) + 1e-6 if threshold is None else threshold
    fmr, fnmr = float(np.mean(impostor >= limit)), float(np.mean(genuine < limit))
    faults = {
        "different fingers match: see to the pattern and the framing, and that no finger has two labels": (
            fmr > _FALSE_MATCHES
        ),
        "one finger's captures differ: add a guide and a stop for the tip, and light the veins better": (
            fnmr > _REJECTIONS
        ),
    }
    middle, highest = float(np.median(genuine)), float(impostor.max())
    summary = (
        f"genuine pairs score {middle:.2f} at the median, and impostors {highest:.2f} at most; at the "
        f"threshold {limit:.2f}, {fmr:.1%} of {len(impostor):,} impostor pairs match and {fnmr:.0%} of "
        f"{len(genuine):,} genuine ones do not"
    )
    figures = {"genuine_median": middle, "genuine_lowest": float(genuine.min()), "impostor_highest": highest}
    return _finding("separation", summary, faults, **figures, threshold=threshold, fmr=fmr, fnmr=fnmr)


def _groups(scores: Floats, threshold: float | None) -> Ints:
    if threshold is None:
        raise InputError("this matcher has no threshold to group captures by; give each finger a folder")
    groups = np.arange(len(scores))
    for one, other in np.argwhere(scores >= threshold):
        groups[groups == groups[one]] = groups[other]
    return groups
