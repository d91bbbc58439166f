"""Find a line or a plain margin round the captures, as screenshots have. It can pass for a finger's edge."""

from collections.abc import Sequence

import numpy as np

from openveinnet.capture.geometry import Border
from openveinnet.compute.arrays import Floats

_WIDEST = 0.15  # of the picture
_PLAIN, _RINGING = 1 / 255, 0.15  # a line's pixels differ by so much, and in a JPEG by a share of its step
_STEP = 8 / 255
_SAMPLES = 100  # along a line


def find_border(captures: Sequence[Floats]) -> Border:
    """What at least half of the captures have. A line along one side alone needs more than half."""
    widths = [[_width(side) for side in (each, each[::-1], each.T, each.T[::-1])] for each in captures]
    most, half = np.sort(widths, axis=0)[[(len(widths) - 1) // 2, len(widths) // 2]]
    top, bottom, left, right = (half if np.count_nonzero(half) > 1 else most).tolist()
    return top, bottom, left, right


def _width(image: Floats) -> int:
    """The plain rows at the top, down to the last one that differs sharply from the next."""
    corner = round(_WIDEST * image.shape[1])
    rows = image[: round(_WIDEST * len(image)) + 3, corner : -corner or None]
    rows = rows[:, :: rows.shape[1] // _SAMPLES + 1]
    steps = np.median(np.abs(np.diff(rows, axis=0)), axis=1)
    plain = np.maximum.accumulate(rows.std(axis=1))[:-2] <= _PLAIN + _RINGING * steps[:-1]
    sharp = steps[:-1] > _STEP + 2 * steps[1:]
    return int(np.flatnonzero(plain & sharp).max(initial=-1)) + 1
