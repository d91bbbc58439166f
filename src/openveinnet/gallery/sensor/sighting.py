"""A capture's fine detail where it lies on the sensor. What different fingers share there is the window's."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from openveinnet.capture.geometry import Pose, lay_down
from openveinnet.compute.arrays import Bools, Bytes, Floats, median

GRID = (144, 224)
"""Across the finger and along it. Every capture is stretched to this, so its resolution does not matter."""
SATURATED = 0.97

_MIDDLE = slice(GRID[0] // 3, 2 * GRID[0] // 3)
_EDGE = 0.5  # a step in log brightness that is taken for the finger's edge
_UNLIT = 0.35  # of the finger's brightness
_LIT = 0.2  # a background brighter than the finger by this, in log brightness
_DETAIL = 15  # cells; anything broader is shading
_LEAST_CORE, _AMPLE_CORE = 0.05, 0.2  # of the grid


@dataclass(frozen=True, eq=False)
class Sighting:
    detail: Floats
    """Log brightness less its shading, on `GRID`. NaN off the finger."""
    trace: Floats
    """The finest of that, away from the finger's edges, scaled so that a dot product is a correlation."""
    shading: Floats
    """(2, n): a thumbnail's log brightness, and how much of each of its cells the finger covers."""
    time: float = 0.0
    finger: tuple[int, str] | None = None
    """The person's id and the label, if it was recognised."""
    template: Bytes | None = None
    """Of an attempt that was not recognised, so that a stranger who comes again is known."""

    def unlikeness(self, other: "Sighting") -> float:
        """How much the two differ in outline and shading, which dirt hardly changes.

        It is small for one finger that lies as it did before, whose veins must not be taken for dirt.
        """
        cover = np.maximum(self.shading[1], other.shading[1])
        area = float(cover.sum())
        distance = math.sqrt(cover @ np.square(self.shading[0] - other.shading[0]) / area)
        return distance * (1.5 if area > 0.95 * cover.size else 1)  # a ready-made crop has only its shading

    @cached_property
    def weighted(self) -> Floats:
        """(2, *GRID): the weighted detail, and its weight as evidence: low at edges and bold veins."""
        inside, detail = np.isfinite(self.detail).astype(np.float32), np.nan_to_num(self.detail)
        energy, depth = smooth(detail**2, 5), np.square(smooth(inside, 7))
        weight = inside * depth**2 / (1 + energy / (2 * energy.sum() / inside.sum() + 1e-12))
        return np.stack([detail * weight, weight])


def sighting_of(image: Floats, pose: Pose) -> Sighting | None:
    """None if too little in the middle of the image is lit."""
    small = resized(lay_down(image, pose), GRID)
    middle = np.sort(small[_MIDDLE][::4, ::4], axis=None)
    level = float(middle[3 * len(middle) // 4]) + 1e-3
    logarithm = np.log(small / level + 0.02)
    inside = _finger(small, logarithm)
    core = _core(inside[::2, ::2])
    if core.mean() < _LEAST_CORE:
        return None
    # Twice, as once leaves the curvature of the shading.
    cover = smooth(inside, _DETAIL) + 1e-3
    detail = logarithm * inside
    for _ in range(2):
        detail = (detail - smooth(detail, _DETAIL) / cover) * inside
    fine = resized(detail, core.shape)
    fine = (fine - smooth(fine, 5)) * core
    energy = smooth(fine**2, 9)
    trace = (fine / np.sqrt(energy + energy.mean() + 1e-12)).ravel()  # so that no one spot decides
    thumbnails = np.log(small[::3, ::2] / level + 0.2), inside[::3, ::2]
    shading = [resized(part, (16, 28)).ravel() for part in thumbnails]
    # The rims of a finger that is small in its frame reach into its core, so its correlations count for less.
    trust = min(core.mean() / _AMPLE_CORE, 1) ** 0.35
    return Sighting(
        np.where(inside > 0, detail, np.float32("nan")),
        trace * np.float32(trust / (np.linalg.norm(trace) + 1e-9)),
        np.stack(shading),
    )


def with_shading(detail: Floats) -> Floats:
    """Gives a pattern's broader marks back the part that `sighting_of` took for shading."""
    whole = detail
    for _ in range(2):
        broad = smooth(whole, _DETAIL)
        whole = detail + 2 * broad - smooth(broad, _DETAIL)
    return whole


def smooth(field: Floats, width: int) -> Floats:
    """Two box filters: near enough a Gaussian, in a fraction of its time."""
    return np.asarray(cv2.blur(cv2.blur(field, (width, width)), (width, width)), np.float32)


def resized(field: Floats, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(field, shape[::-1], interpolation=cv2.INTER_AREA), np.float32)


def _finger(small: Floats, logarithm: Floats) -> Floats:
    """1 on the lit, soft regions that fill the middle. A crop's outline would cost more than all the rest."""
    steps = cv2.morphologyEx(cv2.blur(logarithm, (3, 3)), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    exposed = (small < SATURATED) & ~_lit_background(logarithm)
    soft = (steps < _EDGE) & (logarithm > np.log(_UNLIT)) & exposed
    count, regions = cv2.connectedComponents(soft.astype(np.uint8), connectivity=4)
    sizes = np.bincount(np.ravel(regions[_MIDDLE][::2, ::2]).astype(np.intp), minlength=count)
    sizes[0] = 0
    chosen = (sizes > 0.15 * sizes.max()).astype(np.uint8).take(regions.astype(np.intp))
    # Deep scratches cut the finger into pieces, and belong to it.
    whole = cv2.morphologyEx(chosen, cv2.MORPH_CLOSE, np.ones((21, 21), np.uint8))
    return np.asarray(whole * exposed, np.float32)


def _lit_background(logarithm: Floats) -> Bools:
    """Where light shines past both sides of the finger, whose edges may then be too soft to stop at."""
    middle, border = logarithm[_MIDDLE].mean(axis=0), np.minimum(logarithm[1], logarithm[-2])
    if median(border - middle) < _LIT:
        return np.zeros(GRID, bool)
    return np.asarray(logarithm > middle + np.maximum(border - middle, _LIT) / 2)


def _core(inside: Floats) -> Floats:
    """Without the finger's rims and ends, which are alike in all fingers."""
    place = np.cumsum(inside, axis=0) / (inside.sum(axis=0) + 1e-3)
    core = cv2.erode(inside, np.ones((7, 3), np.uint8)) * (np.abs(place - 0.5) < 0.33)
    end = inside.shape[1] // 11
    core[:, :end] = core[:, -end:] = 0
    return np.asarray(core, np.float32)
