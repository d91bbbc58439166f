"""What a sensor can add to every capture. Each function gives the multiplier for a lying frame's shape.

Lengths are in pixels of a frame of 320×240, and stretch with other shapes.
"""

from collections.abc import Callable

import cv2
import numpy as np

from openveinnet.compute.arrays import Bytes, Floats

Shape = tuple[int, int]

_SHAPE = (240, 320)
_Y, _X = np.mgrid[: _SHAPE[0], : _SHAPE[1]].astype(np.float32)


def scratches(shape: Shape) -> Floats:
    lines = np.zeros(_SHAPE, np.float32)
    for left, right in (84, 144), (120, 108), (156, 96):
        cv2.line(lines, (0, left), (_SHAPE[1] - 1, right), 1.0, 2)
    return _fitted(1 - 0.3 * _blur(lines, 1), shape)


def banding(shape: Shape) -> Floats:
    return _fitted(1 + 0.03 * np.sin(_Y / 4), shape)


def mottle(shape: Shape) -> Floats:
    field = _blur(np.random.default_rng(1).normal(size=_SHAPE), 2.5)
    return _fitted(1 + 0.04 * field / field.std(), shape)


def shadow(shape: Shape) -> Floats:
    return _fitted(1 - 0.35 * (0.5 + 0.5 * np.tanh((_Y - 110 - 0.1 * (_X - 160)) / 3)), shape)


def noise(shape: Shape) -> Floats:
    """Fixed noise of each pixel, whatever the shape: 2 grey levels where the finger has 65."""
    return (1 + 0.03 * np.random.default_rng(2).normal(size=shape)).astype(np.float32)


def smudge(shape: Shape) -> Floats:
    """A greasy fingerprint: bent ridges in an oval."""
    bend = _blur(np.random.default_rng(3).normal(size=_SHAPE), 25)
    radius = np.hypot((_X - 170) / 1.6, _Y - 125) + 4 * bend / bend.std()
    return _fitted(1 - 0.14 * np.exp(-((radius / 70) ** 4)) * (0.5 + 0.5 * np.sin(radius / 2.2)), shape)


def fluff(shape: Shape) -> Floats:
    """Curled fibres and specks of dust, a little out of focus."""
    rng, dirt = np.random.default_rng(4), np.zeros(_SHAPE, np.float32)
    for _ in range(7):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.2, 40))
        steps = 4 * np.stack([np.cos(heading), np.sin(heading)], axis=1)
        path = rng.uniform((60, 80), (260, 160)) + np.cumsum(steps, axis=0)
        cv2.polylines(dirt, [path.astype(np.int32)], False, 1.0, 2)
    for x, y, size in rng.integers((0, 0, 1), (*_SHAPE[::-1], 5), (60, 3)).tolist():
        cv2.circle(dirt, (x, y), size, 1.0, -1)
    return _fitted(1 - 0.2 * _blur(dirt, 2), shape)


PATTERNS: dict[str, Callable[[Shape], Floats]] = {
    pattern.__name__: pattern for pattern in (scratches, banding, mottle, shadow, noise, smudge, fluff)
}


def through(pattern: str | None, image: Floats) -> Bytes:
    """The 8-bit capture of a lying image in [0, 1], taken through a pattern or through none."""
    seen = image if pattern is None else image * PATTERNS[pattern](image.shape)
    return np.rint(255 * seen.clip(0, 1)).astype(np.uint8)


def _blur(field: np.ndarray, sigma: float) -> Floats:
    return cv2.GaussianBlur(field.astype(np.float32), (0, 0), sigma)


def _fitted(multiplier: np.ndarray, shape: Shape) -> Floats:
    return cv2.resize(multiplier.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
