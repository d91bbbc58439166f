"""From an image file to a crop: read it, find the finger, straighten it, judge it."""

from openveinnet.capture.crop import CROP_VERSION, Crop, crop_finger
from openveinnet.capture.geometry import Geometry, Kind, Pose, detect_geometry
from openveinnet.capture.quality import check_quality
from openveinnet.capture.reading import IMAGE_SUFFIXES, ImageSource, read_capture

__all__ = [
    "CROP_VERSION",
    "IMAGE_SUFFIXES",
    "Crop",
    "Geometry",
    "ImageSource",
    "Kind",
    "Pose",
    "check_quality",
    "crop_finger",
    "detect_geometry",
    "read_capture",
]
