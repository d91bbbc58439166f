"""Render a finger straight into a crop, with the faults that finding and cutting it would leave."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from openveinnet.arrays import Floats
from openveinnet.synthetic.anatomy import Finger
from openveinnet.synthetic.camera import Camera, illuminate, record
from openveinnet.synthetic.fields import log_uniform, smooth_field
from openveinnet.synthetic.placement import Placement, place, transmit


@dataclass(frozen=True)
class Window:
    """The part of a finger that a sensor's crops show."""

    length: float
    """In cells of the finger's sheet; negative if the tip points left."""
    centre: float
    span: float
    """In radii to either side of the axis; negative for a mirror image."""
    unrolled: bool
    """Sampled at even angles between the edges, as from a frame, or else cut out as a rectangle."""


def draw_window(rng: Generator, unrolled: bool) -> Window:
    left, up = rng.choice([-1, 1], 2).tolist()
    span = rng.uniform(0.78, 0.92) if unrolled else rng.uniform(0.55, 0.88)
    return Window(left * log_uniform(rng, 115, 215), rng.normal(0, 14), up * span, unrolled)


def render_crop(
    rng: Generator, finger: Finger, window: Window, camera: Camera, size: tuple[int, int], motion: float
) -> tuple[Floats, Placement]:
    """The crop's pixels, and the place on the finger of each."""
    down, right = (np.linspace(-1, 1, n, dtype=np.float32) for n in size)
    along = np.tile(window.centre + right * (window.length / 2), (size[0], 1))
    if window.unrolled:
        outline_error = 0.02 * motion * smooth_field(rng, size, (2, 4))
        across = (window.span * np.sin(down) / np.sin(np.float32(1)))[:, None] + outline_error
    else:
        tilt, offset, scale = (motion * rng.normal(0, deviation) for deviation in (0.05, 0.04, 0.02))
        across = (window.span * (1 + scale) * down)[:, None] + offset + tilt * right
        along -= (14 * tilt * np.sign(window.length * window.span).item()) * down[:, None]
    placement = place(rng, along, across, motion)
    zoom = size[0] / 64
    light = illuminate(rng, camera, transmit(rng, finger, placement, across), zoom)
    background = camera.exposure * rng.uniform(0.05, 0.5)
    cover = np.clip((1 - np.abs(across)) * 30, 0, 1)
    return record(rng, camera, background + cover * (light - background), zoom), placement
