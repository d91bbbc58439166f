"""Let callers who come at the same time share a transaction, which costs more than the work in it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition
from typing import Any, TypeVar, cast

from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.store import Store

_GATHERING_SECONDS = 0.03

_Result = TypeVar("_Result")


@dataclass(eq=False)
class _Call:
    job: Callable[[Records], Any]
    deadline: float
    over: bool = False
    result: list[Any] = field(default_factory=list)
    """Empty unless the job's transaction was committed."""


class SharedTransactions:
    """One caller at a time leads: it runs its own job and those of all who are waiting, and commits once.

    A caller who is alone starts at once. After a shared transaction, the next leader first waits a moment for
    company, which also gives other processes their turn at the database.
    """

    def __init__(self, store: Store, *, write: bool) -> None:
        self._store, self._write = store, write
        self._changed = Condition()
        self._waiting: list[_Call] = []
        self._led, self._crowded_until = False, 0.0

    def run(self, job: Callable[[Records], _Result], deadline: float) -> _Result:
        """As `job` in a transaction of its own, which begins after this call and ends before it returns."""
        call = _Call(job, deadline)
        if self._takes_the_lead(call):
            self._lead(call)
        if call.result:
            return cast(_Result, call.result[0])
        with self._store.records(write=self._write, deadline=deadline) as records:
            return job(records)

    def _takes_the_lead(self, call: _Call) -> bool:
        """False once another leader has dealt with the call."""
        with self._changed:
            self._waiting.append(call)
            while self._led and not call.over:
                left = call.deadline - time.monotonic()
                if left <= 0 and call in self._waiting:  # one that is being written must learn how it ends
                    self._waiting.remove(call)
                    raise self._store.database.too_late()
                self._changed.wait(min(left, 60) if left > 0 else None)
            if call.over:
                return False
            self._waiting.remove(call)
            self._led = True
            return True

    def _lead(self, own: _Call) -> None:
        """If the shared transaction fails, nothing of it stays, and each caller tries by itself."""
        calls = [own]
        try:
            now = time.monotonic()
            time.sleep(max(min(self._crowded_until - now, (own.deadline - now) / 10), 0))
            with self._changed:
                calls, self._waiting = [own, *self._waiting], []
            with self._store.records(write=self._write, deadline=min(c.deadline for c in calls)) as records:
                results = [call.job(records) for call in calls]
            for call, result in zip(calls, results, strict=True):
                call.result = [result]
        except Exception:
            if calls == [own]:
                raise
        finally:
            with self._changed:
                if len(calls) + len(self._waiting) > 1:
                    self._crowded_until = time.monotonic() + _GATHERING_SECONDS
                for call in calls:
                    call.over = True
                self._led = False
                self._changed.notify_all()
