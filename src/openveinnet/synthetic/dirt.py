"""What a sensor adds to every capture: marks on its window, and patterns of its lamps and its chip.

A pattern is log brightness. Lengths are in the pixels of a crop, of which a vein spans three to eight.
The robustness benchmark needs kinds that no model has met, so lettering and meshes are never drawn here.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.fields import blur, log_uniform, smooth_field

Size = tuple[int, ...]

_SUBPIXEL_BITS = 3


def draw_pattern(rng: Generator, size: Size) -> Floats:
    """One to three kinds of dirt, as they lie on the sensor."""
    kinds = rng.integers(len(_KINDS), size=rng.choice([1, 1, 1, 2, 2, 3]))
    return np.asarray(sum(_KINDS[kind](rng, size) for kind in kinds), np.float32)


def draw_unrolled_pattern(rng: Generator, size: Size) -> Floats:
    """The same, bent as it is when a tapering, tilted finger is straightened into a crop."""
    height, width = size
    down, right = (np.linspace(-1, 1, n, dtype=np.float32) for n in size)
    taper, tilt, bend = rng.normal(0, (0.1, 0.1, 0.04)).tolist()
    across = np.sin(down)[:, None] * (1 + taper * right + 0.03 * smooth_field(rng, (1, width), (1, 6)))
    rows = height * (0.75 + 0.55 * (across + tilt * right + bend * right**2))
    columns = np.tile(np.arange(width, dtype=np.float32), (height, 1))
    flat = draw_pattern(rng, (3 * height // 2, width))
    return np.asarray(cv2.remap(flat, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), np.float32)


def _strokes(rng: Generator, size: Size, count: int, length: float, curl: float) -> Floats:
    """Thin lines, most of them dark, that turn by about `curl` radians over their `length`."""
    points = 24
    heading = rng.normal(0, 0.25) if rng.random() < 0.6 else rng.uniform(0, np.pi)
    headings = heading + rng.normal(0, log_uniform(rng, 0.05, 1), (count, 1))
    angles = headings + curl * smooth_field(rng, (count, points), (count, int(rng.integers(2, 6))))
    paths = np.cumsum(np.stack([np.cos(angles), np.sin(angles)], axis=-1) * (length / points), axis=1)
    paths += rng.uniform(0, size[::-1], (count, 1, 2)) - paths[:, points // 2, None]
    canvas, thickness = np.zeros(size, np.uint8), 1 if rng.random() < 0.8 else 2
    for path in np.round(paths * 2**_SUBPIXEL_BITS).astype(np.int32):
        cv2.polylines(canvas, [path], False, rng.uniform(120, 255), thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    strength = log_uniform(rng, 0.04, 0.5) * (-1 if rng.random() < 0.8 else 1)
    return blur(canvas * np.float32(strength / 255), rng.uniform(0.3, 0.9))


def _scratches(rng: Generator, size: Size) -> Floats:
    return _strokes(rng, size, int(log_uniform(rng, 2, 14)), size[1] * log_uniform(rng, 0.4, 2), 0.03)


def _hairs(rng: Generator, size: Size) -> Floats:
    length = size[1] * log_uniform(rng, 0.15, 1.3)
    return _strokes(rng, size, int(log_uniform(rng, 2, 12)), length, log_uniform(rng, 0.15, 1.3))


def _specks(rng: Generator, size: Size) -> Floats:
    """Dust, drops, and the rims that drops leave as they dry."""
    canvas, radius = np.zeros(size, np.float32), log_uniform(rng, 0.6, 9)
    strength, rims = log_uniform(rng, 0.05, 0.5), radius > 3 and rng.random() < 0.5
    for centre in (
        rng.uniform(0, size[::-1], (int(log_uniform(rng, 15, 200) / radius), 2)).astype(int).tolist()
    ):
        axes = (radius * rng.uniform(0.5, 1.5, 2)).astype(int).tolist()
        shade = strength * rng.normal(-0.7, 0.5)
        cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, shade, 1 if rims else cv2.FILLED)
    return blur(canvas, rng.uniform(0.4, 1.2))


def _direction(rng: Generator, size: Size) -> Floats:
    """Each pixel's distance from a line that is often level with the chip's rows or columns."""
    angle = rng.choice([0, 0, np.pi / 2, rng.normal(0, 0.3), rng.uniform(0, np.pi)])
    rows, columns = (np.arange(n, dtype=np.float32) - n * rng.uniform(0.2, 0.8) for n in size)
    return np.asarray(rows[:, None] * np.cos(angle) + columns * np.sin(angle), np.float32)


def _grating(rng: Generator, size: Size) -> Floats:
    """Banding of flickering lamps, and the stripes of a diffuser."""
    wave = np.sin(_direction(rng, size) * (2 * np.pi / log_uniform(rng, 3, 28)))
    if rng.random() < 0.3:
        wave = np.tanh(3 * (wave + rng.uniform(-0.7, 0.7)))
    return np.asarray(log_uniform(rng, 0.008, 0.08) * wave, np.float32)


def _streaks(rng: Generator, size: Size) -> Floats:
    """Rows or columns of uneven gain, or the trace of a cloth."""
    gains = blur(rng.standard_normal((1, 1024), np.float32), log_uniform(rng, 1, 6))[0]
    places = (2 * _direction(rng, size)).astype(int) % len(gains)
    return np.asarray(gains[places] * (log_uniform(rng, 0.005, 0.04) / gains.std()), np.float32)


def _smear(rng: Generator, size: Size) -> Floats:
    """A wipe or a fingerprint, on part of the window."""
    phase = _direction(rng, size) * rng.uniform(0.9, 2.2) + rng.uniform(2, 14) * smooth_field(
        rng, size, (3, 4)
    )
    patch = np.clip(2 * smooth_field(rng, size, (3, 5)) + 0.5, 0, 1)
    return np.asarray(log_uniform(rng, 0.015, 0.12) * patch * (np.sin(phase) - rng.uniform(0, 2)), np.float32)


def _shadow(rng: Generator, size: Size) -> Floats:
    """The hard edge of a shade or a piece of tape."""
    distance = _direction(rng, size) + rng.choice([0, 0, 5]) * smooth_field(rng, size, (2, 3))
    if rng.random() < 0.3:
        distance = np.abs(distance) - rng.uniform(5, 25)
    step = rng.choice([-1, 1]) * log_uniform(rng, 0.04, 0.4)
    return np.asarray(step * np.tanh(distance / log_uniform(rng, 0.6, 3)), np.float32)


def _fixed_noise(rng: Generator, size: Size) -> Floats:
    """From the gain of single pixels to a fine mottle. Coarser, it could not be told from veins."""
    noise = blur(rng.standard_normal(size, np.float32), log_uniform(rng, 0.3, 1.2))
    return np.asarray(noise * (log_uniform(rng, 0.004, 0.03) / noise.std()), np.float32)


_KINDS: tuple[Callable[[Generator, Size], Floats], ...] = (
    _scratches,
    _scratches,
    _hairs,
    _hairs,
    _specks,
    _grating,
    _grating,
    _streaks,
    _smear,
    _shadow,
    _fixed_noise,
)
