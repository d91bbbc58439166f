"""Captures as people can judge them."""

import io
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from openveinnet.capture import Geometry, cropper, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.support.errors import CaptureRefusedError, InputError

_THUMBNAIL = (360, 240)
_CROP = (96, 240)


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


def thumbnails(path: Path, geometry: Geometry, crop_version: int) -> list[bytes]:
    """Small JPEGs of a capture, lying, and of its crop; fewer if the file is not what it was."""
    pictures = []
    with suppress(InputError, CaptureRefusedError):
        image = read_capture(path)
        pictures.append(_jpeg(stretched(lay_down(image, geometry.pose))))
        crop = cropper(crop_version).crop(image, geometry, _CROP)
        pictures.append(_jpeg(np.where(crop.usable, evened(crop.pixels, crop.usable), 0)))
    return pictures


def _jpeg(pixels: Bytes) -> bytes:
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
