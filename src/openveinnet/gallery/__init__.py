"""Enrolled fingers, stored encrypted, and the decisions that rest on them."""

from openveinnet.gallery.audit.access import Access, Role
from openveinnet.gallery.audit.events import Event
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import ConflictError, GalleryError, LockedOutError, NotEnrolledError
from openveinnet.gallery.gallery import Gallery
from openveinnet.gallery.preview import Preview
from openveinnet.gallery.results import (
    Attempt,
    Calibration,
    Candidate,
    Enrolment,
    Finger,
    Identification,
    Person,
    Verification,
)

__all__ = [
    "Access",
    "Attempt",
    "AttemptPolicy",
    "Calibration",
    "Candidate",
    "ConflictError",
    "Enrolment",
    "Event",
    "Finger",
    "Gallery",
    "GalleryError",
    "Identification",
    "LockedOutError",
    "NotEnrolledError",
    "Person",
    "Preview",
    "Role",
    "Verification",
]
