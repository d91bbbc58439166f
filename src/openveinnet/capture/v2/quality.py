"""Refuse a crop that shows too little usable finger. docs/captures.md has the margins of real captures."""

import cv2
import numpy as np

from openveinnet.capture.crop import Crop
from openveinnet.capture.refusals import refusal
from openveinnet.capture.v1.quality import details

SIZE = (64, 160)

_DARKEST = 5 / 255
_GLARING = 0.6  # some sensors clip well below white
_LEAST_USABLE = 0.18
_LEAST_DETAIL = 2e-4
_SHARPNESS = (0.17, 1.5)
"""Detail as fine as a vein over detail twice as coarse. Blur gives less, and noise more."""


def check_quality(crop: Crop) -> None:
    """Raises `CaptureRefusedError` for a crop that is dark, saturated, blurred, blank or mere noise."""
    pixels, usable = (
        np.asarray(cv2.resize(part, SIZE[::-1], interpolation=cv2.INTER_AREA), np.float32)
        for part in (crop.pixels, crop.usable.astype(np.float32))
    )
    brightness = np.quantile(pixels[::2, ::2], 0.7)
    if brightness < _DARKEST:
        raise refusal("too_dark")
    if usable.mean() < _LEAST_USABLE:
        raise refusal("saturated" if brightness > _GLARING else "no_finger")
    detail, coarse = details(pixels, usable > 0.5)
    if min(detail, coarse / 2) < _LEAST_DETAIL or detail > _SHARPNESS[1] * coarse:
        raise refusal("no_finger")
    if detail < _SHARPNESS[0] * coarse:
        raise refusal("blurred")
