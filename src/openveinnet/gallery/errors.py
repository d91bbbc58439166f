"""Kinds of `InputError` that a gallery's caller may want to tell apart."""

from openveinnet.support.errors import InputError


class GalleryError(InputError):
    """The gallery cannot be reached, written or trusted. The request itself may be sound."""

    code = "gallery_unusable"


class TooLateError(GalleryError):
    """The deadline passed first. Nobody is let in, and the log shows no entry."""

    code = "late"


class ReadOnlyError(GalleryError):
    """The gallery can be read, but not written."""


class NotEnrolledError(InputError):
    """The gallery has no such person or finger."""

    code = "not_enrolled"


class ConflictError(InputError):
    """The change contradicts itself or what is enrolled, and was not made."""

    def __init__(
        self, *args: object, code: str = "conflict", captures: tuple[int, ...] = (), label: str | None = None
    ) -> None:
        super().__init__(*args)
        self.code = code
        self.captures = captures
        """The places, from 0, of the captures that are at odds with the rest, where that can be told."""
        self.label = label
        """Under which the person has this finger already, if that is the conflict."""


class LockedOutError(InputError):
    """Too many attempts have failed. The next may be made in `seconds`."""

    code = "locked_out"

    def __init__(self, seconds: int) -> None:
        super().__init__(seconds)
        self.seconds = seconds

    def __str__(self) -> str:
        return f"too many failures; try again in {self.seconds} s"


def doubt(text: str) -> ConflictError:
    """For what looks like a slip in typing, and is accepted with `force`."""
    return ConflictError(f"{text} (if it is meant, force it)", code="doubtful")
