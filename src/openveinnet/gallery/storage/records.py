"""A gallery's rows within one transaction. Biometric data passes here only: sealed in, authenticated out."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, func, insert, select, update

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.errors import GalleryError, NotEnrolledError
from openveinnet.gallery.names import folded
from openveinnet.gallery.results import Finger, Person
from openveinnet.gallery.storage.keys import Context, Key
from openveinnet.gallery.storage.schema import captures, changes, gallery, people
from openveinnet.gallery.storage.settings import Settings, new_token

SETTINGS_CONTEXT = ("settings",)

_PAGE = 256
_MOST_CHANGES = 1000  # beyond these, reading everything again is simpler and hardly slower
_REFERENCES = select(
    captures.c.id,
    captures.c.person_id,
    people.c.name,
    captures.c.finger,
    captures.c.template,
    captures.c.digest,
).join_from(captures, people)
_BY_ID = _REFERENCES.where(captures.c.id.in_(bindparam("ids", expanding=True)))
_BY_NAME = _REFERENCES.where(people.c.name == bindparam("name")).order_by(captures.c.id)
_FINGERS = (
    select(people.c.name, captures.c.finger, func.count(), func.count(captures.c.image))
    .join_from(people, captures)
    .where(people.c.name.in_(bindparam("names", expanding=True)))
    .group_by(people.c.name, captures.c.finger)
)


@dataclass(frozen=True, slots=True)
class Reference:
    """An enrolled capture. Its template has proved to belong to this person and finger."""

    id: int
    person_id: int
    name: str
    finger: str
    template: bytes
    digest: str | None = None
    """Of the pixels, which tells a repeated capture even if its template differs."""

    @property
    def owner(self) -> tuple[int, str]:
        """The person's id and the finger's label."""
        return self.person_id, self.finger


class Revision(NamedTuple):
    """A moment in a gallery's life. At equal revisions, all that a decision rests on is the same."""

    settings: Settings
    change: int
    token: str | None


def stacked(references: Sequence[Reference]) -> Bytes:
    """The templates, as a matcher takes them."""
    data = b"".join(reference.template for reference in references)
    return np.frombuffer(data, np.uint8).reshape(len(references), -1)


@dataclass
class Records:
    name: str
    connection: Connection
    key: Key
    settings: Settings
    revision: Revision
    """As the transaction found it."""
    now: Callable[[], float] = lambda: time.time()

    def save_settings(self, settings: Settings) -> None:
        self.settings = settings
        sealed = self.key.seal(settings.to_bytes(), SETTINGS_CONTEXT)
        self.connection.execute(delete(gallery))
        self.connection.execute(insert(gallery).values(key_id=self.key.id, settings=sealed))

    def last_id(self, table: Table) -> int:
        return self.connection.scalar(select(func.max(table.c.id))) or 0

    def count(self, table: Table) -> int:
        return self.connection.scalar(select(func.count()).select_from(table)) or 0

    def changed_since(self, earlier: Revision) -> set[int] | None:
        """The ids of the people who have changed. None if anybody may have, as after a restore."""
        now = self.revision
        if now.settings.edition != earlier.settings.edition or now.change - earlier.change > _MOST_CHANGES:
            return None
        rows = self.connection.execute(select(changes).where(changes.c.id >= earlier.change)).all()
        # An older copy that was put in the gallery's place lacks that change, or has another with its id.
        if earlier.change and (earlier.change, earlier.token) not in {(row.id, row.token) for row in rows}:
            return None
        return {row.person_id for row in rows if row.id > earlier.change}

    def note_change(self, person_id: int) -> None:
        """Whatever alters a person's name, captures, rules or card must call this."""
        change = {"id": self.last_id(changes) + 1, "person_id": person_id, "token": new_token()}
        self.connection.execute(insert(changes), change)

    def note_changes(self, which: ColumnElement[bool]) -> None:
        """For all the people who meet the condition. If they are very many, everybody counts as changed."""
        ids = self.connection.scalars(select(people.c.id).where(which).limit(_MOST_CHANGES + 1)).all()
        if len(ids) > _MOST_CHANGES:
            self.save_settings(replace(self.settings, edition=new_token()))
        elif ids:
            numbered = enumerate(ids, self.last_id(changes) + 1)
            rows = [{"id": number, "person_id": each, "token": new_token()} for number, each in numbered]
            self.connection.execute(insert(changes), rows)

    def add_person(self, name: str) -> int:
        person_id = self.last_id(changes) + 1  # so that a removed person's id is never used again
        self.connection.execute(insert(people), {"id": person_id, "name": name})
        self.note_change(person_id)
        return person_id

    def person_id(self, name: str) -> int | None:
        found: int | None = self.connection.scalar(select(people.c.id).where(people.c.name == name))
        return found

    def not_enrolled(self, name: str, finger: str | None = None) -> NotEnrolledError:
        if self.person_id(name) is not None:
            return NotEnrolledError(f"{name} has no finger {f'labelled {finger}' if finger else 'enrolled'}")
        alike = self.connection.scalar(select(people.c.name).where(func.lower(people.c.name) == name.lower()))
        return NotEnrolledError(f"{name} is not enrolled" + (f"; did you mean {alike}?" if alike else ""))

    def list_people(self, search: str, offset: int, limit: int | None) -> list[Person]:
        """Found and sorted here, as each database has its own idea of letter case and order."""
        wanted = folded(search)
        everyone = ((folded(name), name) for name in self.connection.scalars(select(people.c.name)).all())
        names = [name for _, name in sorted(entry for entry in everyone if wanted in entry[0])][offset:][
            :limit
        ]
        fingers: dict[str, list[Finger]] = {name: [] for name in names}
        for start in range(0, len(names), _PAGE):
            rows = self.connection.execute(_FINGERS, {"names": names[start : start + _PAGE]})
            for name, label, count, images in rows:
                fingers[name].append(Finger(label, count, images))
        return [Person(name, tuple(sorted(fingers[name], key=lambda f: folded(f.label)))) for name in names]

    def of_person(self, name: str) -> list[Reference]:
        return [self._opened(row) for row in self.connection.execute(_BY_NAME, {"name": name}).all()]

    def with_ids(self, ids: Sequence[int]) -> list[Reference]:
        return [self._opened(row) for row in self.connection.execute(_BY_ID, {"ids": ids}).all()]

    def sound_and_damaged(self, *conditions: ColumnElement[bool]) -> tuple[list[Reference], dict[int, str]]:
        """The references that are sound, by id, and by a person's id what is wrong with the others."""
        sound, damaged = [], {}
        for row in self.connection.execute(_REFERENCES.where(*conditions).order_by(captures.c.id)).all():
            try:
                sound.append(self._opened(row))
            except GalleryError as error:
                damaged[row.person_id] = str(error)
        return sound, damaged

    def page_after(self, number: int, length: int) -> list[Reference]:
        query = _REFERENCES.where(captures.c.id > number).order_by(captures.c.id).limit(length)
        return [self._opened(row) for row in self.connection.execute(query).all()]

    def pages(self, *conditions: ColumnElement[bool]) -> Iterator[list[Reference]]:
        """References in small lists. The caller may rewrite those that it has been given."""
        ids = self.connection.scalars(select(captures.c.id).where(*conditions).order_by(captures.c.id)).all()
        for start in range(0, len(ids), _PAGE):
            if page := self.with_ids(ids[start : start + _PAGE]):
                yield page

    def image(self, reference: Reference) -> bytes | None:
        sealed = self.connection.scalar(select(captures.c.image).where(captures.c.id == reference.id))
        owner = reference.person_id, reference.name, reference.finger
        return None if sealed is None else self._unsealed(sealed, "image", *owner)

    def add(
        self, name: str, finger: str, new: Sequence[tuple[bytes, bytes | None]], digests: Sequence[str] = ()
    ) -> None:
        """Store templates, each with its image or None."""
        person_id = self.person_id(name) or self.add_person(name)
        rows = [
            self.row(Reference(number, person_id, name, finger, template), image)
            for number, (template, image) in enumerate(new, self.last_id(captures) + 1)
        ]
        for row, digest in zip(rows, digests, strict=False):
            row["digest"] = digest
        self.connection.execute(insert(captures), rows)
        self.note_change(person_id)

    def rewrite(self, reference: Reference, image: bytes | None) -> None:
        """Seal a capture again, after its name or template, or this transaction's key or matcher, changed."""
        self.connection.execute(
            update(captures).where(captures.c.id == reference.id), self.row(reference, image)
        )

    def row(self, reference: Reference, image: bytes | None) -> dict[str, Any]:
        """A capture as it is stored."""
        owner = reference.person_id, reference.name, reference.finger
        return {"id": reference.id, "person_id": reference.person_id, "finger": reference.finger} | {
            part: None if data is None else self.key.seal(data, self._context(part, *owner))
            for part, data in (("template", reference.template), ("image", image))
        }

    def remove(self, person_id: int, *conditions: ColumnElement[bool]) -> int:
        """Delete captures unread, so damaged ones too. The person stays. Returns how many."""
        self.note_change(person_id)
        theirs = captures.c.person_id == person_id
        return self.connection.execute(delete(captures).where(theirs, *conditions)).rowcount

    def _context(self, part: str, person_id: int, name: str, finger: str) -> Context:
        matcher = self.settings.matcher.of_templates()
        return part, self.settings.gallery_id, *matcher.to_list(), person_id, name, finger

    def _opened(self, row: Sequence[Any]) -> Reference:
        number, person_id, name, finger, sealed, digest = row
        template = self._unsealed(sealed, "template", person_id, name, finger)
        return Reference(number, person_id, name, finger, template, digest)

    def _unsealed(self, sealed: bytes, part: str, person_id: int, name: str, finger: str) -> bytes:
        data = self.key.unseal(sealed, self._context(part, person_id, name, finger))
        if data is None:
            raise GalleryError(
                f"a stored {part} of {name} in {self.name} is damaged or was tampered with; "
                "remove that person and enrol them again, or restore a backup"
            )
        return data
