"""Close connections that keep the server waiting.

Uvicorn's own time limit holds only between one request and the next. With that alone, 520 connections that
sent nothing or a byte now and then were all still open after 25 s, and a further client got status 503
(`crowd` in `benchmarks/galleries/stalls.py`). So anyone on the network could shut every door out.
"""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 512
PATIENCE_SECONDS = 10.0
SLOWEST_BYTES_PER_SECOND = 1000


class Connection(H11Protocol):
    """Drops a client that keeps us waiting for `PATIENCE_SECONDS`. Each byte it sends wins some back."""

    _due: float

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._renew()
        self._timer = self.loop.call_later(PATIENCE_SECONDS, self._check)
        if len(self.connections) > MAX_CONNECTIONS:  # idle ones must not keep a reader out even that long
            others = [c for c in self.connections if isinstance(c, Connection) and c is not self]
            if awaited := [other for other in others if other._is_awaited()]:
                min(awaited, key=lambda other: other._due)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._due = min(self._due + len(data) / SLOWEST_BYTES_PER_SECOND, self.loop.time() + PATIENCE_SECONDS)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._renew()
        super().on_response_complete()

    def _renew(self) -> None:
        self._due = self.loop.time() + PATIENCE_SECONDS

    def _is_awaited(self) -> bool:
        """Whether it is the client's turn, to send or to read."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            return True
        return self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _check(self) -> None:
        if not self._is_awaited():
            self._renew()
        if self._due > self.loop.time():
            self._timer = self.loop.call_at(self._due, self._check)
        else:
            self._drop()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()
