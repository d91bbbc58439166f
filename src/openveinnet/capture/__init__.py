"""From an image file to a crop: read it, find the finger, straighten it, judge it.

The functions here give `DEFAULT_CROP` unless told otherwise. A matcher knows its own crop.
"""

from openveinnet.capture.crop import Crop, Cropper
from openveinnet.capture.geometry import Geometry, Kind, Pose
from openveinnet.capture.reading import IMAGE_SUFFIXES, ImageSource, read_capture
from openveinnet.capture.versions import CROPPERS, DEFAULT_CROP, crop_finger, cropper, detect_geometry

__all__ = [
    "CROPPERS",
    "DEFAULT_CROP",
    "IMAGE_SUFFIXES",
    "Crop",
    "Cropper",
    "Geometry",
    "ImageSource",
    "Kind",
    "Pose",
    "crop_finger",
    "cropper",
    "detect_geometry",
    "read_capture",
]
