"""Find a line or a plain margin round the captures, as screenshots have. It can pass for a finger's edge."""

from collections.abc import Sequence

import numpy as np

from openveinnet.capture.geometry import Border
from openveinnet.compute.arrays import Floats

_WIDEST = 0.15  # the largest share of the picture that a border may take
_PLAIN = 1 / 255  # how much the pixels of a plain line may differ
_RINGING = 0.15  # a JPEG adds ripples to such a line, up to this share of the step beside it
_STEP = 8 / 255  # the least change of brightness at a border's inner edge
_SAMPLES = 100  # pixels that are read along each line


def find_border(captures: Sequence[Floats]) -> Border:
    """The border that at least half of the captures have or, if it is along only one side, more than half."""
    widths = [[_width(side) for side in (each, each[::-1], each.T, each.T[::-1])] for each in captures]
    most, half = np.sort(widths, axis=0)[[(len(widths) - 1) // 2, len(widths) // 2]]
    top, bottom, left, right = (half if np.count_nonzero(half) > 1 else most).tolist()
    return top, bottom, left, right


def _width(image: Floats) -> int:
    """How many plain rows there are at the top, down to the last one that differs sharply from the next."""
    corner = round(_WIDEST * image.shape[1])
    rows = image[: round(_WIDEST * len(image)) + 3, corner : -corner or None]
    rows = rows[:, :: rows.shape[1] // _SAMPLES + 1]
    steps = np.median(np.abs(np.diff(rows, axis=0)), axis=1)
    plain = np.maximum.accumulate(rows.std(axis=1))[:-2] <= _PLAIN + _RINGING * steps[:-1]
    sharp = steps[:-1] > _STEP + 2 * steps[1:]
    return int(np.flatnonzero(plain & sharp).max(initial=-1)) + 1
