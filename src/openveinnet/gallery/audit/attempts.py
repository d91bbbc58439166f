"""An attempt at a door: its outcome is logged before anyone learns it, and its failures are limited."""

import time
from dataclasses import dataclass

from openveinnet.gallery.audit import events, permits
from openveinnet.gallery.audit.events import Outcome
from openveinnet.gallery.audit.lockout import seconds_locked
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import LockedOutError, TooLateError
from openveinnet.gallery.storage.store import Store


@dataclass(frozen=True)
class AttemptLog:
    """Of one attempt by `holder`, who claims a name or, with none, asks for a search."""

    store: Store
    policy: AttemptPolicy
    holder: str
    claim: str | None
    trusted: bool
    """An administrator has no limit, as they could enrol any finger instead."""
    deadline: float

    def settle(self, outcome: Outcome, name: str | None, reason: str | None = None) -> str | None:
        """Log the outcome, and return why the rules deny a match, if they do. Raises `LockedOutError`.

        Counting and logging share one write lock, so that simultaneous attempts cannot pass the limit.
        """
        with self.store.records(write=True) as records:
            wait = 0 if self.trusted else seconds_locked(records, self.policy, self.holder, self.claim)
            if wait:
                outcome, name, reason = "locked", self.claim, None
            elif outcome == "match" and name and (reason := permits.denial(records, name, self.holder)):
                outcome = "denied"
            events.note(records, self.holder, "verify" if self.claim else "identify", name, outcome, reason)
            events.expire(records)
            if time.monotonic() > self.deadline:
                raise TooLateError("the decision came too late")
        if wait:
            raise LockedOutError(wait)
        return reason if outcome == "denied" else None
