"""Render a finger into a whole frame, with its edges, its tip, the background and the housing."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.anatomy import CELLS_PER_RADIAN, SHEET, Finger
from openveinnet.synthetic.camera import Camera, illuminate, record
from openveinnet.synthetic.crops import Window
from openveinnet.synthetic.fields import blur, smooth_field
from openveinnet.synthetic.placement import place, transmit

_TIP_CELLS = 26


@dataclass(frozen=True)
class Housing:
    """What a sensor shows besides the finger. Brightness is relative to the finger's."""

    radius: float
    """The finger's, as a share of the frame's height."""
    background: float
    rails: float
    """The share of the frame's height that a rail takes, above and below."""
    rail_brightness: float


def draw_housing(rng: Generator) -> Housing:
    background = rng.uniform(0.03, 0.3) if rng.random() < 0.75 else rng.uniform(2, 3)
    rails = rng.uniform(0.02, 0.07) if rng.random() < 0.5 else 0.0
    return Housing(rng.uniform(0.23, 0.32), background, rails, rng.uniform(0, 0.6))


def render_frame(
    rng: Generator,
    finger: Finger,
    window: Window,
    camera: Camera,
    housing: Housing,
    size: tuple[int, int],
    motion: float,
) -> Floats:
    """A frame of `size` (height, width) in which the finger lies."""
    height, width = size
    down, right = (
        np.linspace(-0.5, 0.5, height, dtype=np.float32),
        np.linspace(-1, 1, width, dtype=np.float32),
    )
    along = window.centre + right * (window.length / 2)
    offset, tilt, bend = (motion * rng.normal(0, deviation) for deviation in (0.02, 0.02, 0.012))
    axis = offset + tilt * right + bend * right**2
    radii = housing.radius * np.interp(SHEET[1] / 2 + along, np.arange(SHEET[1]), finger.girth)
    if window.tip:
        end = window.centre + abs(window.length) * (0.5 - window.tip)
        radii *= np.sqrt(1 - np.clip((along - end) / _TIP_CELLS + 1, 0, 1) ** 2) + 1e-6
    across = ((down[:, None] - axis) / radii).astype(np.float32)
    placement = place(rng, np.tile(along, (height, 1)), across, motion, window.turn)
    zoom = housing.radius * height / CELLS_PER_RADIAN
    inside = np.abs(across) < 1
    light = illuminate(rng, camera, transmit(rng, finger, placement, across), zoom)
    light *= camera.exposure / float(np.median(light[inside]))
    behind = np.where(np.abs(down) > 0.5 - housing.rails, housing.rail_brightness, housing.background)
    scene = camera.exposure * behind[:, None] * np.exp(0.1 * smooth_field(rng, size, (3, 4)))
    frame = cv2.blendLinear(light, scene.astype(np.float32), *_cover(inside.astype(np.float32), zoom))
    return record(rng, camera, np.asarray(frame, np.float32), zoom)


def _cover(inside: Floats, zoom: float) -> tuple[Floats, Floats]:
    soft = blur(inside, 0.5 * zoom)
    return soft, 1 - soft
