"""Small frames of every kind of rig, with their true outlines, from which the finder learns.

A scene is drawn in units of the frame's height, and squeezed to a fixed size as a real frame is.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.anatomy import CELLS_PER_RADIAN, SHEET, Finger
from openveinnet.synthetic.dirt import draw_pattern
from openveinnet.synthetic.fields import blur, log_uniform, smooth_field
from openveinnet.synthetic.placement import place, transmit

Size = tuple[int, int]


@dataclass(frozen=True)
class Scene:
    light: Floats
    """Brightness before the camera, about 1 on the finger, which lies along the width."""
    cover: Floats
    """The share of each pixel that shows the finger."""
    edges: Floats
    """(2, width): the top and the bottom edge as shares of the height. They may lie outside the frame."""


def render_scene(rng: Generator, finger: Finger, size: Size) -> Scene:
    down, right = (np.asarray((np.arange(n) + 0.5) / n - 0.5, np.float32) for n in size)
    axis, radii, widths_shown = _lie(rng, finger, right)
    across = ((down[:, None] - axis) / radii).astype(np.float32)
    along = np.tile(right * (1.6 * CELLS_PER_RADIAN * widths_shown) + rng.normal(0, 15), (size[0], 1))
    tissue = transmit(rng, finger, place(rng, along.astype(np.float32), across, 1), across) * log_uniform(
        rng, 0.5, 2.2
    )
    tissue += rng.uniform(0.05, 0.4) * smooth_field(rng, size, (int(rng.integers(1, 4)), 5))
    tissue += rng.normal(0, 0.25) * across.clip(-1, 1) - rng.exponential(0.15) * across.clip(-1, 1) ** 2
    for end in (-1, 1):
        if rng.random() < 0.25:
            tissue += rng.uniform(-2.5, 0.8) * np.maximum(2 * end * right, 0) ** 2
    outside = (np.abs(across) - 1) * radii
    cover = blur(np.clip(0.5 - outside * size[0], 0, 1).astype(np.float32), log_uniform(rng, 0.2, 1.1))
    lit = np.exp(tissue - (tissue * cover).sum() / (cover.sum() + 1))
    behind = _background(rng, size, np.maximum(outside, 0))
    if rng.random() < 0.4:  # the finger lights its surroundings, which are then dark where it is
        behind *= np.exp(np.minimum(np.log((lit * cover).sum(0) / (cover.sum(0) + 1) + 0.1), 0))
    hidden, level = _occlusion(rng, down, right)
    light = (behind + cover * (lit - behind)) * (1 - hidden) + level * hidden
    if rng.random() < 0.35:
        light *= np.exp(0.6 * draw_pattern(rng, size))
    edges = 0.5 + np.stack([axis - radii, axis + radii])
    return Scene(*(np.asarray(part, np.float32) for part in (light, cover * (1 - hidden), edges)))


def expose(rng: Generator, light: Floats) -> Floats:
    """Pixels in [0, 1], through anything from a careful camera to an overexposed or equalised one."""
    pixels = light * (log_uniform(rng, 0.1, 0.7) if rng.random() < 0.8 else rng.uniform(0.6, 1.15))
    pixels = pixels + log_uniform(rng, 0.0005, 0.012) * rng.standard_normal(light.shape, np.float32)
    black = rng.choice([0, rng.uniform(0, 0.08), -rng.uniform(0, 0.5) * float(pixels.mean())])
    pixels = np.clip(pixels + black, 0, 1) ** log_uniform(rng, 0.7, 1.5)
    levels = np.round(pixels * 255).astype(np.uint8)
    return np.asarray((cv2.equalizeHist(levels) if rng.random() < 0.08 else levels) / 255, np.float32)


def _lie(rng: Generator, finger: Finger, right: Floats) -> tuple[Floats, Floats, float]:
    """The finger's axis and radius at each column, and how many of its widths the frame is long."""
    framing = rng.choice(["loose", "tight", "crop"], p=[0.52, 0.2, 0.28])
    radius = rng.uniform(*{"loose": (0.1, 0.42), "tight": (0.38, 0.52), "crop": (0.55, 0.9)}[framing])
    widths_shown = max(log_uniform(rng, 1.2, 4.2), 0.35 / radius)
    length = 2 * radius * widths_shown
    room = max(abs(0.5 - radius), 0.05)
    tilt = rng.normal(0, 0.17 if rng.random() < 0.3 else 0.04) * min(length, 2)
    crook = np.hypot(right - rng.uniform(-0.3, 0.3), 0.15)
    axis = room * rng.uniform(-1, 1) * rng.uniform(0.2, 1.1) + tilt * right
    if rng.random() < (0.5 if framing == "crop" else 0.12):  # askew, with one end half out of the frame
        side, lean = rng.choice([-1, 1], 2)
        reach = rng.uniform(0.1, 0.75) if framing == "crop" else rng.uniform(0.4, 0.8)
        axis = side * (reach - 0.5 + radius - rng.uniform(0.05, 0.32) * min(length, 3) * (0.5 + lean * right))
    axis += rng.normal(0, 0.08) * length * rng.random() * (crook - crook.mean())
    columns = SHEET[1] / 2 + rng.normal(0, 15) + right * (1.6 * CELLS_PER_RADIAN * widths_shown)
    radii = (
        radius * np.interp(columns, np.arange(SHEET[1]), finger.girth) * (1 - rng.uniform(0, 0.25) * right)
    )
    wobble = 0.02 * radius * smooth_field(rng, (2, len(right)), (2, 7))
    if rng.random() < (0.15 if framing == "crop" else 0.45):
        tip = 0.5 - rng.uniform(-0.05, 0.35) * rng.random()
        rounding = np.clip((right - tip) * widths_shown / rng.uniform(0.35, 0.8) + 1, 0, 1)
        radii = (radii + wobble[1]) * np.sqrt(1 - rounding ** rng.uniform(2, 3.5)) - 0.03 * (rounding == 1)
    else:
        radii += wobble[1]
    return (axis + wobble[0]).astype(np.float32), np.maximum(radii, 1e-4).astype(np.float32), widths_shown


def _background(rng: Generator, size: Size, distance: Floats) -> Floats:
    """A housing with its rails, posts and lamps, in the glow of a finger that is `distance` away."""
    base = 0.02 + 0.7 * rng.random() ** 2 if rng.random() < 0.78 else rng.uniform(1.6, 5)
    canvas, extent = np.full(size, base, np.float32), np.array(size[::-1])
    for _ in range(rng.choice([0, 1, 2, 4, 7])):
        corners = rng.uniform(-0.2, 1.2, (2, 2))
        shape = rng.integers(4)
        if shape < 2:  # a rail along the frame's border, or the window between two
            corners[:, 0] = rng.uniform(-0.3, 0.15), rng.uniform(0.85, 1.3)
            corners[:, 1] = rng.choice([0, 1, rng.uniform(0.7, 1)]) + np.array([-1, 1]) * rng.uniform(
                0.03, 0.25
            )
        elif shape == 2:  # a post
            corners[:, 0] = rng.uniform(0.75, 1) + np.array([-1, 1]) * rng.uniform(0.02, 0.1)
        start, end = (corners * extent).astype(int).tolist()
        level = log_uniform(rng, 0.01, 1) if rng.random() < 0.75 else rng.uniform(1, 3)
        cv2.rectangle(canvas, start, end, level, cv2.FILLED if rng.random() < 0.85 else 1)
    if rng.random() < 0.25:  # a row of lamps, or of their reflections
        row, slope, level = rng.uniform(0, size[0]), rng.normal(0, 0.1), log_uniform(rng, 0.5, 5)
        for column in np.arange(
            rng.uniform(0, size[1] / 2), size[1] * rng.uniform(0.7, 1), rng.uniform(3, 9)
        ):
            cv2.circle(canvas, (int(column), int(row + slope * column)), int(rng.integers(1, 6)), level, -1)
    texture = rng.uniform(0.05, 0.5) * smooth_field(rng, size, (4, 4))
    texture += log_uniform(rng, 0.01, 0.25) * smooth_field(rng, size, (size[0] // 3, size[1] // 3))
    glow = np.exp(-distance / log_uniform(rng, 0.02, 0.3)) * np.exp(0.5 * smooth_field(rng, size, (3, 4)))
    behind = blur(canvas, log_uniform(rng, 0.3, 1.5)) * np.exp(texture)
    return np.asarray(behind * (1 + rng.exponential(0.4) * glow) + rng.exponential(0.07) * glow, np.float32)


def _occlusion(rng: Generator, down: Floats, right: Floats) -> tuple[Floats, float]:
    """Where housing hides an end of the finger, or turning the image has left a blank; and its brightness."""
    hidden = np.zeros((len(down), len(right)), np.float32)
    for end in (-1, 1):
        if rng.random() < 0.18:
            beyond = (
                end * right + rng.normal(0, 0.05) * down[:, None] - 0.5 + rng.uniform(0, 0.25) * rng.random()
            )
            hidden = np.maximum(hidden, np.clip(beyond * len(right) / rng.uniform(0.7, 2) + 0.5, 0, 1))
        if rng.random() < 0.015:
            beyond = end * down[:, None] + rng.normal(0, 0.25) * right - rng.uniform(0.35, 0.55)
            hidden = np.maximum(hidden, np.clip(beyond * len(down) + 0.5, 0, 1))
    return hidden, rng.uniform(0, 0.3) * rng.random()
