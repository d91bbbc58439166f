"""Filters that bring out the veins of a crop 64 pixels high. Each takes and gives grey values in [0, 1]."""

import cv2
import numpy as np

from openveinnet.compute.arrays import Floats

_CLIP_LIMIT, _TILES = 2.56, (8, 4)  # no grey level gets more than 1% of a tile's pixels
_SIGMA, _WAVELENGTH = 4.0, 12.0  # in pixels; a vein is about half a wave wide


def clahe(pixels: Floats) -> Floats:
    """Contrast-limited adaptive histogram equalisation (Zuiderveld, 1994)."""
    levels = np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(cv2.createCLAHE(_CLIP_LIMIT, _TILES).apply(levels) / 255, np.float32)


def gabor(pixels: Floats) -> Floats:
    """A circular Gabor filter (Zhang and Yang, 2009), which keeps lines of a vein's width in any direction.

    Even shading becomes mid-grey, and a wave of the filter's own length keeps its height.
    """
    rows, columns = np.indices((8 * int(_SIGMA) + 1,) * 2) - 4 * int(_SIGMA)
    radii = np.hypot(rows, columns)
    envelope = np.exp(-0.5 * (radii / _SIGMA) ** 2)
    rings = np.cos(2 * np.pi * radii / _WAVELENGTH)
    kernel = envelope * (rings - np.average(rings, weights=envelope))
    kernel /= np.sum(kernel * np.cos(2 * np.pi * columns / _WAVELENGTH))
    return np.asarray(cv2.filter2D(pixels, -1, kernel.astype(np.float32), delta=0.5), np.float32)


FILTERS = {"clahe": clahe, "gabor": gabor}
