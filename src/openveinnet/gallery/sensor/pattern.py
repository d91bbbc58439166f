"""Find the pattern that a capture shares with other fingers' captures, and take it out.

Nothing is assumed to last. Each capture is cleaned with the sightings that it agrees with, and only as far
as it shows their pattern itself, so new dirt is followed after a few fingers and a wiped window at once.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from openveinnet.capture.geometry import Pose
from openveinnet.compute.arrays import Floats
from openveinnet.gallery.sensor.sighting import GRID, SATURATED, Sighting, resized, smooth, with_shading

SAME_FINGER = 0.16
"""Below this unlikeness, two sightings may be of one finger. 9 in 10 pairs of different fingers exceed it."""
CHANCE = 0.16
"""A correlation that different fingers on a clean sensor reach in up to 1 pair of 20."""

_ALONE = 0.4  # the correlation that a single witness needs; several may each be nearer to `CHANCE`
_MOST = 12
_PATCHES = (GRID[0] // 8, GRID[1] // 8)


def same_finger(one: Sighting, other: Sighting) -> bool:
    if one.finger and other.finger:
        return one.finger == other.finger
    return one.unlikeness(other) < SAME_FINGER


def witnesses(sighting: Sighting, earlier: Sequence[Sighting]) -> list[Sighting]:
    """One sighting of each other finger that clearly shares a pattern with it. None on a clean sensor."""
    likeness = [float(sighting.trace @ other.trace) for other in earlier]
    group = [sighting]
    for place in np.argsort(likeness)[::-1].tolist():
        if likeness[place] < CHANCE or len(group) > _MOST:
            break
        other = earlier[place]
        if sighting.unlikeness(other) >= SAME_FINGER and not any(same_finger(other, s) for s in group):
            group.append(other)
    if len(group) == 1:
        return []
    traces = np.stack([member.trace for member in group])
    agreement = traces @ traces.T
    for count in range(len(group) - 1, 0, -1):
        pairs = np.sort(agreement[np.triu_indices(count + 1, 1)])
        if pairs[(len(pairs) - 1) // 3] >= CHANCE + (_ALONE - CHANCE) / count**1.5:
            return group[1 : count + 1]
    return []


def shared_pattern(sightings: Sequence[Sighting]) -> Floats:
    """Their mean detail. It fades where they give little evidence."""
    total, weight = sum((sighting.weighted for sighting in sightings), np.zeros((2, *GRID), np.float32))
    return np.asarray(total / (weight + 0.02), np.float32)


def cleaned(image: Floats, pose: Pose, sighting: Sighting, others: Sequence[Sighting]) -> Floats:
    """The image without the pattern that `others` witness.

    Patch by patch, the estimate is scaled by the capture's regression on it. That is the least-squares
    shrinkage: near 1 for a pattern, and near 0 for the veins that a few witnesses leave in their mean.
    """
    pattern = shared_pattern(others)
    detail, weight = sighting.weighted
    shown, claimed = (smooth(resized(x, _PATCHES), 3) for x in (detail * pattern, weight * pattern**2))
    prior = 0.2 * claimed.mean() + 1e-12
    overall = shown.sum() / (claimed.sum() + 1e-12)
    gain = np.clip((shown + prior * overall) / (claimed + prior), 0, 1)
    if image.size > pattern.size:
        pattern += 0.25 * (pattern - cv2.blur(pattern, (3, 3)))  # what shrinking and enlarging it blur away
    factor = np.exp(-with_shading(pattern * cv2.resize(gain, GRID[::-1])))
    if pose == "standing":
        factor = np.ascontiguousarray(np.rot90(factor, -1))
    factor = cv2.resize(factor, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.where(image < SATURATED, np.minimum(image * factor, 1), image), np.float32)
