"""From the light that leaves a finger to pixels: lamps, scatter, dirt, noise, clipping and compression."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats
from openveinnet.synthetic.fields import blur, log_uniform, smooth_field


@dataclass(frozen=True)
class Camera:
    """Lengths are in the cells of a finger's sheet."""

    contrast: float
    scatter: float
    unevenness: float
    exposure: float
    """The finger's typical brightness, where 1 clips."""
    noise: float
    """Relative to that brightness."""
    grain: float
    streaks: float
    """The noise that whole rows or columns share, relative to the rest."""
    white: float
    """The stored value of a clipped pixel."""
    levels: float | None
    """Grey levels up to the typical brightness, if so few that they show as bands."""
    jpeg_quality: int | None
    falloff: float = 0.0
    """How much log brightness the finger loses from its middle to one end."""
    hiss: float = 0.0
    """Noise that does not fall with the light, relative to the typical brightness."""
    black: float = 0.0
    """The share of the typical brightness that is cut off, as by a webcam's harsh contrast."""
    oversampling: float = 1.0
    """How much finer than the image the frame was when it was compressed."""
    pattern: Floats | None = None
    """Log brightness that the sensor adds to every capture."""


def draw_camera(rng: Generator) -> Camera:
    return Camera(
        contrast=log_uniform(rng, 0.45, 1.5) * (2 if rng.random() < 0.08 else 1),
        scatter=log_uniform(rng, 0.3, 1.3),
        unevenness=rng.uniform(0.05, 0.28),
        exposure=rng.uniform(0.12, 0.8),
        noise=log_uniform(rng, 0.001, 0.013),
        grain=rng.uniform(0.3, 0.9),
        streaks=rng.uniform(0, 0.7) if rng.random() < 0.25 else 0.0,
        white=1.0 if rng.random() < 0.7 else rng.uniform(0.65, 1),
        levels=log_uniform(rng, 25, 90) if rng.random() < 0.15 else None,
        jpeg_quality=int(rng.integers(90, 100)) if rng.random() < 0.15 else None,
    )


def cheapen(rng: Generator, camera: Camera) -> Camera:
    """The camera with some of the faults of a home-made rig."""
    faults = (
        {
            "falloff": (-1) ** int(rng.integers(2)) * rng.uniform(0.5, 2),
            "hiss": log_uniform(rng, 0.002, 0.012),
        },
        {"black": rng.uniform(0.3, 0.8), "contrast": log_uniform(rng, 0.7, 2.2)},
        {"exposure": rng.uniform(0.55, 0.85), "unevenness": rng.uniform(0.15, 0.4)},
        {"exposure": log_uniform(rng, 0.04, 0.15), "hiss": log_uniform(rng, 0.004, 0.016)},
        {"scatter": rng.uniform(1.2, 2.2), "contrast": log_uniform(rng, 0.4, 1.2)},
        {"levels": log_uniform(rng, 14, 40), "jpeg_quality": None},
        {
            "exposure": rng.uniform(0.12, 0.35),
            "jpeg_quality": int(rng.integers(65, 92)),
            "oversampling": rng.uniform(1.4, 2.6),
        },
    )
    for index in rng.integers(len(faults), size=rng.choice([1, 1, 2])):
        camera = replace(camera, **faults[index])
    return camera


def illuminate(rng: Generator, camera: Camera, log_light: Floats, zoom: float) -> Floats:
    """Brightness of the finger as this camera's lamps and lens give it; `zoom` is pixels a cell."""
    lamps = camera.unevenness * smooth_field(rng, log_light.shape, (2, 4))
    log_light = (
        camera.contrast * blur(log_light, camera.scatter * zoom) + lamps + _dirt(rng, log_light.shape, zoom)
    )
    if camera.falloff:
        along = math.copysign(1, camera.falloff) * np.linspace(-1, 1, log_light.shape[1], dtype=np.float32)
        log_light -= abs(camera.falloff) * np.maximum(along + 0.3, 0) ** 2 / 1.3**2
    if camera.pattern is not None:
        log_light += camera.pattern
    return np.asarray(camera.exposure * np.exp(log_light - log_light.mean()), np.float32)


def record(rng: Generator, camera: Camera, light: Floats, zoom: float) -> Floats:
    """The stored pixels, in [0, 1]."""
    noise = blur(rng.standard_normal(light.shape, np.float32), camera.grain) * (3 * camera.grain * zoom)
    lines = (len(light), 1) if rng.random() < 0.6 else (1, light.shape[1])
    noise += camera.streaks * rng.standard_normal(lines, np.float32)
    noisy = light + camera.noise * noise * np.sqrt(camera.exposure * (light + 0.2 * camera.exposure))
    if camera.hiss:
        noisy += camera.hiss * camera.exposure * noise
    if camera.black:
        noisy = (noisy - camera.black * camera.exposure) / (1 - camera.black / 2)
    if camera.levels:
        step = camera.exposure / camera.levels
        noisy = np.round(noisy / step) * step
    stored = np.clip(noisy, 0, 1) * camera.white
    if zoom <= 1 and not camera.jpeg_quality:
        return np.asarray(stored, np.float32)  # a crop is averaged from many pixels, and finer than 8 bits
    fine = cv2.resize(stored, None, fx=camera.oversampling, fy=camera.oversampling)
    pixels = np.round(fine * 255).astype(np.uint8)
    if camera.jpeg_quality:
        _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, camera.jpeg_quality])
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    coarse = cv2.resize(pixels / np.float32(255), light.shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(coarse, np.float32)


def _dirt(rng: Generator, shape: tuple[int, ...], zoom: float) -> Floats:
    """Log brightness of specks and fibres on the skin or the glass, and of the lamps' reflections."""
    specks = np.zeros(shape, np.float32)
    if rng.random() < 0.45:
        return specks
    size = np.array(shape[::-1])
    count = int(log_uniform(rng, 1, 60))
    starts = rng.uniform(0, size, (count, 2))
    ends = starts + zoom * log_uniform(rng, 0.3, 3) * rng.standard_normal((count, 2))
    shades = -rng.exponential(log_uniform(rng, 0.02, 0.12), count)
    for start, end, shade in zip(starts.astype(int).tolist(), ends.astype(int).tolist(), shades, strict=True):
        cv2.line(specks, start, end, float(shade), max(round(zoom), 1))
    for centre in rng.uniform(0, size, (rng.integers(3), 2)).astype(int).tolist():
        cv2.circle(specks, centre, round(zoom * rng.uniform(1, 3.5)), rng.normal(0.08, 0.2), cv2.FILLED)
    return blur(specks, zoom * rng.uniform(0.5, 1.2))
