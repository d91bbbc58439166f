"""Where runs are done: in a process beside the command, or on a Dask cluster."""

import logging
import multiprocessing
import os
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor
from typing import Any, TypeVar

from openveinnet.support.errors import InputError, missing_extra

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_MOST_DEATHS = 4  # of workers in one run, which is then taken for the cause

Item = TypeVar("Item")
Value = TypeVar("Value")

log = logging.getLogger(__name__)


class Workers(ABC):
    count = 1

    @abstractmethod
    def map(
        self, job: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Value | BaseException]]:
        """Each item as it is done, with the job's value or the error that ended it."""

    @abstractmethod
    def close(self) -> None: ...


class LocalWorker(Workers):
    """One other process, so that a crash or a lack of memory ends one run and not the study."""

    _pool: ProcessPoolExecutor | None = None

    def map(
        self, job: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Value | BaseException]]:
        for item in items:
            self._pool = self._pool or ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _start_worker
            )
            future = self._pool.submit(job, item)
            error = future.exception()
            if isinstance(error, KeyboardInterrupt):
                raise error
            if error is not None and not isinstance(error, InputError):
                self.close()  # after a CUDA error, say, the process is of no more use
            yield item, future.result() if error is None else error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None


def _start_worker() -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.dup2(2, 1)  # standard output is for the study's result alone
    logging.basicConfig(format="%(message)s")
    logging.getLogger("openveinnet").setLevel(logging.INFO)


class Cluster(Workers):
    """The workers of a Dask scheduler. Each must pass `check` before it gets a job, whenever it joins.

    Dask itself would hand a worker that fails every job at once ever more of them, so they are dealt here.
    """

    def __init__(self, address: str, check: Callable[[], None]) -> None:
        import distributed

        dask: Any = distributed  # its annotations are incomplete
        try:
            self._client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._check, self._checks = check, dict[str, Any]()
        self._faults: dict[str, str | None] = {}
        try:
            self.count = len(self._first_workers(address))
        except BaseException:
            self.close()
            raise

    def _first_workers(self, address: str) -> list[str]:
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s", address)
            self._client.wait_for_workers(1)
        while not (fit := self._fit_workers()) or self._checks:
            if not self._checks and (faults := list(filter(None, self._faults.values()))):
                raise InputError(f"no worker of {address} can do this study: {faults[0]}")
            time.sleep(_POLL_SECONDS)
        return fit

    def _fit_workers(self) -> list[str]:
        """Those that are there now and have passed. Sets newcomers their check."""
        present = list(self._client.nthreads())
        for worker in present:
            if worker not in self._faults and worker not in self._checks:
                self._checks[worker] = self._client.submit(self._check, workers=[worker], pure=False)
        for worker, check in list(self._checks.items()):
            if check.done():
                error = self._checks.pop(worker).exception()
                self._faults[worker] = None if error is None else _cause(error)
                if error is not None:
                    log.warning("leaving out the worker %s: %s", worker, self._faults[worker])
            elif worker not in present:
                self._checks.pop(worker).cancel()
        return [worker for worker in present if self._faults.get(worker, "unchecked") is None]

    def map(
        self, job: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Value | BaseException]]:
        waiting, deaths, idle = deque(range(len(items))), Counter[int](), False
        busy: dict[str, tuple[int, Any]] = {}
        while waiting or busy:
            try:
                fit = self._fit_workers()
                ended = {worker: _outcome(busy[worker][1]) for worker in busy if busy[worker][1].done()}
            except (CancelledError, OSError, RuntimeError) as error:  # the scheduler is gone
                yield from (
                    (items[place], error) for place in (*(each for each, _ in busy.values()), *waiting)
                )
                return
            for worker in [worker for worker in busy if worker in ended or worker not in fit]:
                place, future = busy.pop(worker)
                future.release()
                deaths[place] += worker not in ended
                if worker in ended or deaths[place] == _MOST_DEATHS:
                    yield (
                        items[place],
                        ended.get(worker, RuntimeError(f"{_MOST_DEATHS} workers died of this run")),
                    )
                else:
                    waiting.appendleft(place)
            for worker in fit:
                if waiting and worker not in busy:
                    place = waiting.popleft()
                    busy[worker] = place, self._client.submit(job, items[place], workers=[worker], pure=False)
            if not idle and waiting and not busy:
                log.info("Waiting for a worker to join")
            idle = not busy
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._client.close()


def _outcome(future: Any) -> Any:
    return future.exception() or future.result()


def _cause(error: BaseException) -> str:
    advice = missing_extra(error) if isinstance(error, ModuleNotFoundError) else None
    return advice or (str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
