"""Refuse a capture that shows too little usable finger, and say what to do about it.

The limits lie well outside what real captures reach; docs/captures.md has the margins.
"""

import cv2
import numpy as np

from openveinnet.capture.crop import Crop
from openveinnet.capture.geometry import Geometry
from openveinnet.capture.refusals import refusal
from openveinnet.compute.arrays import Bools, Floats, median

_SIZE = (64, 160)
_DARKEST = 11 / 255
_GLARING = 0.6  # some sensors clip well below white
_LEAST_USABLE = 0.4
_VEIN_SIGMA = 1.4
_LEAST_DETAIL = 2e-4
_SHARPNESS = (0.19, 1.25)
"""Detail as fine as a vein over detail twice as coarse. Blur gives less, and noise more."""


def check_quality(crop: Crop) -> None:
    """Raises `CaptureRefusedError` for a crop that is dark, saturated, blurred, blank or mere noise."""
    pixels, usable = (
        np.asarray(cv2.resize(part, _SIZE[::-1], interpolation=cv2.INTER_AREA), np.float32)
        for part in (crop.pixels, crop.usable.astype(np.float32))
    )
    brightness = np.median(pixels[::2, ::2])
    if brightness < _DARKEST:
        raise refusal("too_dark")
    if usable.mean() < _LEAST_USABLE:
        raise refusal("saturated" if brightness > _GLARING else "no_finger")
    detail, coarse = details(pixels, usable > 0.5)
    if min(detail, coarse / 2) < _LEAST_DETAIL or detail > _SHARPNESS[1] * coarse:
        raise refusal("no_finger")
    if detail < _SHARPNESS[0] * coarse:
        raise refusal("blurred")


def doubt(crop: Crop, geometry: Geometry) -> float:
    return 20 if geometry.kind == "frame" else 1


def details(pixels: Floats, usable: Bools) -> tuple[float, float]:
    """Typical log contrast at a vein's scale and at twice that, away from the finger's bright edges."""
    inside = cv2.erode(usable.astype(np.uint8), np.ones((9, 9), np.uint8), borderValue=[0]) > 0
    inside[:12] = inside[-12:] = False
    if not inside.any():
        return 0.0, 0.0
    logarithm = np.log(pixels + 0.02)

    def contrast(sigma: float) -> float:
        band = _blur(logarithm, sigma)
        for _ in range(2):  # twice, as once leaves the curvature of the shading
            band = band - _blur(band, 1.5 * sigma)
        return float(median(np.abs(band[inside])))

    return contrast(_VEIN_SIGMA), contrast(2 * _VEIN_SIGMA)


def _blur(image: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)
