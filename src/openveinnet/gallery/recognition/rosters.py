"""Keep a roster in step with a gallery's database, by following its list of changes."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock

from sqlalchemy import ColumnElement, bindparam, func, select, union_all

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.audit import permits
from openveinnet.gallery.recognition.embeddings import Embeddings
from openveinnet.gallery.recognition.roster import (
    AROUND,
    HeldRoster,
    Member,
    Roster,
    StaleError,
    cohort_among,
)
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage.records import Records, Reference, Revision
from openveinnet.gallery.storage.schema import captures, people
from openveinnet.gallery.storage.store import Store

HELD = 8000
"""So many references stay in memory, and are searched in full. Of more, only the embeddings stay."""
SHORTLIST = 300
"""What a search of a larger gallery reads and scores, in about a quarter of 100 ms."""

_RECENT_SECONDS = 1.0
_PAGE = 2048
_OWNERS = select(captures.c.id, captures.c.person_id, captures.c.finger).limit(AROUND)
_AROUND = union_all(
    _OWNERS.where(captures.c.id <= bindparam("near")).order_by(captures.c.id.desc()).subquery().select(),
    _OWNERS.where(captures.c.id > bindparam("near")).order_by(captures.c.id).subquery().select(),
)


def members(records: Records, *conditions: ColumnElement[bool]) -> dict[int, Member]:
    """By id, of the people who meet the conditions."""
    sound, damaged = records.sound_and_damaged(*conditions)
    references = defaultdict(list)
    for reference in sound:
        references[reference.person_id].append(reference)
    found = {}
    for row in records.connection.execute(permits.PEOPLE.where(*conditions)).all():
        theirs, damage = tuple(references[row.id]), damaged.get(row.id)
        found[row.id] = Member(row.id, row.name, permits.effective(row), theirs, damage, row.card)
    return found


class Rosters:
    """Threads may share it. What readers remember is brought up to date in the same read."""

    def __init__(self, store: Store, memory: Memory) -> None:
        self._store, self._memory = store, memory
        self._lock = Lock()  # taken before a read begins, so that no older snapshot overtakes a newer one
        self._roster: Roster | None = None
        self._index = _Index(store)
        self._read_at: dict[str, float] = {}

    def current(self, reader: str = "", deadline: float = math.inf) -> Roster:
        """It has every change that was acknowledged before the call."""
        store = self._store
        with store.database.holding(self._lock, deadline), store.records(deadline=deadline) as records:
            if self._roster is None or self._roster.revision != records.revision:
                self._roster = self._followed(records, self._roster)
            self._memory.follow(records, reader)
            self._read_at[reader] = time.monotonic()
            roster = self._roster
        return replace(roster, deadline=deadline) if isinstance(roster, StoredRoster) else roster

    def recent(self, reader: str) -> Roster | None:
        """The roster, if it was read a moment ago. The decision's write checks that it still holds."""
        roster, age = self._roster, time.monotonic() - self._read_at.get(reader, -math.inf)
        return roster if isinstance(roster, HeldRoster) and age < _RECENT_SECONDS else None

    def _followed(self, records: Records, earlier: Roster | None) -> Roster:
        matcher, some = self._store.matcher(records), select(captures.c.id).limit(HELD + 1).subquery()
        if records.connection.execute(select(func.count()).select_from(some)).scalar_one() > HELD:
            return StoredRoster(records.revision, matcher, self._store, self._index)
        self._index = _Index(self._store)
        if (
            not isinstance(earlier, HeldRoster)
            or (changed := records.changed_since(earlier.revision)) is None
        ):
            return HeldRoster(records.revision, matcher, members(records))
        kept = {number: member for number, member in earlier.members.items() if number not in changed}
        return HeldRoster(records.revision, matcher, kept | members(records, people.c.id.in_(changed)))


class _Index:
    """The embeddings of a large gallery, read at its first search. They only pick references to read."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._state: tuple[Revision, Embeddings] | None = None

    def nearest(self, roster: "StoredRoster", template: Bytes, count: int) -> tuple[list[int], int]:
        with self._store.database.holding(self._lock, roster.deadline):
            if self._state is None or self._state[0] != roster.revision:
                self._follow(roster)
            assert self._state
            return self._state[1].nearest(template, count), self._state[1].size

    def _follow(self, roster: "StoredRoster") -> None:
        while True:
            revision, embeddings = self._state = self._state or self._read_all(roster)
            with roster.reading() as records:
                if (changed := records.changed_since(revision)) is not None:
                    new = [r for page in records.pages(captures.c.person_id.in_(changed)) for r in page]
                    embeddings.drop(changed)
                    embeddings.append(new)
                    self._state = records.revision, embeddings
                    return
            self._state = None
            del embeddings  # so that two are never in memory

    @staticmethod
    def _read_all(roster: "StoredRoster") -> tuple[Revision, Embeddings]:
        """In many short reads, which hold up no door. What changes meanwhile is followed afterwards."""
        patient, last = replace(roster, deadline=math.inf), 0  # or it might never be finished
        with patient.reading() as records:
            revision, embeddings = records.revision, Embeddings(roster.matcher, 2 * records.count(captures))
        while True:
            with patient.reading() as records:
                page = records.page_after(last, _PAGE)
            if not page:
                return revision, embeddings
            embeddings.append(page)
            last = page[-1].id


@dataclass(frozen=True, eq=False)
class StoredRoster(Roster):
    """Of a large gallery. It reads people and references as they are needed."""

    store: Store
    index: _Index
    deadline: float = math.inf

    def member(self, name: str) -> Member | None:
        with self.reading() as records:
            return next(iter(members(records, people.c.name == name).values()), None)

    def holder(self, card: str) -> Member | None:
        with self.reading() as records:
            return next(iter(members(records, people.c.card == card).values()), None)

    def nearest(self, template: Bytes, count: int | None) -> tuple[list[int], int]:
        return self.index.nearest(self, template, count or SHORTLIST)

    def references(self, ids: Sequence[int]) -> list[Reference]:
        with self.reading() as records:
            return records.with_ids(ids)

    def cohort(self, near: int | None, finger: tuple[int, str] | None) -> list[Reference]:
        with self.reading() as records:
            near = records.last_id(captures) if near is None else near
            ids = cohort_among(records.connection.execute(_AROUND, {"near": near}).all(), near, finger)
            return records.sound_and_damaged(captures.c.id.in_(ids))[0]

    @contextmanager
    def reading(self) -> Iterator[Records]:
        with self.store.records(deadline=self.deadline) as records:
            if records.settings.edition != self.settings.edition:  # the templates may be another model's
                raise StaleError
            yield records
