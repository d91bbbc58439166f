"""What all of a server's routes work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from openveinnet.cores import usable_cores
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery import Access, Attempt, Gallery, LockedOutError
from openveinnet.service.policy import Policy


class Context:
    def __init__(self, gallery: Gallery, policy: Policy) -> None:
        self.gallery, self.policy = gallery, policy
        self.turn = Semaphore(min(usable_cores() + 1, 8))
        """Held while images are decoded, which bounds their memory. One spare covers waits for the disk."""
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.attempts = Counter(
            "openveinnet_attempts",
            "Attempts by their outcome.",
            ["action", "outcome"],
            registry=self.registry,
        )
        self.dirty = Gauge(
            "openveinnet_reader_dirty_since_seconds",
            "The Unix time since which a reader has needed cleaning. A clean reader has no line.",
            ["reader"],
            registry=self.registry,
        )
        self.seconds = Histogram(
            "openveinnet_request_seconds", "Time to answer.", ["route", "status"], registry=self.registry
        )

    def attempt(
        self, caller: Access, image: bytes, name: str | None = None, finger: str | None = None
    ) -> Attempt:
        action, trusted = "identify" if name is None else "verify", caller.role == "admin"
        with self.counted(action):
            attempt = self.gallery.attempt(
                image, name, finger, by=caller.holder, policy=self.policy, trusted=trusted
            )
        self.attempts.labels(action, attempt.outcome).inc()
        return attempt

    @contextmanager
    def counted(self, action: str) -> Iterator[None]:
        """Takes a turn, and counts the outcomes that are raised."""
        try:
            with self.turn:
                yield
        except (CaptureRefusedError, LockedOutError) as error:
            self.attempts.labels(action, "locked" if isinstance(error, LockedOutError) else "refused").inc()
            raise


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


InContext = Annotated[Context, Depends(_context)]
