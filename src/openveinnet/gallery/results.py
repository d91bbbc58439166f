"""What a gallery answers. Scores are the matcher's own: higher is more alike, and none is a probability."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Enrolment:
    name: str
    finger: str
    added: int
    """Captures that were new. One that the finger already has is not stored again."""
    captures: int
    """All that the finger has now."""
    qualities: tuple[float | None, ...] = ()
    """Of the captures that were given."""


@dataclass(frozen=True)
class Verification:
    """True only for a match, so that `if gallery.verify(...):` cannot open a door by mistake."""

    match: bool
    name: str
    finger: str
    """The person's finger that scored best."""
    score: float
    threshold: float
    references: int
    extrapolated: bool
    """Whether the threshold is for a rate below any that was measured."""
    reason: str | None = None
    """Why the person's rules deny a finger that did match."""
    quality: float | None = None
    """The capture's: higher is less likely to cause an error. None if the model cannot tell."""
    cleaned: bool = False
    """Whether the sensor's pattern was taken out of the capture."""

    def __bool__(self) -> bool:
        return self.match

    def denied(self, reason: str) -> Self:
        return replace(self, match=False, reason=reason)


@dataclass(frozen=True)
class Candidate:
    """A person's best score in a search. It is no match unless it reaches the threshold."""

    name: str
    finger: str
    score: float


@dataclass(frozen=True)
class Identification:
    """True only if someone was recognised. An empty gallery has no threshold and no candidates."""

    name: str | None
    finger: str | None
    threshold: float | None
    candidates: tuple[Candidate, ...]
    references: int
    extrapolated: bool
    reason: str | None = None
    """Why the rules deny the first candidate, who was recognised."""
    quality: float | None = None
    cleaned: bool = False

    def __bool__(self) -> bool:
        return self.name is not None

    def denied(self, reason: str) -> Self:
        return replace(self, name=None, finger=None, reason=reason)


@dataclass(frozen=True)
class Attempt:
    """A logged decision. True only if someone is let in."""

    outcome: str
    """As in the log: `match`, `denied`, `no match` for a claim, or `unknown` for a search."""
    name: str | None
    """Who is let in."""
    decision: Verification | Identification | None
    """With its scores, which are not for a reader's eyes. None for a claim to a name that is not enrolled."""
    reason: str | None = None
    """Of a denial."""
    quality: float | None = None
    """The capture's, as in a `Verification`."""
    card: str | None = None
    """The card number of the person who is let in, if they have one."""

    def __bool__(self) -> bool:
        return self.name is not None


@dataclass(frozen=True)
class Finger:
    label: str
    captures: int
    images: int
    """How many of the captures were kept as images."""


@dataclass(frozen=True)
class Person:
    name: str
    fingers: tuple[Finger, ...]


@dataclass(frozen=True)
class Loss:
    """What a restore or a migration takes from one person."""

    name: str
    captures: int
    removed: bool
    """Whether none of their fingers is left."""


@dataclass(frozen=True)
class Gain:
    """How a restore lets one person in where the gallery that it replaces does not."""

    name: str
    returns: bool
    """Whether they have no finger enrolled now."""
    fingers: tuple[str, ...]
    """The labels of those that get captures back."""
    loosened: tuple[str, ...]
    """The fields of their `Rules` that allow more, by their group too, and `card` if they get another."""


class Restoration(list[Loss]):
    """What people lose by a restore, with what they gain in `gains`."""

    gains: tuple[Gain, ...] = ()
    lost_keys: tuple[str, ...] = ()
    """Holders of access keys that cannot be kept, as the replaced gallery's key is not at hand."""
    restored_keys: tuple[str, ...] = ()
    """Holders of access keys that come from the backup. Any of these may have been revoked since."""


@dataclass(frozen=True)
class Calibration:
    """The 95% intervals come from resampling people. One is None if no resample differs from the rest."""

    fmr: float
    threshold: float
    fmr_interval: tuple[float, float] | None
    """Where the true FMR at this threshold lies."""
    fnmr: float
    """On the same captures, refused ones included."""
    fnmr_interval: tuple[float, float] | None
    measured_fmr: float
    """Thresholds for smaller rates, as searches need them, are extrapolated."""
    people: int
    fingers: int
    failed_to_acquire: int
    genuine: int
    impostor: int
