"""The event log: who did what, and how it ended. It holds no image, template or score."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update

from openveinnet.errors import InputError
from openveinnet.gallery.rules import as_day
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import bookmarks, events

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
    """The code of a denial or a refusal, `trial`, or `forced` for an enrolment that skipped its checks."""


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
    row = {"time": at or time.time(), "holder": holder, "action": action, "outcome": outcome, "name": name}
    records.connection.execute(_APPEND, row | {"reason": reason})


def replace_name(records: Records, name: str, new_name: str | None) -> None:
    records.connection.execute(update(events).where(events.c.name == name).values(name=new_name))


def has_entered(records: Records, name: str) -> bool:
    query = select(events.c.id).where(events.c.name == name, events.c.outcome == "match", NO_TRIAL)
    return records.connection.scalar(query.limit(1)) is not None


def expire(records: Records) -> None:
    """Age is counted from the latest event that is a day old, so a clock that jumps ahead erases nothing."""
    if days := records.settings.log_days:
        records.connection.execute(_EXPIRE, {"yesterday": time.time() - _DAY, "kept": days * _DAY})


def matching(
    zone: tzinfo | None,
    name: str | None,
    door: str | None,
    outcome: str | None,
    since: date | str | None,
    until: date | str | None,
    margin: int = 0,
) -> list[ColumnElement[bool]]:
    """`margin` is a number of days to add at each end."""
    if outcome is not None:
        outcome = outcome.strip().lower().replace("_", " ").replace("-", " ")
        if outcome not in get_args(Outcome):
            raise InputError(f"an outcome is one of: {', '.join(get_args(Outcome))}")
    equal = (events.c.name, name), (events.c.holder, door), (events.c.outcome, outcome)
    which = [column == value for column, value in equal if value is not None]
    first, last = as_day(since), as_day(until)
    if first and last and first > last:
        raise InputError(f"the first day, {first}, is after the last, {last}")
    if first:
        which.append(events.c.time >= _midnight(first, -margin, zone))
    if last:
        which.append(events.c.time < _midnight(last, 1 + margin, zone))
    return which


def _midnight(day: date, days_on: int, zone: tzinfo | None) -> float:
    within = min(max(day, date(1971, 1, 1)), date(2999, 1, 1))  # what every system's clock can convert
    return datetime.fromordinal(within.toordinal() + days_on).replace(tzinfo=zone).timestamp()


def page(
    records: Records, which: list[ColumnElement[bool]], limit: int, before: int | None, after: int | None
) -> list[Event]:
    query = select(events).where(*which).limit(limit)
    if before is not None:
        query = query.where(events.c.id < before)
    if after is not None:
        query = query.where(events.c.id > after)
    rows = records.connection.execute(query.order_by(events.c.id.desc() if after is None else events.c.id))
    return [
        Event(number, datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds"), *rest)
        for number, seconds, *rest in rows
    ]


def named(records: Records, which: list[ColumnElement[bool]]) -> Sequence[Any]:
    """The time, name and holder of each such event that has a name and was no trial, in order of time."""
    query = select(events.c.time, events.c.name, events.c.holder).where(*which, events.c.name.is_not(None))
    return records.connection.execute(query.where(NO_TRIAL).order_by(events.c.time)).all()


def bookmark(records: Records, follower: str) -> int | None:
    query = select(bookmarks.c.event_id).where(bookmarks.c.follower == follower)
    found: int | None = records.connection.scalar(query)
    return found


def move_bookmark(records: Records, follower: str, event_id: int | None) -> int:
    """Never back, as another server may have come further, and never past the log's end."""
    kept, end = bookmark(records, follower), records.last_id(events)
    if event_id is None:
        event_id = end if kept is None else kept
    event_id = min(max(event_id, kept or 0), end)
    records.connection.execute(delete(bookmarks).where(bookmarks.c.follower == follower))
    records.connection.execute(insert(bookmarks).values(follower=follower, event_id=event_id))
    return event_id
