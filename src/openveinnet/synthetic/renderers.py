"""Render batches in other processes, since rendering holds the interpreter's lock.

loky starts them because `multiprocessing`, and so PyTorch's `DataLoader`, would either fork a process that
has threads or run the user's script again in each worker.
"""

import os
import signal
import threading
import time
from collections.abc import Sequence

from loky import ProcessPoolExecutor  # type: ignore[import-untyped]

from openveinnet.synthetic.batches import Arrays, Batches

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

_batches: Batches  # a worker's own copy, which keeps the fingers that it has grown


class Renderers:
    """This process and `count - 1` workers, which start when they are first needed."""

    def __init__(self, batches: Batches, count: int) -> None:
        self._batches = batches
        self._pool = count > 1 and ProcessPoolExecutor(
            count - 1, initializer=_start, initargs=(batches, os.getpid()), env=_ONE_THREAD
        )

    def render(self, numbers: Sequence[int]) -> list[Arrays]:
        others = (
            self._pool.map(_render, numbers[1:]) if self._pool else map(self._batches.render, numbers[1:])
        )
        return [self._batches.render(numbers[0]), *others]


def _start(batches: Batches, parent: int) -> None:
    """Training finishes its step after Ctrl-C, so a worker ignores such signals and ends with its parent."""
    global _batches
    _batches = batches
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _render(number: int) -> Arrays:
    return _batches.render(number)
