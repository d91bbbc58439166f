"""Pictures that show no usable finger, from which a model learns to refuse them."""

import string
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.anatomy import Finger
from openveinnet.synthetic.camera import cheapen, draw_camera, illuminate, record
from openveinnet.synthetic.crops import draw_window, render_crop
from openveinnet.synthetic.fields import blur, log_uniform, smooth_field

Size = tuple[int, int]

_BLURRED_SHARE = 0.12


def render_decoy(rng: Generator, size: Size, finger: Finger) -> Floats:
    """Pixels in [0, 1] of `finger` blurred beyond use, or of patterns, as they are or through a sensor."""
    if rng.random() < _BLURRED_SHARE:
        camera = replace(draw_camera(rng), scatter=rng.uniform(4.5, 10))
        return render_crop(rng, finger, draw_window(rng, unrolled=True), camera, size, 1)[0].pixels
    picture = _pattern(rng, size) + (rng.uniform(0, 1) * _pattern(rng, size) if rng.random() < 0.4 else 0)
    picture = blur(picture, log_uniform(rng, 0.2, 2.5)) * log_uniform(rng, 0.03, 0.7)
    if rng.random() < 0.5:
        return np.asarray(np.clip(rng.uniform(0.2, 0.7) * (1 + picture), 0, 1), np.float32)
    camera, zoom = draw_camera(rng), size[0] / 64
    return record(rng, camera, illuminate(rng, camera, picture, zoom), zoom)


def render_empty(rng: Generator, size: Size, pattern: Floats) -> Floats:
    """A dirty sensor with no finger on it, or with something blank."""
    camera, zoom = replace(cheapen(rng, draw_camera(rng)), pattern=pattern), size[0] / 64
    return record(rng, camera, illuminate(rng, camera, 0.2 * _shading(rng, size), zoom), zoom)


def _pattern(rng: Generator, size: Size) -> Floats:
    """One of unit deviation, often bent, and squeezed as a picture of any shape is by becoming a crop."""
    tall = (round(size[0] * log_uniform(rng, 0.7, 3.3)), size[1])
    pattern = _PATTERNS[rng.integers(len(_PATTERNS))](rng, tall).astype(np.float32)
    if rng.random() < 0.5:
        bend = log_uniform(rng, 2, 16)
        rows, columns = (
            axis + bend * smooth_field(rng, tall, (3, 4)) for axis in np.indices(tall, np.float32)
        )
        pattern = np.asarray(cv2.remap(pattern, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
    pattern = np.asarray(cv2.resize(pattern, size[::-1], interpolation=cv2.INTER_AREA))
    return np.asarray((pattern - pattern.mean()) / (pattern.std() + 1e-6), np.float32).clip(-4, 4)


def _shading(rng: Generator, size: Size) -> Floats:
    """An empty sensor, or a wall."""
    return smooth_field(rng, size, (int(rng.integers(1, 4)), int(rng.integers(1, 7))))


def _noise(rng: Generator, size: Size) -> Floats:
    """Noise of one grain or, like clouds, of many."""
    grains = log_uniform(rng, 1, 22) * 2.0 ** np.arange(rng.integers(1, 5))
    slope, stretch = rng.uniform(0, 1.3), log_uniform(rng, 0.6, 1.3)
    cells = [(1 + int(size[0] / grain), 1 + int(size[1] / grain / stretch)) for grain in grains]
    octaves = [
        grain**slope * smooth_field(rng, size, each) for grain, each in zip(grains, cells, strict=True)
    ]
    return np.asarray(sum(octaves), np.float32)


def _objects(rng: Generator, size: Size) -> Floats:
    """Shapes that hide one another, which gives the statistics of a photograph."""
    canvas = np.zeros(size, np.float32)
    for reach in np.sort(size[1] * rng.uniform(0.1, 0.7, int(log_uniform(rng, 1, 80))) ** 2)[::-1]:
        centre, shade = rng.uniform(0, size[::-1]), rng.normal()
        corners = (centre + reach * rng.uniform(-1, 1, (4, 2))).astype(int)
        start, end = corners[:2].tolist()
        match rng.integers(4):
            case 0:
                axes = (reach * rng.uniform(0.3, 1, 2)).astype(int).tolist()
                thickness = cv2.FILLED if rng.random() < 0.6 else int(rng.integers(1, 6))
                for scale in rng.uniform(0.3, 1, rng.integers(3)):
                    rim = [int(axis / scale) for axis in axes]
                    cv2.ellipse(canvas, start, rim, 0, 0, 360, rng.normal(), int(rng.integers(1, 6)))
                cv2.ellipse(canvas, start, axes, rng.uniform(0, 180), 0, 360, shade, thickness)
            case 1:
                cv2.rectangle(canvas, start, end, shade, cv2.FILLED)
            case 2:
                cv2.fillPoly(canvas, [corners], shade)
            case _:
                cv2.line(canvas, start, end, shade, int(rng.integers(1, 5)))
    canvas *= 1 + 0.3 * _shading(rng, size)
    return np.asarray(canvas + log_uniform(rng, 0.01, 0.3) * np.tanh(_noise(rng, size) / 4), np.float32)


def _grating(rng: Generator, size: Size) -> Floats:
    """Stripes, checks or rings."""
    rows, columns = np.indices(size) - rng.uniform(0, size)[:, None, None]
    angle = rng.uniform(0, np.pi) if rng.random() < 0.4 else np.pi / 2 * rng.integers(2)
    u, v = rows * np.cos(angle) + columns * np.sin(angle), rows * np.sin(angle) - columns * np.cos(angle)
    u, v = (axis * 2 * np.pi / log_uniform(rng, 3, 50) for axis in (u, v))
    waves = (np.sin(u), np.sin(u) * np.sin(v), np.sin(u) + np.sin(v), np.sin(np.hypot(u, v)))[rng.integers(4)]
    return np.asarray(np.tanh(waves * log_uniform(rng, 0.5, 10)), np.float32)


def _text(rng: Generator, size: Size) -> Floats:
    canvas = np.zeros(size, np.uint8)
    scale = log_uniform(rng, 0.2, 1.6)
    for baseline in np.arange(rng.uniform(5, size[0] / 2), size[0] + 10, rng.uniform(25, 50) * scale):
        words = "".join(rng.choice(list(string.ascii_letters + string.digits + 12 * " "), 50))
        cv2.putText(canvas, words, (0, int(baseline)), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
    return np.multiply(canvas, -1 if rng.random() < 0.7 else 1, dtype=np.float32)


_PATTERNS: tuple[Callable[[Generator, Size], Floats], ...] = (
    _shading,
    _noise,
    _noise,
    _objects,
    _objects,
    _objects,
    _grating,
    _text,
)
