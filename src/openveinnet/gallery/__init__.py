"""Enrolled fingers, stored encrypted, and the decisions that rest on them."""

from openveinnet.gallery.errors import ConflictError, GalleryError, NotEnrolledError
from openveinnet.gallery.gallery import Gallery
from openveinnet.gallery.results import (
    Calibration,
    Candidate,
    Enrolment,
    Finger,
    Identification,
    Person,
    Verification,
)

__all__ = [
    "Calibration",
    "Candidate",
    "ConflictError",
    "Enrolment",
    "Finger",
    "Gallery",
    "GalleryError",
    "Identification",
    "NotEnrolledError",
    "Person",
    "Verification",
]
