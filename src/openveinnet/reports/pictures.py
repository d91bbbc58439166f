"""Captures as people can judge them."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from openveinnet.arrays import Bools, Bytes, Floats
from openveinnet.capture import Pose, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.errors import InputError

_THUMBNAIL = (360, 240)


def stretched(image: Floats) -> Bytes:
    """Grey levels spread from black to white, as raw captures are dim and flat."""
    low, high = np.percentile(image, [0.5, 99.5])
    if high <= low:
        low, high = 0, 1
    return np.asarray(np.rint(((image - low) / (high - low)).clip(0, 1) * 255), np.uint8)


def evened(crop: Floats, usable: Bools | None = None) -> Bytes:
    """A crop without most of its shading, which otherwise hides the veins."""
    logarithm = np.log(crop + 0.02)
    detail = logarithm - 0.95 * cv2.GaussianBlur(logarithm, (0, 0), len(crop) / 14)
    values = detail[usable] if usable is not None and usable.any() else detail
    centre = np.median(values)
    spread = max(float(np.percentile(np.abs(values - centre), 80)), 1e-3)
    return np.asarray(np.rint(127.5 * (1 + np.tanh((detail - centre) / (2 * spread) + 0.2))), np.uint8)


def thumbnail(path: Path, pose: Pose) -> bytes | None:
    """A small JPEG with the finger lying, or None if the file cannot be read any more."""
    try:
        picture = Image.fromarray(stretched(lay_down(read_capture(path), pose)))
    except InputError:
        return None
    picture.thumbnail(_THUMBNAIL)
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
