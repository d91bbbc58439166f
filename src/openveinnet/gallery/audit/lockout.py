"""Limits on repeated failures. They are counted in the event log, so they span servers and restarts."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, bindparam, func, literal, or_, select, union_all

from openveinnet.gallery.audit.events import NO_TRIAL, note
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

FAILURES = ("no match", "unknown")

_UNLOCK, _UNLOCK_DOOR = "unlock", "unlock door "
_SKEW_SECONDS = 2  # by how much two servers' clocks may differ
_RECENT = and_(events.c.time > bindparam("since"), NO_TRIAL)
_FAILED = select(literal("door"), events.c.id, events.c.time)
_OF_DOOR = [
    _FAILED.where(events.c.holder == bindparam("door"), events.c.outcome == outcome, _RECENT)
    for outcome in FAILURES
]
_OF_NAME = select(literal("name"), events.c.id, events.c.time).where(
    events.c.name == bindparam("name"), events.c.outcome == "no match", _RECENT
)
_RECENT_FAILURES = union_all(*_OF_DOOR, _OF_NAME)


@dataclass(frozen=True)
class Lock:
    """A lock on claims to a `name`, or on a `door`. It lasts for `seconds` more."""

    name: str | None
    door: str | None
    seconds: int


def name_wait(failures: Iterable[float], policy: AttemptPolicy, now: float) -> int:
    """A name is locked for as long as too many of its failures count."""
    return _wait(failures, policy.name_failures, policy.lockout_seconds, policy.lockout_seconds, now)


def door_wait(failures: Iterable[float], policy: AttemptPolicy, now: float) -> int:
    """A door that has too many failures is not shut, but pauses after each, so that its staff still get in.

    The pause allows half the limit's pace, and these failures count too, so the limit holds in the long run.
    """
    pause = min(2 * policy.lockout_seconds / policy.reader_failures, policy.lockout_seconds)
    return _wait(failures, policy.reader_failures, policy.lockout_seconds, pause, now)


def _wait(failures: Iterable[float], limit: int, span: float, pause: float, now: float) -> int:
    """Failures that lie in the future do not count: the clock has gone back since."""
    counted = sorted((then for then in failures if now - span < then <= now + _SKEW_SECONDS), reverse=True)
    if len(counted) < limit:
        return 0
    return max(math.ceil(min(counted[limit - 1] + span - now, counted[0] + pause - now, pause)), 0)


def from_elsewhere(door: str) -> ColumnElement[bool]:
    """The events of others that bear on the locks at this door."""
    claimed = and_(events.c.action == "verify", events.c.outcome.in_(("match", "no match")), NO_TRIAL)
    lifted = events.c.action.in_((_UNLOCK, _UNLOCK_DOOR + door))
    return or_(and_(claimed, events.c.holder != door), lifted)


def locks_on(records: Records, policy: AttemptPolicy, door: str | None, name: str | None) -> list[Lock]:
    """The locks that hold now on this door, and on the name that is claimed there."""
    now = records.now()
    asked = {"since": now - policy.lockout_seconds, "door": door, "name": name}
    rows = records.connection.execute(_RECENT_FAILURES, asked).all()

    def standing(kind: str, cleared_by: ColumnElement[bool]) -> list[float]:
        failures = {number: then for of, number, then in rows if of == kind}
        query = select(func.max(events.c.id)).where(events.c.id > min(failures), cleared_by)
        cleared = records.connection.scalar(query) or 0
        return [then for number, then in failures.items() if number > cleared]

    found, kinds = [], [row[0] for row in rows]
    if kinds.count("name") >= policy.name_failures:
        # A search does not clear these, or each time that the owner walked in would buy more guesses.
        verified = and_(events.c.action == "verify", events.c.outcome == "match", NO_TRIAL)
        failures = standing("name", and_(events.c.name == name, or_(verified, events.c.action == _UNLOCK)))
        found.append(Lock(name, None, name_wait(failures, policy, now)))
    if kinds.count("door") >= policy.reader_failures:
        # No match clears these, or anyone enrolled could go on guessing between touches of their own finger.
        failures = standing("door", events.c.action == f"{_UNLOCK_DOOR}{door}")
        found.append(Lock(None, door, door_wait(failures, policy, now)))
    return [lock for lock in found if lock.seconds]


class Locks:
    store: Store

    def locks(self, policy: AttemptPolicy | None = None) -> list[Lock]:
        """The names and doors that are locked now, under the doors' `policy`."""
        policy = policy or AttemptPolicy()
        with self.store.records() as records:
            failed = records.connection.execute(
                select(events.c.name, events.c.holder)
                .where(_RECENT, events.c.outcome.in_(FAILURES))
                .distinct(),
                {"since": time.time() - policy.lockout_seconds},
            ).all()
            suspects: list[tuple[str | None, str | None]] = []
            suspects += [(None, name) for name in sorted({name for name, _ in failed if name})]
            suspects += [(door, None) for door in sorted({door for _, door in failed if door})]
            return [lock for door, name in suspects for lock in locks_on(records, policy, door, name)]

    def unlock(self, name: str | None = None, *, door: str | None = None, by: str | None = None) -> None:
        """Forget the failures of a name, or of a door."""
        if (name is None) == (door is None):
            raise InputError("give either a name or a door to unlock")
        with self.store.records(write=True) as records:
            action = _UNLOCK if door is None else _UNLOCK_DOOR + clean_name(door)
            note(records, by, action, None if name is None else clean_name(name))
