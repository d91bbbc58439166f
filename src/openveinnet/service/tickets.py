"""Probes that wait for their attempt, so that a presentation takes one upload and one template."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from openveinnet.gallery import Probe
from openveinnet.support.errors import InputError

KEPT_SECONDS = 5.0


class NoTicketError(InputError):
    """It was used, it expired, or another server gave it. Nothing was decided, so send the capture."""

    code = "no_ticket"


@dataclass(frozen=True)
class Ticket:
    capture: Probe | bytes
    """A refused capture is kept as its file, so that the attempt can log the refusal."""
    number: str = field(default_factory=secrets.token_urlsafe)
    given: float = field(default_factory=time.monotonic)


class Tickets:
    """Each holder of a key has only their latest, which bounds the memory. For the event loop alone."""

    def __init__(self) -> None:
        self._latest: dict[str, Ticket] = {}

    def give(self, holder: str, capture: Probe | bytes) -> str:
        ticket = self._latest[holder] = Ticket(capture)
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._drop, holder, ticket.number)
        return ticket.number

    def take(self, holder: str, number: str) -> Ticket:
        if not (ticket := self._drop(holder, number)):
            raise NoTicketError("this ticket is used or has expired; send the capture itself")
        return ticket

    def _drop(self, holder: str, number: str) -> Ticket | None:
        ticket = self._latest.get(holder)
        return self._latest.pop(holder) if ticket and ticket.number == number else None
