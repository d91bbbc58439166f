"""What all of a server's routes work with."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from openveinnet.gallery import Gallery, LockedOutError, TooLateError
from openveinnet.service.metrics import Metrics
from openveinnet.service.policy import Policy
from openveinnet.service.tickets import Tickets
from openveinnet.service.webhooks import Webhook
from openveinnet.support.errors import CaptureRefusedError

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")

_WORKERS = 8  # even on fewer cores, as some of them are waiting to share a write
_OUTCOMES = {CaptureRefusedError: "refused", LockedOutError: "locked", TooLateError: "late"}


class Context:
    def __init__(self, gallery: Gallery, policy: Policy, webhooks: Sequence[Webhook]) -> None:
        self.gallery, self.policy = gallery, policy
        self.metrics, self.tickets = Metrics(gallery, webhooks), Tickets()
        self._workers = ThreadPoolExecutor(_WORKERS)

    async def in_turn(
        self, job: Callable[_Given, _Result], /, *given: _Given.args, **named: _Given.kwargs
    ) -> _Result:
        """For all work on captures. Only a few are decoded at a time, which bounds their memory."""
        return await asyncio.get_running_loop().run_in_executor(self._workers, partial(job, *given, **named))

    def count(self, action: str, outcome: str) -> None:
        self.metrics.attempts.labels(action, outcome).inc()

    @contextmanager
    def counting_failures(self, action: str) -> Iterator[None]:
        try:
            yield
        except (CaptureRefusedError, LockedOutError, TooLateError) as error:
            self.count(action, next(word for kind, word in _OUTCOMES.items() if isinstance(error, kind)))
            raise


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


InContext = Annotated[Context, Depends(_context)]
