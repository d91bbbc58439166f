"""Find a line or a plain margin round the captures, as screenshots have. It can pass for a finger's edge."""

from collections.abc import Sequence

import numpy as np

from openveinnet.capture.geometry import Border
from openveinnet.compute.arrays import Floats

_WIDEST = 0.15  # the largest share of the picture that a border may take
_PLAIN = 1 / 255  # how much the pixels of a plain line may differ
_RINGING = 0.15  # a JPEG adds ripples to such a line, up to this share of the step beside it
_STEP, _ECHO = 8 / 255, 6 / 255  # the least change of brightness at a border's inner edge
_BLUR = 4  # the most rows that a step takes in a picture that was enlarged
_SAMPLES = 100  # pixels that are read along each line


def find_border(captures: Sequence[Floats]) -> Border:
    """The border that at least half of the captures have or, if it is along only one side, more than half."""
    widths = [[_width(side) for side in (each, each[::-1], each.T, each.T[::-1])] for each in captures]
    most, half = np.sort(widths, axis=0)[[(len(widths) - 1) // 2, len(widths) // 2]]
    top, bottom, left, right = (half if np.count_nonzero(half) > 1 else most).tolist()
    return top, bottom, left, right


def _width(image: Floats) -> int:
    """The plain rows at the top, down to their last sharp step and whatever blur or echo it has."""
    corner, depth = round(_WIDEST * image.shape[1]), round(_WIDEST * len(image)) + 1
    rows = image[: depth + 2 * _BLUR, corner : -corner or None]
    rows = rows[:, :: rows.shape[1] // _SAMPLES + 1]
    spread = np.maximum.accumulate(rows.std(axis=1))[:depth]
    for span in range(1, _BLUR + 1):
        steps = _steps(rows, span)
        plain = spread <= _PLAIN + _RINGING * steps[:depth] / span
        sharp = steps[:depth] > _STEP + 2 * span * steps[span : depth + span]
        if (ends := np.flatnonzero(plain & sharp)).size:
            width = int(ends.max()) + span
            return width + int(np.cumprod(_steps(rows, 1)[width : width + _BLUR] > _ECHO).sum())
    return 0


def _steps(rows: Floats, span: int) -> Floats:
    """How much each row differs from the one that is `span` further in."""
    return np.asarray(np.median(np.abs(rows[span:] - rows[:-span]), axis=1))
