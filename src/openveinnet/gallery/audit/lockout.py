"""Limits on repeated failures. They are counted in the event log, so they span servers and restarts."""

import math
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, and_, bindparam, func, or_, select

from openveinnet.gallery.audit.events import note
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events

_UNLOCK, _UNLOCK_DOOR = "unlock", "unlock door "
_RECENT = events.c.time > bindparam("since")


def _failures(which: ColumnElement[bool], cleared_by: ColumnElement[bool]) -> Select[float]:
    cleared = select(func.coalesce(func.max(events.c.id), 0)).where(_RECENT, cleared_by).correlate(None)
    since = events.c.id > cleared.scalar_subquery()
    return select(events.c.time).where(_RECENT, which, since).order_by(events.c.time.desc())


_NAMED = events.c.name == bindparam("name")
_FAILED = events.c.outcome.in_(("no match", "unknown"))
# A search does not clear these, or each time that the owner walked in would buy more guesses at the name.
_OF_NAME = _failures(
    and_(_NAMED, events.c.outcome == "no match"),
    and_(
        _NAMED,
        or_(and_(events.c.action == "verify", events.c.outcome == "match"), events.c.action == _UNLOCK),
    ),
)
# No match clears these, or anyone enrolled could go on guessing between touches of their own finger.
_OF_DOOR = _failures(
    and_(events.c.holder == bindparam("name"), _FAILED),
    events.c.action == _UNLOCK_DOOR + bindparam("name", type_=events.c.action.type),
)


@dataclass(frozen=True)
class Lock:
    """On claims to a `name`, or on a `door`, for `seconds` more."""

    name: str | None
    door: str | None
    seconds: int


def seconds_locked(records: Records, policy: AttemptPolicy, holder: str | None, claim: str | None) -> int:
    """How long until this reader may try again, for the name it claims if it claims one. Mostly zero."""
    since = time.time() - policy.lockout_seconds

    def wait(failures: Select[float], name: str | None, limit: int) -> int:
        times = records.connection.scalars(failures, {"since": since, "name": name}).all() if name else []
        return math.ceil(times[limit - 1] - since) if len(times) >= limit else 0

    return max(wait(_OF_DOOR, holder, policy.reader_failures), wait(_OF_NAME, claim, policy.name_failures))


def locks(records: Records, policy: AttemptPolicy) -> list[Lock]:
    failed = records.connection.execute(
        select(events.c.name, events.c.holder).where(_RECENT, _FAILED).distinct(),
        {"since": time.time() - policy.lockout_seconds},
    ).all()
    suspects: list[tuple[str | None, str | None]] = []
    suspects += [(name, None) for name in sorted({name for name, _ in failed if name})]
    suspects += [(None, door) for door in sorted({door for _, door in failed if door})]
    found = (Lock(name, door, seconds_locked(records, policy, door, name)) for name, door in suspects)
    return [lock for lock in found if lock.seconds]


def lift(records: Records, by: str | None, name: str | None, door: str | None) -> None:
    note(records, by, _UNLOCK_DOOR + door if door else _UNLOCK, name)
