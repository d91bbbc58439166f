"""Crop version 1. It is frozen: stored templates and thresholds depend on every number in this package."""

from openveinnet.capture.crop import Cropper
from openveinnet.capture.v1.crop import crop_finger, trace_edges
from openveinnet.capture.v1.detection import detect_geometry
from openveinnet.capture.v1.quality import check_quality, doubt

__all__ = ["CROPPER", "check_quality", "crop_finger", "detect_geometry"]

CROPPER = Cropper(detect_geometry, trace_edges, crop_finger, check_quality, doubt)
