"""The event log: who did what, and how it ended. It holds no image, template or score."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import bindparam, delete, func, insert, select, update

from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events

Outcome = Literal["done", "match", "no match", "unknown", "refused", "locked"]

_APPEND = insert(events).values(id=select(func.coalesce(func.max(events.c.id), 0) + 1).scalar_subquery())
_EXPIRE = delete(events).where(events.c.time < bindparam("before"))


@dataclass(frozen=True)
class Event:
    id: int
    time: str
    """ISO 8601, in UTC."""
    holder: str | None
    """Of the access key that was used; None for the command line and Python."""
    action: str
    outcome: str
    name: str | None
    """None if nobody was named or recognised, or if the person has been removed."""


def note(
    records: Records, holder: str | None, action: str, name: str | None = None, outcome: Outcome = "done"
) -> None:
    row = {"time": time.time(), "holder": holder, "action": action, "outcome": outcome, "name": name}
    records.connection.execute(_APPEND, row)


def replace_name(records: Records, name: str, new_name: str | None) -> None:
    records.connection.execute(update(events).where(events.c.name == name).values(name=new_name))


def forget_if_gone(records: Records, name: str) -> None:
    if records.person_id(name) is None:
        replace_name(records, name, None)


def expire(records: Records, seconds: float) -> None:
    records.connection.execute(_EXPIRE, {"before": time.time() - seconds})


def latest(records: Records, limit: int, before: int | None = None) -> list[Event]:
    """Newest first. `before` is an event's id."""
    query = select(events).order_by(events.c.id.desc()).limit(limit)
    rows = records.connection.execute(query if before is None else query.where(events.c.id < before))
    return [
        Event(number, datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds"), *rest)
        for number, seconds, *rest in rows
    ]
