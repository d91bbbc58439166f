"""Crop version 2: a learned finder gives the outline and the pose, and the finger's own width the scale."""

from openveinnet.capture.crop import Cropper
from openveinnet.capture.v2.crop import crop_finger, trace_edges
from openveinnet.capture.v2.detection import detect_geometry
from openveinnet.capture.v2.quality import check_quality, doubt

__all__ = ["CROPPER"]

CROPPER = Cropper(detect_geometry, trace_edges, crop_finger, check_quality, doubt)
