"""How a finger is put on the sensor, and the light that then comes through it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.anatomy import CELLS_PER_RADIAN, SHEET, Finger
from openveinnet.synthetic.fields import log_uniform, smooth_field

_DEEP_LAG = 0.2  # the share of a roll by which the deep layer stays behind the skin


@dataclass(frozen=True)
class Placement:
    """The cell of the finger's sheet that each pixel shows."""

    columns: Floats
    rows: Floats
    roll: float


def place(rng: Generator, along: Floats, across: Floats, motion: float, turn: float = 0.0) -> Placement:
    """Slide, roll, twist and stretch a finger; `motion` is 1 for a typical user.

    `along` is each pixel's distance from the finger's middle in cells, `across` from its axis in radii.
    `turn`, in radians, picks the side of the finger that faces the camera before it rolls.
    """
    roll = motion * rng.normal(0, 0.11)
    twist = motion * rng.normal(0, 0.0005)
    skin = 0.3 + 0.4 * motion
    angle = np.arcsin(np.clip(across, -0.995, 0.995)) + turn + roll + twist * along
    rows = SHEET[0] / 2 + CELLS_PER_RADIAN * angle + skin * smooth_field(rng, along.shape, (3, 5))
    columns = SHEET[1] / 2 + along * (1 + motion * rng.normal(0, 0.016)) + motion * 4.5 * rng.standard_t(4)
    columns += motion * rng.normal(0, 0.8) * across + skin * smooth_field(rng, along.shape, (2, 4))
    return Placement(np.asarray(columns, np.float32), rows, roll)


def transmit(rng: Generator, finger: Finger, placement: Placement, across: Floats) -> Floats:
    """Log brightness of the finger, with the blood flow, pressure and side light of one capture."""

    def look_up(layer: Floats, lag: float) -> Floats:
        rows = placement.rows - lag * placement.roll * CELLS_PER_RADIAN
        seen = cv2.remap(layer, placement.columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(seen, np.float32)

    shape = across.shape
    vessels, creases, ridges, glow = np.moveaxis(look_up(finger.shallow, 0), -1, 0)
    filling = np.clip(1 + rng.uniform(0.1, 0.45) * smooth_field(rng, shape, (3, 6)), 0.05, None)
    blood = vessels * filling * log_uniform(rng, 0.55, 1.3)
    blood += look_up(finger.deep, _DEEP_LAG) * rng.uniform(0.7, 1.2)
    skin = creases * log_uniform(rng, 0.3, 1.5) + ridges * rng.uniform(0, 1.5)
    strength, cells = log_uniform(rng, 0.002, 0.014), (int(rng.integers(5, 14)), int(rng.integers(8, 24)))
    blotches = strength * smooth_field(rng, shape, cells)
    depth_of_rim = np.clip(1 - np.abs(across), 0, 1)
    # Side light leaks round the edges and washes the vessels out; light from above leaves the edges dark.
    reach = rng.uniform(0.06, 0.3) * np.exp(0.3 * smooth_field(rng, shape, (2, 6)))
    rim = np.exp(-depth_of_rim / reach) * (rng.normal(0.4, 0.65) + 0.25 * smooth_field(rng, shape, (2, 4)))
    inside = (blood * (0.35 + 0.65 * np.sqrt(depth_of_rim)) + skin + blotches) * (
        1 - 0.6 * np.clip(rim, 0, 1)
    )
    return np.asarray(
        inside + glow * rng.uniform(0.6, 1.3) * (0.5 + 0.5 * np.sqrt(depth_of_rim)) + rim, np.float32
    )
