"""The finger's two long edges, as smooth curves through what the finder is sure of."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from openveinnet.capture.v2.finder import BEYOND, SIZE, sight
from openveinnet.compute.arrays import Bools, Doubles, Floats, median
from openveinnet.compute.cores import small_matrices

_PEAK_ROWS = 3  # to either side of the likeliest row
_BENDING, _WIDENING = 3.0, 0.02
_STRAY_ROWS = 1.5
_DOUBT_ROWS = 3.5
_BORDER = 0.01  # of the height: an edge that runs along the border shows
_NARROWEST = 0.6  # of the finger's width; what is narrower is the tip


@dataclass(frozen=True)
class Outline:
    """A finger that runs along the width of an image. Lengths are in pixels, from the image's corner."""

    columns: Doubles
    edges: Doubles
    """(2, columns): the top and the bottom. They may lie outside the image."""
    showing: Bools
    """(2, columns): where each is seen clearly, inside the image."""
    start: float
    stop: float
    """The finger shows between these, less its tip."""
    width: float
    tilt: float
    """Of its axis, in radians."""


def find_outline(image: Floats) -> Outline:
    """An outline is found in any image. Whether it holds a finger is checked later, on the crop."""
    seen, (height, length) = sight(image), image.shape
    rows, variances = _peaks(seen.edges)
    presence = seen.cover.max(axis=0).astype(np.float64)
    curves = _smooth(rows, (presence**2 + 1e-3) / variances)
    edges = (curves - BEYOND + 0.5) * height / SIZE[0]
    step = length / len(presence)
    columns = (np.arange(len(presence)) + 0.5) * step
    widths = np.maximum(edges[1] - edges[0], 0.05 * height)
    typical = median(widths[presence >= 0.5 * presence.max()])
    start, stop = _longest_run(np.minimum(presence - 0.5, 3 * (widths / typical - _NARROWEST)))
    body = slice(round(start), round(stop))
    tilt = float(np.arctan(slope(columns[body], edges[:, body].mean(axis=0))))
    width = float(np.sort(widths[body])[(body.stop - body.start) // 4 :].mean() * np.cos(tilt))
    showing = (variances < _DOUBT_ROWS**2) & (edges > -_BORDER * height) & (edges < (1 + _BORDER) * height)
    return Outline(columns, edges, showing, start * step, stop * step, width, tilt)


def slope(x: Doubles, y: Doubles) -> float:
    """The median slope between points half the range apart, which ignores stray ends."""
    half = len(x) // 2
    return float(median((y[-half:] - y[:half]) / (x[-half:] - x[:half])))


def _peaks(chances: Floats) -> tuple[Doubles, Doubles]:
    """The likeliest row of each edge in each column, between rows, and the variance about it."""
    rows = np.arange(chances.shape[1], dtype=np.float64)[:, None]
    near = chances * (np.abs(rows - chances.argmax(axis=1)[:, None]) <= _PEAK_ROWS)
    peaks = (near * rows).sum(axis=1) / near.sum(axis=1)
    return peaks, (chances * np.minimum((rows - peaks[:, None]) ** 2, 400)).sum(axis=1) + 0.1


def _smooth(rows: Doubles, weights: Doubles) -> Doubles:
    """Both edges at once, so that a faint one follows the other. A second pass drops the strays."""
    curves = rows
    with small_matrices():
        for _ in range(2):
            trust = (weights / (1 + ((rows - curves) / _STRAY_ROWS) ** 2)).ravel()
            both = np.linalg.solve(np.diag(trust) + _stiffness(rows.shape[1]), trust * rows.ravel())
            curves = np.asarray(both, np.float64).reshape(rows.shape)
    return curves


@cache
def _stiffness(columns: int) -> Doubles:
    """The penalty on a (top, bottom) pair of curves for bending, and for changing width."""
    steps, bends = (np.diff(np.eye(columns), order, axis=0) for order in (1, 2))
    widening = np.hstack([-steps, steps])
    return np.asarray(np.kron(np.eye(2), _BENDING * bends.T @ bends) + _WIDENING * widening.T @ widening)


def _longest_run(margins: Doubles) -> tuple[float, float]:
    """Where the longest run of positive `margins` begins and ends, in cells; or all, if it is too short."""
    changes = np.flatnonzero(np.diff(np.concatenate([[False], margins > 0, [False]]))).reshape(-1, 2)
    start, stop = max(changes.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    if stop - start < 4:
        return 0, len(margins)

    def crossing(cell: int) -> float:
        if cell in (0, len(margins)):
            return cell
        return cell - 0.5 + float(margins[cell - 1] / (margins[cell - 1] - margins[cell]))

    return crossing(start), crossing(stop)
