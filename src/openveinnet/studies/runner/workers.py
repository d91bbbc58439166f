"""Where runs are done: in a process beside the command, or on a Dask cluster."""

import logging
import multiprocessing
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor
from typing import Any, TypeVar

from openveinnet.errors import InputError

_CONNECT_SECONDS = 10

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
    """The workers of a Dask scheduler, which hands the run of a worker that dies to another."""

    def __init__(self, address: str) -> None:
        import distributed

        self._dask: Any = distributed  # its annotations are incomplete
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s", address)
            self._client.wait_for_workers(1)
        self.count = max(len(self._client.nthreads()), 1)

    def map(
        self, job: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Value | BaseException]]:
        futures = {
            self._client.submit(job, item, pure=False, priority=-place): item
            for place, item in enumerate(items)
        }
        for future in self._dask.as_completed(futures, loop=self._client.loop):
            try:
                outcome = future.exception() or future.result()
            except (CancelledError, OSError) as error:  # the scheduler is gone
                outcome = error
            future.release()  # or Dask would do the job again if the worker that holds its value died
            yield futures[future], outcome

    def close(self) -> None:
        self._client.close()
