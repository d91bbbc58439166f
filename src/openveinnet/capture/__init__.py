"""From an image file to a crop: read it, find the finger, straighten it, judge it.

The functions here give version 1 unless told otherwise. Code that serves any matcher asks it for its own.
"""

from openveinnet.capture.crop import Crop, Cropper
from openveinnet.capture.geometry import Geometry, Kind, Pose
from openveinnet.capture.reading import IMAGE_SUFFIXES, ImageSource, read_capture
from openveinnet.capture.v1 import check_quality
from openveinnet.capture.versions import CROPPERS, crop_finger, cropper, detect_geometry

__all__ = [
    "CROPPERS",
    "IMAGE_SUFFIXES",
    "Crop",
    "Cropper",
    "Geometry",
    "ImageSource",
    "Kind",
    "Pose",
    "check_quality",
    "crop_finger",
    "cropper",
    "detect_geometry",
    "read_capture",
]
