"""Rename and remove people and their fingers, in the event log too."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, select, update

from openveinnet.gallery import lookalikes
from openveinnet.gallery.audit import events, permits
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.names import clean_label, clean_name
from openveinnet.gallery.sensor import rows
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError


@dataclass(frozen=True)
class Removal:
    removed: int
    """How many captures are erased."""
    also: tuple[str, ...] = ()
    """What else goes, in words."""


class Editing:
    store: Store

    def rename(self, name: str, new_name: str, finger: str | None = None, *, by: str | None = None) -> None:
        """Rename a person or, with `finger`, give that finger the label `new_name`."""
        name, new_name, finger = clean_name(name), clean_name(new_name), clean_label(finger)
        with self.store.records(write=True) as records:
            person_id, theirs = records.person_id(name), records.of_person(name)
            chosen = [reference for reference in theirs if finger in (None, reference.finger)]
            if person_id is None or (finger and not chosen):
                raise records.not_enrolled(name, finger)
            if finger is None:
                if new_name != name and records.person_id(new_name) is not None:
                    raise ConflictError(f"{new_name} is already enrolled", code="name_taken")
                lookalikes.check_new_name(records, new_name, renaming=name)
                person = schema.people.c.name == name
                records.connection.execute(
                    update(schema.people).where(person).values(name=new_name, appearance=None)
                )
                events.replace_name(records, name, new_name)
            elif new_name != finger and any(reference.finger == new_name for reference in theirs):
                raise ConflictError(f"{name} already has a finger labelled {new_name}")
            else:
                lookalikes.check_new(
                    new_name, (r.finger for r in theirs if r.finger != finger), "a finger's label"
                )
            for old in chosen:  # captures are bound to their name and label, so they are sealed again
                new = replace(old, finger=new_name) if finger else replace(old, name=new_name)
                records.rewrite(new, records.image(old))
            records.note_change(person_id)
            events.note(records, by, "rename", name if finger else new_name)

    def removal(self, name: str, finger: str | None = None, *, keep_hours: bool = False) -> Removal:
        """What `remove` would erase."""
        with self.store.records() as records:
            row, which = _chosen(records, clean_name(name), clean_label(finger), keep_hours)
            logged = select(func.count()).where(schema.events.c.name == row.name)
            count = select(func.count()).where(schema.captures.c.person_id == row.id, *which)
            captures, named, entered = (
                records.connection.scalar(query) or 0 for query in (count, logged, logged.where(events.ENTRY))
            )
        whole = finger is None and not keep_hours
        also = {
            "their card": finger is None and row.card,
            "their rules": whole and row.rules,
            f"their place in the group {row.group_name}": whole and row.group_id,
            f"their attendance ({entered:,} {'entry' if entered == 1 else 'entries'})": whole and entered,
            "their name in the log": whole and named,
        }
        return Removal(captures, tuple(what for what, goes in also.items() if goes))

    def remove(
        self, name: str, finger: str | None = None, *, keep_hours: bool = False, by: str | None = None
    ) -> int:
        """Erase a person, or only one of their fingers. Returns the number of captures erased.

        With `keep_hours`, all their fingers and their card go, but their name, rules and attendance stay.
        Those also stay for someone who loses their last finger.
        """
        name, finger = clean_name(name), clean_label(finger)
        with self.store.records(write=True) as records:
            row, which = _chosen(records, name, finger, keep_hours)
            removed = records.remove(person_id := row.id, *which)
            events.note(records, by, "remove", name, reason="hours kept" if keep_hours else None)
            if keep_hours:
                records.connection.execute(update(schema.people).filter_by(id=person_id).values(card=None))
            elif finger is None:
                erase_person(records, person_id, name)
            rows.forget_person(records, person_id)
            if not records.last_id(schema.captures):
                # Unless a calibration does, nothing rests on the geometry now,
                # so one that was detected wrongly can be put right.
                geometry = records.settings.geometry if records.settings.calibration else None
                records.save_settings(replace(records.settings, geometry=geometry, signatures=()))
        self.store.erase()
        return removed


def _chosen(
    records: Records, name: str, finger: str | None, keep_hours: bool
) -> tuple[Row[Any], list[ColumnElement[bool]]]:
    """The person, and the conditions that their captures must meet to be erased."""
    if finger and keep_hours:
        raise InputError("erasing one finger always keeps the hours; to erase them all, name no finger")
    which = [schema.captures.c.finger == finger] if finger else []
    row = records.connection.execute(permits.PEOPLE.where(schema.people.c.name == name)).first()
    if row is None or (
        finger
        and not records.connection.scalar(
            select(schema.captures.c.id).filter_by(person_id=row.id).where(*which)
        )
    ):
        raise records.not_enrolled(name, finger)
    return row, which


def erase_person(records: Records, person_id: int, name: str) -> None:
    """Erase a person's row, their rules, and their name in the log. Remove their captures first."""
    records.connection.execute(delete(schema.people).where(schema.people.c.id == person_id))
    events.replace_name(records, name, None)
