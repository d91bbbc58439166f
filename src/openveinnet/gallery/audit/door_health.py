"""When each door was last heard, and which of its parts are at fault. Only a change is logged."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from sqlalchemy import delete, func, insert, select, update

from openveinnet.gallery.audit import access, events
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import door_health

PARTS = ("camera", "hook", "replica", "outputs")
SILENT_SECONDS = 30
"""After this long without a report, a door counts as silent. It should report every 10 s."""

Faults = Mapping[str, str | None]
"""By part, the code of its fault, or None if it is sound."""

_CONTACT, _SILENT = "contact", "silent"
_NOT_LOGGED_AT_THE_DOOR = ("behind", "unwritable")  # a replica with these faults may be unable to log


@dataclass(frozen=True)
class DoorStatus:
    """Each part is None if it was sound when the door was last heard, and otherwise the code of its fault."""

    name: str
    state: Literal["sound", "faulty", "silent", "unknown"]
    """`unknown` is for a key's holder that has never reported."""
    heard: str | None
    """ISO 8601, in UTC: its last report or, if it makes none, its last event."""
    camera: str | None = None
    hook: str | None = None
    replica: str | None = None
    outputs: str | None = None
    replicates: bool = False
    """Whether it decides by itself, on a replica."""

    def faults(self) -> Faults:
        return {part: getattr(self, part) for part in PARTS}

    def __str__(self) -> str:
        faults = [f"{part} {code}" for part, code in self.faults().items() if code]
        heard = f"last heard {self.heard}" if self.heard else "never heard"
        return f"{self.name}: {', '.join([self.state, *faults, heard])}"


def record(records: Records, door: str, faults: Faults, now: float, *, replicates: bool = False) -> None:
    """A door that `replicates` logs its own faults, so that those of an outage keep their times."""
    before = _row(records, door)
    if before.get(_CONTACT):
        events.note(records, door, _CONTACT, outcome="sound", at=now)
    parts = {part: faults.get(part) for part in PARTS}
    for part, code in parts.items():
        old = before.get(part)
        if replicates:
            old, code = (each if each in _NOT_LOGGED_AT_THE_DOOR else None for each in (old, code))
        if code != old:
            events.note(records, door, part, None, "fault" if code else "sound", code, at=now)
    _save(records, door, heard=now, contact=None, replicates=replicates, **parts)


def fallen_silent(records: Records, now: float) -> list[str]:
    """The doors whose silence is not logged yet."""
    quiet = door_health.c.heard < now - SILENT_SECONDS, door_health.c.contact.is_(None)
    return list(records.connection.scalars(select(door_health.c.door).where(*quiet)).all())


def note_silence(records: Records, door: str) -> None:
    _save(records, door, contact=_SILENT)
    events.note(records, door, _CONTACT, None, "fault", _SILENT)


def statuses(records: Records, now: float) -> list[DoorStatus]:
    """The status of each door that reports, and of every other holder of a reader's or a door's key."""
    found = {}
    for row in records.connection.execute(select(door_health).where(door_health.c.heard.is_not(None))).all():
        parts = {part: getattr(row, part) for part in PARTS}
        silent, faulty = abs(now - row.heard) > SILENT_SECONDS, any(parts.values())
        found[row.door] = DoorStatus(
            row.door,
            "silent" if silent else "faulty" if faulty else "sound",
            _iso(row.heard),
            **parts,
            replicates=row.replicates,
        )
    for key in access.holders(records):
        if key.role != "admin" and key.holder not in found:
            found[key.holder] = DoorStatus(key.holder, "unknown", _iso(_last_event(records, key.holder)))
    return [found[name] for name in sorted(found)]


def forget(records: Records, door: str) -> bool:
    return bool(records.connection.execute(delete(door_health).where(door_health.c.door == door)).rowcount)


def receipt(records: Records, door: str) -> float | None:
    """The time of the last event that came from the door's replica."""
    return _row(records, door).get("receipt")


def save_receipt(records: Records, door: str, time: float) -> None:
    _save(records, door, receipt=time)


def _row(records: Records, door: str) -> dict[str, Any]:
    row = records.connection.execute(select(door_health).where(door_health.c.door == door)).first()
    return row._asdict() if row else {}


def _save(records: Records, door: str, **values: object) -> None:
    if not records.connection.execute(update(door_health).where(door_health.c.door == door), values).rowcount:
        records.connection.execute(insert(door_health), {"door": door} | values)


def _last_event(records: Records, holder: str) -> float | None:
    """When this holder's latest event was. A query for each outcome can use the index, and needs no scan."""
    log = schema.events
    latest = select(func.max(log.c.time)).where(log.c.holder == holder)
    each = [latest.where(log.c.outcome == outcome).scalar_subquery() for outcome in get_args(events.Outcome)]
    return max(filter(None, records.connection.execute(select(*each)).one()), default=None)


def _iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
