"""Render a finger straight into a crop, with the faults that finding and cutting it would leave."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from openveinnet.capture import Crop
from openveinnet.capture.v1.crop import trim
from openveinnet.synthetic.anatomy import Finger
from openveinnet.synthetic.camera import Camera, illuminate, record
from openveinnet.synthetic.fields import log_uniform, smooth_field
from openveinnet.synthetic.placement import Placement, place, transmit

_BAD_CUTS = 0.05
_SHORT_CUTS = 0.2


@dataclass(frozen=True)
class Window:
    """The part of a finger that a sensor's crops show."""

    length: float
    """In cells of the finger's sheet; negative if the tip points left."""
    centre: float
    span: float
    """In radii to either side of the axis; negative for a mirror image."""
    tip: float
    """The share of the crop's length that lies beyond the fingertip or in the housing."""
    unrolled: bool
    """Sampled at even angles between the edges, as from a frame, or else cut out as a rectangle."""
    turn: float = 0.0
    """In radians round the finger."""
    tilt: float = 0.0
    """How far off the axis a rectangle's ends lie, in radii."""
    shown: float = 1.0
    """The share of the crop's length, in its middle, that a capture cut short fills."""

    def for_finger(self, rng: Generator) -> "Window":
        """This window as it falls on one finger, which has a size and a way of lying of its own."""
        return replace(
            self,
            length=self.length * rng.uniform(0.9, 1.1),
            centre=self.centre + rng.normal(0, 4),
            span=self.span * (-1) ** int(rng.integers(2)),
            turn=rng.uniform(-0.5, 0.5),
            tilt=rng.normal(0, 0.5 if rng.random() < 2 * _BAD_CUTS else 0.05),
        )

    def loosened(self, rng: Generator) -> "Window":
        """This window in one loosely framed capture: at another scale, further along, or cut short."""
        shown = rng.uniform(0.4, 0.9) if rng.random() < _SHORT_CUTS else 1.0
        slide = (1 - shown) * self.length / 2 * int(rng.integers(-1, 2)) + rng.normal(0, 5)
        return replace(
            self,
            length=self.length * math.exp(rng.normal(0, 0.04)),
            span=self.span * (1 if self.unrolled else math.exp(rng.normal(0, 0.04))),
            centre=self.centre + slide,
            tip=self.tip if shown == 1 else 0.0,
            shown=shown,
        )


def draw_window(rng: Generator, unrolled: bool) -> Window:
    span = rng.uniform(0.8, 0.92) if unrolled else rng.uniform(0.55, 0.88)
    tip = rng.uniform(0, 0.2) if unrolled and rng.random() < 0.4 else 0.0
    length = (-1) ** int(rng.integers(2)) * log_uniform(rng, 120, 205)
    return Window(length, rng.normal(0, 12), span, tip, unrolled)


def render_crop(
    rng: Generator, finger: Finger, window: Window, camera: Camera, size: tuple[int, int], motion: float
) -> tuple[Crop, Placement]:
    """The crop, and the place on the finger of each of its pixels."""
    down, right = (np.linspace(-1, 1, n, dtype=np.float32) for n in size)
    along = np.tile(window.centre + right * (window.length / 2), (size[0], 1))
    if window.unrolled:
        outline_error = 0.025 * motion * smooth_field(rng, size, (2, 4))
        across = (window.span * np.sin(down) / np.sin(np.float32(1)))[:, None] + outline_error
    else:
        fault = motion * (3 if rng.random() < _BAD_CUTS else 1)
        tilt, offset, scale = (fault * rng.normal(0, deviation) for deviation in (0.05, 0.05, 0.02))
        tilt += window.tilt
        offset += 0.5 * abs(window.tilt) * math.copysign(1, window.turn)
        across = (window.span * (1 + scale) * down)[:, None] + offset + tilt * right
        along -= (14 * tilt * math.copysign(1, window.length * window.span)) * down[:, None]
    placement = place(rng, along, across, motion, window.turn)
    zoom = size[0] / 64
    light = illuminate(rng, camera, transmit(rng, finger, placement, across), zoom)
    background = camera.exposure * (rng.uniform(0.05, 0.5) if rng.random() < 0.85 else 2.0)
    tip = max(window.tip + rng.normal(0, 0.02), 0) if window.tip else 0
    clearance = 1 - np.abs(across)
    if tip and rng.random() < 0.5:  # the outline misses the corners of a round fingertip
        to_tip = (1 - 2 * tip - math.copysign(1, window.length) * right) * (abs(window.length) / 2)
        clearance = np.minimum(clearance, (to_tip + rng.uniform(-2, 8)) / 30 - 0.5 * across**2)
    cover = np.clip(clearance * 30, 0, 1)
    pixels = record(rng, camera, background + cover * (light - background), zoom)
    lost = round(size[1] * tip)
    first, last = (0, size[1] - 1 - lost) if window.length > 0 else (lost, size[1] - 1)
    margin = round(size[1] * (1 - window.shown) / 2)
    return trim(pixels, np.ones(size, bool), first + margin, last - margin), placement
