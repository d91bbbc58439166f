"""A decision's one write: its outcome is logged before anyone learns it, and its failures are limited."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import update

from openveinnet.gallery.audit import events, lockout
from openveinnet.gallery.audit.events import Outcome
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import TooLateError
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records

Standing = Literal["door", "trial", "plain"]
"""A door's attempts are logged and limited. An administrator's trials are logged, and count for nothing else:
they could enrol any finger instead. Of plain calls, only a denial is logged."""


@dataclass(frozen=True)
class Request:
    """What is asked about a capture: whose finger it is, or whether it is that of `claim` or `card`."""

    door: str | None
    claim: str | None
    finger: str | None
    policy: AttemptPolicy
    standing: Standing
    card: str | None = None

    @property
    def claimed(self) -> str | None:
        """What a claim is logged and locked under if nobody has that name or card. None for a search."""
        return f"card {self.card}" if self.card else self.claim

    @property
    def action(self) -> str:
        return "verify" if self.claimed else "identify"

    @property
    def failure(self) -> Outcome:
        return "no match" if self.claimed else "unknown"


@dataclass(frozen=True)
class Entry:
    """What the log keeps of a decision."""

    time: float
    outcome: Outcome
    name: str | None
    reason: str | None = None


def append(records: Records, request: Request, entry: Entry) -> int:
    """Log the entry or, if a lock overrules it, that. Returns the seconds for which it is locked, or 0.

    Counting and logging share one write, so that simultaneous attempts cannot pass the limit.
    """
    door, limited = request.door, request.standing == "door"
    outcome, name, reason = entry.outcome, entry.name, entry.reason
    claim = name if request.claimed else None
    locks = lockout.locks_on(records, request.policy, door, claim) if limited else []
    if locks:
        outcome, name, reason = "locked", claim, None
    elif request.standing == "trial" and outcome in ("match", *lockout.FAILURES):
        reason = events.TRIAL
    events.note(records, door, request.action, name, outcome, reason, at=entry.time)
    if limited and outcome in lockout.FAILURES:
        for lock in lockout.locks_on(records, request.policy, door, claim):
            events.note(records, door, "lock name" if lock.name else "lock door", lock.name, "locked")
    events.expire(records)
    return max((lock.seconds for lock in locks), default=0)


def retract(records: Records, request: Request, entry: Entry) -> None:
    """For a match whose commit ended only after the deadline, so that nobody was let in."""
    log = schema.events
    which = log.c.holder == request.door, log.c.outcome == "match", log.c.time == entry.time
    records.connection.execute(update(log).where(*which).values(outcome="refused", reason=TooLateError.code))
