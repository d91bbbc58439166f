"""What the gallery would make of a capture, for the person who is taking it."""

import base64
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.arrays import Floats
from openveinnet.capture import ImageSource, Kind, Pose
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery.samples import read_sample, sensor_geometry
from openveinnet.gallery.storage.store import Store

_SIZE = (128, 320)
_LEAST_RANGE = 0.1  # a blank crop must not be stretched into a pattern


@dataclass(frozen=True)
class Preview:
    crop: str | None
    refusal: str | None


def preview_of(store: Store, image: ImageSource, kind: Kind | None, pose: Pose | None) -> Preview:
    with store.records() as records:
        settings, matcher = records.settings, store.matcher(records)
    capture = read_sample(image).image
    try:
        geometry = sensor_geometry(matcher, settings, [capture], kind, pose)
    except CaptureRefusedError as error:
        return Preview(None, str(error))
    crop = refusal = None
    try:
        matcher.extract(capture, geometry)
    except CaptureRefusedError as error:
        refusal = str(error)
    with suppress(CaptureRefusedError):
        crop = _data_url(matcher.finger_cropper().crop(capture, geometry, _SIZE).pixels)
    return Preview(crop, refusal)


def _data_url(pixels: Floats) -> str:
    stretched = 255 * (pixels - pixels.min()) / max(float(np.ptp(pixels)), _LEAST_RANGE)
    png = cv2.imencode(".png", stretched.astype(np.uint8))[1].tobytes()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
