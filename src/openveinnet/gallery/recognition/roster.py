"""What a decision needs to know of a gallery, at one revision: people, references, rules and thresholds."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.recognition.embeddings import Embeddings
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.sensor import cohort
from openveinnet.gallery.storage.records import Reference, Revision
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import ModelMatcher
from openveinnet.matchers.thresholds import Thresholds

AROUND = 64
"""A cohort comes from so many captures on either side."""


class StaleError(Exception):
    """The gallery has changed under a decision, which must be made again."""


@dataclass(frozen=True)
class Member:
    """A person, with all that decides about them."""

    id: int
    name: str
    rules: Rules | None = field(default_factory=Rules)
    """Their own together with their group's. None if they are damaged."""
    references: tuple[Reference, ...] = ()
    damage: str | None = None
    """What is wrong with their stored templates. It stops every decision about them."""
    card: str | None = None


@dataclass(frozen=True, eq=False)
class Roster(ABC):
    revision: Revision
    matcher: ModelMatcher

    @property
    def settings(self) -> Settings:
        return self.revision.settings

    @cached_property
    def thresholds(self) -> Thresholds:
        thresholds = self.settings.calibration or self.matcher.thresholds()
        if thresholds is None:
            raise GalleryError("the gallery's model has no threshold; set one with `calibrate`")
        return thresholds

    @abstractmethod
    def member(self, name: str) -> Member | None: ...

    @abstractmethod
    def holder(self, card: str) -> Member | None: ...

    @abstractmethod
    def nearest(self, template: Bytes, count: int | None) -> tuple[list[int], int]:
        """The ids of the references with the nearest embeddings, nearest first, and the number of all.

        Without a `count`, it gives as many as it can score in a door's time.
        """

    @abstractmethod
    def references(self, ids: Sequence[int]) -> list[Reference]: ...

    @abstractmethod
    def cohort(self, near: int | None, finger: tuple[int, str] | None) -> list[Reference]:
        """A capture of each of the other fingers that were enrolled nearest to capture `near`, or last.

        These were taken through the same dirt.
        """


def cohort_among(
    owners: Iterable[tuple[int, int, str]], near: int, finger: tuple[int, str] | None
) -> list[int]:
    """The ids of a cohort, from the id, person and label of the captures around `near`."""
    nearest: dict[tuple[int, str], int] = {}
    for number, person_id, label in sorted(owners, key=lambda row: (abs(row[0] - near), row[0])):
        if (person_id, label) != finger:
            nearest.setdefault((person_id, label), number)
        if len(nearest) == cohort.SIZE:
            break
    return list(nearest.values())


@dataclass(frozen=True, eq=False)
class HeldRoster(Roster):
    """All in memory, and never changed. It needs no database."""

    members: Mapping[int, Member]
    """By id."""

    def member(self, name: str) -> Member | None:
        return self._by_name.get(name)

    def holder(self, card: str) -> Member | None:
        return self._by_card.get(card)

    def nearest(self, template: Bytes, count: int | None) -> tuple[list[int], int]:
        return self._embeddings.nearest(template, count or len(self._ids)), len(self._ids)

    def references(self, ids: Sequence[int]) -> list[Reference]:
        return [self._by_id[number] for number in ids]

    def cohort(self, near: int | None, finger: tuple[int, str] | None) -> list[Reference]:
        if (near, finger) not in self._cohorts:
            self._cohorts[near, finger] = self._cohort(near, finger)
        return self._cohorts[near, finger]

    def _cohort(self, near: int | None, finger: tuple[int, str] | None) -> list[Reference]:
        place = len(self._ids) if near is None else bisect_right(self._ids, near)
        around = self.references(self._ids[max(place - AROUND, 0) : place + AROUND])
        owners = ((r.id, r.person_id, r.finger) for r in around)
        return self.references(
            cohort_among(owners, around[-1].id if around and near is None else near or 0, finger)
        )

    @cached_property
    def _cohorts(self) -> dict[object, list[Reference]]:
        return {}

    @cached_property
    def _by_name(self) -> dict[str, Member]:
        return {member.name: member for member in self.members.values()}

    @cached_property
    def _by_card(self) -> dict[str, Member]:
        return {member.card: member for member in self.members.values() if member.card}

    @cached_property
    def _by_id(self) -> dict[int, Reference]:
        return {
            reference.id: reference for member in self.members.values() for reference in member.references
        }

    @cached_property
    def _ids(self) -> list[int]:
        return sorted(self._by_id)

    @cached_property
    def _embeddings(self) -> Embeddings:
        """A search cannot tell whom it would have found among damaged records, so it fails."""
        for member in self.members.values():
            if member.damage:
                raise GalleryError(member.damage)
        embeddings = Embeddings(self.matcher)
        embeddings.append(list(self._by_id.values()))
        return embeddings
