"""Two crops of one finger, with the places at which they show the same skin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.capture import Crop
from openveinnet.compute.arrays import Floats, Ints
from openveinnet.synthetic.anatomy import Finger
from openveinnet.synthetic.camera import cheapen, draw_camera
from openveinnet.synthetic.crops import Window, render_crop
from openveinnet.synthetic.fields import log_uniform, smooth_field
from openveinnet.synthetic.placement import Placement

_MOTION = (0.35, 2.2)  # from a careful user to a careless one
_SLACK = 0.8  # in cells of the sheet: a matcher aligns no better, so features must bear this much


@dataclass(frozen=True)
class Pair:
    pixels: Floats
    """(2, H, W)"""
    usable: Floats
    """(2, h, w): the usable share of each cell of a coarser grid."""
    partners: Ints
    """(h, w): the second crop's cell, counted row by row, that each of the first's shows; or −1."""


def render_pair(
    rng: Generator,
    finger: Finger,
    window: Window,
    size: tuple[int, int],
    grid: tuple[int, int],
    faults: float = 0.0,
    patterns: Sequence[Floats | None] = (None, None),
) -> Pair:
    """Each crop has a camera of its own, so that only the finger tells that they belong together.

    `faults` is the chance that a camera is cheap, and again that its framing is loose.
    """
    motion = log_uniform(rng, *_MOTION)

    def render(pattern: Floats | None) -> tuple[Crop, Placement]:
        camera = replace(draw_camera(rng), pattern=pattern)
        cheap, loose = rng.random(2) < faults if faults else (False, False)
        framing = window.loosened(rng) if loose else window
        return render_crop(rng, finger, framing, cheapen(rng, camera) if cheap else camera, size, motion)

    crops, placements = zip(*map(render, patterns), strict=True)
    usable = np.stack([_coarse(crop.usable.astype(np.float32), grid) for crop in crops])
    first, second = placements
    slack = (_SLACK * smooth_field(rng, size, (3, 6)) for _ in range(2))
    first = replace(first, columns=first.columns + next(slack), rows=first.rows + next(slack))
    return Pair(np.stack([crop.pixels for crop in crops]), usable, _partners(first, second, grid=grid))


def _coarse(image: Floats, grid: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(image, grid[::-1], interpolation=cv2.INTER_AREA), np.float32)


def _partners(*placements: Placement, grid: tuple[int, int]) -> Ints:
    """Inverts the second placement, which is nearly linear, by fixed-point iteration."""
    wanted, shown = (np.dstack([_coarse(p.columns, grid), _coarse(p.rows, grid)]) for p in placements)
    slopes = np.array([np.diff(shown[..., 0], axis=1).mean(), np.diff(shown[..., 1], axis=0).mean()])
    places = np.dstack([*np.indices(grid, np.float32)[::-1]])
    for _ in range(4):
        columns, rows = cv2.split(places)
        found = cv2.remap(shown, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        places += (wanted - found) / slopes
    columns, rows = np.moveaxis(np.rint(places).astype(np.int64), -1, 0)
    inside = (columns >= 0) & (columns < grid[1]) & (rows >= 0) & (rows < grid[0])
    return np.where(inside, rows * grid[1] + columns, -1)
