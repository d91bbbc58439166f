"""Enrolled fingers, stored encrypted, and the decisions that rest on them."""

from openveinnet.gallery.administration.editing import Removal
from openveinnet.gallery.administration.maintenance import storable
from openveinnet.gallery.audit.access import Access, Role
from openveinnet.gallery.audit.attendance import Presence
from openveinnet.gallery.audit.door_health import SILENT_SECONDS, DoorStatus
from openveinnet.gallery.audit.events import Event
from openveinnet.gallery.audit.lockout import Lock
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.audit.sheets import attendance_sheet
from openveinnet.gallery.bulk import BulkEnrolment, enroll_dataset
from openveinnet.gallery.errors import (
    ConflictError,
    GalleryError,
    LockedOutError,
    NotEnrolledError,
    TooLateError,
)
from openveinnet.gallery.gallery import Gallery
from openveinnet.gallery.profiles import Group, Profile
from openveinnet.gallery.recognition.preview import Preview
from openveinnet.gallery.recognition.probe import Probe
from openveinnet.gallery.results import (
    Attempt,
    Calibration,
    Candidate,
    Enrolment,
    Finger,
    Gain,
    Identification,
    Loss,
    Person,
    Restoration,
    Verification,
)
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.sensor.fitness import Finding
from openveinnet.gallery.sensor.health import DirtyReader
from openveinnet.gallery.storage.settings import DoorMark

__all__ = [
    "SILENT_SECONDS",
    "Access",
    "Attempt",
    "AttemptPolicy",
    "BulkEnrolment",
    "Calibration",
    "Candidate",
    "ConflictError",
    "DirtyReader",
    "DoorMark",
    "DoorStatus",
    "Enrolment",
    "Event",
    "Finding",
    "Finger",
    "Gain",
    "Gallery",
    "GalleryError",
    "Group",
    "Identification",
    "Lock",
    "LockedOutError",
    "Loss",
    "NotEnrolledError",
    "Person",
    "Presence",
    "Preview",
    "Probe",
    "Profile",
    "Removal",
    "Restoration",
    "Role",
    "Rules",
    "TooLateError",
    "Verification",
    "attendance_sheet",
    "enroll_dataset",
    "storable",
]
