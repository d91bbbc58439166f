"""Refuse a crop that shows too little usable finger. docs/captures.md has the margins of real captures."""

import cv2
import numpy as np

from openveinnet.capture.crop import Crop
from openveinnet.capture.geometry import Geometry
from openveinnet.capture.refusals import refusal
from openveinnet.capture.v1.quality import details
from openveinnet.compute.arrays import Floats, median

SIZE = (64, 160)

_DARKEST = 5 / 255
_GLARING = 0.6  # some sensors clip well below white
_LEAST_USABLE = 0.18
_LEAST_DETAIL = 2e-4
_SHARPNESS = (0.17, 1.5)
"""Detail as fine as a vein over detail twice as coarse. Blur gives less, and noise more."""
_MOST_UNEVEN = 2.2
"""The detail's root mean square over its median size. Noise has 1.5, and veins a little more."""
_FRAME_DOUBT, _EDGE_DOUBT = 8, 20


def check_quality(crop: Crop) -> None:
    """Raises `CaptureRefusedError` for a crop that is dark, saturated, blurred, blank or mere noise."""
    pixels, usable = _resized(crop)
    levels = np.sort(pixels[::2, ::2], axis=None)
    brightness = levels[round(0.7 * len(levels))]
    if brightness < _DARKEST:
        raise refusal("too_dark")
    if usable.mean() < _LEAST_USABLE:
        raise refusal("saturated" if brightness > _GLARING else "no_finger")
    detail, coarse = details(pixels, usable > 0.5)
    if detail > _SHARPNESS[1] * coarse:  # banding can be louder than a faint finger's veins
        detail, coarse = details(_without_bands(pixels), usable > 0.5)
    if min(detail, coarse / 2) < _LEAST_DETAIL or detail > _SHARPNESS[1] * coarse:
        raise refusal("no_finger")
    if detail < _SHARPNESS[0] * coarse:
        raise refusal("blurred")


def doubt(crop: Crop, geometry: Geometry) -> float:
    """A photograph has its detail in a few edges, which a model that bears dirt may take for scratches."""
    pixels, usable = _resized(crop)
    band = cv2.GaussianBlur(np.log(pixels + 0.02), (0, 0), 1)
    for _ in range(2):
        band = band - cv2.GaussianBlur(band, (0, 0), 1.5)
    sizes = np.abs(band[8:-8, 8:-8][usable[8:-8, 8:-8] > 0.5])
    if not sizes.size or np.sqrt(np.mean(sizes**2)) > _MOST_UNEVEN * median(sizes):
        return _EDGE_DOUBT
    return _FRAME_DOUBT if geometry.kind == "frame" else 1


def _without_bands(pixels: Floats) -> Floats:
    for axis in 0, 1:
        profile = pixels.mean(axis=axis, keepdims=True) + 1e-3
        pixels = pixels * cv2.GaussianBlur(profile, (0, 0), 4) / profile
    return pixels


def _resized(crop: Crop) -> list[Floats]:
    return [
        np.asarray(cv2.resize(part, SIZE[::-1], interpolation=cv2.INTER_AREA), np.float32)
        for part in (crop.pixels, crop.usable.astype(np.float32))
    ]
