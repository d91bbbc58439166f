"""What the gallery would make of a capture, for the person who is taking it."""

import base64
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.capture import ImageSource, Kind, Pose, cropper
from openveinnet.compute.arrays import Floats
from openveinnet.gallery.recognition.roster import Roster
from openveinnet.gallery.samples import read_sample, sensor_geometry
from openveinnet.gallery.sensor.cleaning import Reading
from openveinnet.gallery.sensor.sighting import Sighting
from openveinnet.gallery.sensor.signature import own_template
from openveinnet.support.errors import CaptureRefusedError

_SIZE = (128, 320)
_LEAST_RANGE = 0.1  # a blank crop must not be stretched into a pattern


@dataclass(frozen=True)
class Preview:
    crop: str | None
    refusal: str | None
    code: str | None = None
    quality: float | None = None


def preview_of(
    roster: Roster, earlier: list[Sighting], image: ImageSource, kind: Kind | None, pose: Pose | None
) -> Preview:
    settings, matcher, sample, crop = roster.settings, roster.matcher, read_sample(image), None
    try:
        geometry = sensor_geometry(matcher, settings, [sample.image], kind, pose)
        # The picture is of the raw capture, dirt and all. The judgement is of the cleaned one.
        with suppress(CaptureRefusedError):
            crop = _data_url(cropper(matcher.crop_version).crop(sample.image, geometry, _SIZE).pixels)
        template = own_template(matcher, settings, geometry, Reading(sample, geometry, earlier).sample)
    except CaptureRefusedError as refusal:
        return Preview(crop, str(refusal.__cause__ or refusal), refusal.code)
    return Preview(crop, None, None, matcher.capture_quality(template))


def _data_url(pixels: Floats) -> str:
    stretched = 255 * (pixels - pixels.min()) / max(float(np.ptp(pixels)), _LEAST_RANGE)
    png = cv2.imencode(".png", stretched.astype(np.uint8))[1].tobytes()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
