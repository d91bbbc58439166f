"""Limits on repeated failures. They are counted in the event log, so they span servers and restarts."""

import math
import time

from sqlalchemy import Select, bindparam, func, select

from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events

_RECENT = events.c.time > bindparam("since")
_NAMED = events.c.name == bindparam("name")
_LAST_MATCH = select(func.coalesce(func.max(events.c.id), 0)).where(
    _NAMED, events.c.outcome == "match", _RECENT
)
_FAILURES = select(events.c.time).where(_RECENT).order_by(events.c.time.desc())
_OF_NAME = _FAILURES.where(
    _NAMED, events.c.outcome == "no match", events.c.id > _LAST_MATCH.correlate(None).scalar_subquery()
)
# A match does not clear these, or anyone enrolled could go on guessing between touches of their own finger.
_OF_READER = _FAILURES.where(
    events.c.holder == bindparam("holder"), events.c.outcome.in_(("no match", "unknown"))
)


def seconds_locked(records: Records, policy: AttemptPolicy, holder: str, claim: str | None) -> int:
    """How long until this reader may try again, for the name it claims if it claims one. Mostly zero."""
    since = time.time() - policy.lockout_seconds

    def wait(failures: Select[float], limit: int) -> int:
        times = records.connection.scalars(failures, {"since": since, "holder": holder, "name": claim}).all()
        return math.ceil(times[limit - 1] - since) if len(times) >= limit else 0

    return max(wait(_OF_READER, policy.reader_failures), wait(_OF_NAME, policy.name_failures) if claim else 0)
