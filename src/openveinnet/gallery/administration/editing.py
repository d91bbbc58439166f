"""Rename and remove people and their fingers, in the event log too."""

from dataclasses import replace

from sqlalchemy import delete, update

from openveinnet.gallery import lookalikes
from openveinnet.gallery.audit import events
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.sensor import rows
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records


def rename(records: Records, name: str, new_name: str, finger: str | None, by: str | None) -> None:
    """Captures are bound to their name and label, so they are sealed again."""
    person_id, theirs = records.person_id(name), records.of_person(name)
    chosen = [reference for reference in theirs if finger in (None, reference.finger)]
    if person_id is None or (finger and not chosen):
        raise records.not_enrolled(name, finger)
    if finger is None:
        if new_name != name and records.person_id(new_name) is not None:
            raise ConflictError(f"{new_name} is already enrolled", code="name_taken")
        lookalikes.check_new_name(records, new_name, renaming=name)
        person = schema.people.c.name == name
        records.connection.execute(update(schema.people).where(person).values(name=new_name, appearance=None))
        events.replace_name(records, name, new_name)
    elif new_name != finger and any(reference.finger == new_name for reference in theirs):
        raise ConflictError(f"{name} already has a finger labelled {new_name}")
    else:
        lookalikes.check_new(new_name, (r.finger for r in theirs if r.finger != finger), "a finger's label")
    for old in chosen:
        new = replace(old, finger=new_name) if finger else replace(old, name=new_name)
        records.rewrite(new, records.image(old))
    records.note_change(person_id)
    events.note(records, by, "rename", name if finger else new_name)


def remove(records: Records, name: str, finger: str | None, by: str | None) -> int:
    person_id = records.person_id(name)
    which = [schema.captures.c.finger == finger] if finger else []
    if person_id is None or (not (removed := records.remove(person_id, *which)) and finger):
        raise records.not_enrolled(name, finger)
    events.note(records, by, "remove", name)
    if finger is None:
        erase_person(records, person_id, name)
    rows.forget_person(records, person_id)
    if not records.last_id(schema.captures):
        # Unless a calibration does, nothing rests on the geometry now,
        # so one that was detected wrongly can be put right.
        geometry = records.settings.geometry if records.settings.calibration else None
        records.save_settings(replace(records.settings, geometry=geometry, signatures=()))
    return removed


def erase_person(records: Records, person_id: int, name: str) -> None:
    """Once their captures are removed: their rules too, and their name in the log."""
    records.connection.execute(delete(schema.people).where(schema.people.c.id == person_id))
    events.replace_name(records, name, None)
