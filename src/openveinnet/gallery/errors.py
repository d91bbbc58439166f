"""Kinds of `InputError` that a gallery's caller may want to tell apart."""

from openveinnet.errors import InputError


class GalleryError(InputError):
    """The gallery cannot be reached, written or trusted. The request itself may be sound."""


class NotEnrolledError(InputError):
    """The gallery has no such person or finger."""


class ConflictError(InputError):
    """The change contradicts itself or what is enrolled, and was not made."""
