"""What all of a server's routes work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from openveinnet.cores import usable_cores
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery import Gallery, events
from openveinnet.gallery.access import Access
from openveinnet.gallery.events import Outcome
from openveinnet.service.lockout import seconds_locked
from openveinnet.service.policy import Policy

_DAY = 86400


class Desk:
    def __init__(self, gallery: Gallery, policy: Policy) -> None:
        self.gallery, self.policy = gallery, policy
        self.turn = Semaphore(min(usable_cores(), 8))
        """Held while images are decoded, which bounds their memory. More at once would only contend."""
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.attempts = Counter(
            "openveinnet_attempts",
            "Attempts by their outcome.",
            ["action", "outcome"],
            registry=self.registry,
        )
        self.seconds = Histogram(
            "openveinnet_request_seconds", "Time to answer.", ["route", "status"], registry=self.registry
        )

    @contextmanager
    def attempt(self, caller: Access, action: str, claim: str | None = None) -> Iterator[None]:
        """Takes a turn, and logs a capture that is refused."""
        try:
            with self.turn:
                yield
        except CaptureRefusedError:
            self.settle(caller, action, "refused", claim)
            raise

    def settle(self, caller: Access, action: str, outcome: Outcome, name: str | None) -> None:
        """Log an outcome before the caller learns it, or withhold it from a reader that is locked out.

        Counting and logging share one write lock, so that simultaneous attempts cannot pass the limit.
        Administrators have no limit, as they could enrol any finger instead.
        """
        with self.gallery.store.records(write=True) as records:
            claim = name if action == "verify" else None
            wait = (
                seconds_locked(records, self.policy, caller.holder, claim) if caller.role == "reader" else 0
            )
            if wait:
                outcome, name = "locked", claim
            events.note(records, caller.holder, action, name, outcome)
            events.expire(records, self.policy.log_days * _DAY)
        self.attempts.labels(action, outcome).inc()
        if wait:
            raise HTTPException(429, f"too many failures; try again in {wait} s", {"Retry-After": str(wait)})


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk)]
