"""The event log: who did what, and how it ended. It holds no image, template or score."""

import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam, delete, func, insert, select, update

from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events

Outcome = Literal[
    "done",
    "match",
    "no match",
    "unknown",
    "denied",
    "refused",
    "locked",
    "needs cleaning",
    "clean",
    "fault",
    "sound",
]

TRIAL = "trial"
"""The reason of an administrator's attempt, which is neither an entry nor a failure."""
NO_TRIAL = events.c.reason.is_distinct_from(TRIAL)
ENTRY = (events.c.outcome == "match") & NO_TRIAL
"""Somebody was let in."""
SET_ZONE, SET_RETENTION, MARK_DOOR = "set time zone to ", "keep the log for ", "mark door "
"""How these actions begin. A restore looks for them, to tell which of two settings is the later."""
CALIBRATE = "calibrate"
"""A whole action, which a restore looks for in the same way."""

_APPEND = insert(events).values(id=select(func.coalesce(func.max(events.c.id), 0) + 1).scalar_subquery())
_DAY = 86400
_SETTLED = select(func.max(events.c.time)).where(events.c.time < bindparam("yesterday")).correlate(None)
_EXPIRE = delete(events).where(events.c.time < _SETTLED.scalar_subquery() - bindparam("kept"))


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
    reason: str | None = None
    """The code of a denial or a refusal, `trial`, `forced` for an unchecked enrolment, or what changed."""


def note(
    records: Records,
    holder: str | None,
    action: str,
    name: str | None = None,
    outcome: Outcome = "done",
    reason: str | None = None,
    *,
    at: float | None = None,
) -> None:
    row = {"time": at or records.now(), "holder": holder, "action": action, "outcome": outcome, "name": name}
    records.connection.execute(_APPEND, row | {"reason": reason})


def replace_name(records: Records, name: str, new_name: str | None) -> None:
    records.connection.execute(update(events).where(events.c.name == name).values(name=new_name))


def has_entered(records: Records, name: str) -> bool:
    query = select(events.c.id).where(events.c.name == name, ENTRY)
    return records.connection.scalar(query.limit(1)) is not None


def expire(records: Records) -> None:
    """Age is counted from the latest event that is a day old, so a clock that jumps ahead erases nothing."""
    if days := records.settings.log_days:
        records.connection.execute(_EXPIRE, {"yesterday": time.time() - _DAY, "kept": days * _DAY})
