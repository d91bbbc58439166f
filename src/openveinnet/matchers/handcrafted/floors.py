"""Two matchers that neither learn nor look for veins. A method has shown nothing until it beats them."""

import cv2
import numpy as np

from openveinnet.capture import Geometry, cropper
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.matchers.base import Matcher
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring.cosine import cosines

_SIZE = (64, 160)


def _pixels(matcher: Matcher, image: Floats, geometry: Geometry) -> Floats:
    return cropper(matcher.crop_version).usable_crop(image, geometry, _SIZE).pixels


class Brightness(Matcher):
    """A template is the mean and the deviation of the crop, and a score their distance, negated."""

    name = "brightness"

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        pixels = _pixels(self, image, geometry)
        return np.array([pixels.mean(), pixels.std()], np.float32).view(np.uint8)

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        gaps = probes.view(np.float32)[:, None] - references.view(np.float32)
        return np.asarray(-np.hypot(gaps[..., 0], gaps[..., 1]), np.float32)


class Pixels(Matcher):
    """The cosine of two crops at half size, with their contrast normalised as `compact` does it."""

    name = "pixels"

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        logarithm = np.log(_pixels(self, image, geometry) + 0.02)
        detail = logarithm - cv2.GaussianBlur(logarithm, (0, 0), 4)
        even = detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 8) + 0.01**2)
        halved = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return quantise(np.asarray(halved, np.float32).ravel())

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return cosines(probes, references)
