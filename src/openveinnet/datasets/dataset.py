"""A dataset is a list of labelled captures in natural order."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

_DIGESTED_FILES = 8
_DIGESTED_BYTES = 2**20


@dataclass(frozen=True)
class Capture:
    """One image file. `finger` is unique within its dataset; `part` is set for prepared folders only."""

    path: Path
    person: str
    finger: str
    session: str | None = None
    part: Literal["train", "test"] | None = None


@dataclass(frozen=True)
class Dataset:
    """Captures sorted by person, finger, session and path, so that those of one finger are adjacent."""

    name: str
    layout: str
    captures: tuple[Capture, ...] = field(repr=False)
    left_out: tuple[Path, ...] = field(default=(), repr=False)
    """Pictures in the dataset's folder that do not fit its layout, or whose format is not read."""
    fakes: tuple[Capture, ...] = field(default=(), repr=False)
    """Presentation attacks, each labelled with the finger that it imitates. They are not among `captures`."""
    columns: Mapping[str, Mapping[Path, str]] = field(default_factory=dict, repr=False, compare=False)
    """What else is known of the captures, such as `sex` or `role`: by column, and then by path."""
    folder: Path | None = field(default=None, repr=False, compare=False)
    """Where the paths in its manifest or in a list of pairs start."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "captures", tuple(sorted(self.captures, key=_order)))
        fingers = set(self.fingers)
        fakes = sorted((fake for fake in self.fakes if fake.finger in fingers), key=_order)
        object.__setattr__(self, "fakes", tuple(fakes))

    @property
    def people(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(capture.person for capture in self.captures))

    @property
    def fingers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(capture.finger for capture in self.captures))

    @property
    def fingers_as_people(self) -> bool:
        """Whether nothing says whose the fingers are, so that each counts as a person."""
        return all(capture.person == capture.finger for capture in self.captures)

    def names(self) -> list[str]:
        """Each capture's path below the deepest folder that holds them all."""
        paths = [capture.path.parts for capture in self.captures]
        shared = len(os.path.commonprefix([parts[:-1] for parts in paths]))  # noqa: RUF071
        return ["/".join(parts[shared:]) for parts in paths]

    def content_digest(self) -> str:
        """Tells datasets apart, wherever they lie, by all labels, file names and contents."""
        digest = hashlib.sha256(self.digest().encode())
        for capture in self.captures:
            with suppress(OSError), capture.path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
            digest.update(b"/")
        return digest.hexdigest()[:16]

    def digest(self) -> str:
        """A digest of only a few files' contents. Some stored evaluations know their dataset by no other."""
        labels = [(capture.person, capture.finger, capture.path.name) for capture in self.captures]
        digest = hashlib.sha256(ascii(labels).encode())
        for capture in self.captures[:: len(labels) // _DIGESTED_FILES + 1]:
            with suppress(OSError), capture.path.open("rb") as file:
                digest.update(file.read(_DIGESTED_BYTES))
        return digest.hexdigest()[:16]

    def subset(self, captures: Iterable[Capture]) -> "Dataset":
        """The same dataset with only these captures, and the fakes of their fingers."""
        return replace(self, captures=tuple(captures))


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2` before `10` and ignores letter case, yet keeps `01` and `1` apart."""
    pieces = re.split(r"([0-9]{1,100})", text.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], text


def _order(capture: Capture) -> list[tuple[list[str | int], str]]:
    labels = capture.person, capture.finger, capture.session or "", capture.path.as_posix()
    return [natural(label) for label in labels]
