"""How the work is spread over the cores that this process may use."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_CORES = 16  # threads beyond these would queue for the interpreter

_limiting = Lock()


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_CORES)


def on_all_cores(job: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`job` of each item, in order. It should spend its time outside the interpreter."""
    threads = min(len(items), usable_cores())
    if threads <= 1:
        return list(map(job, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))


@contextmanager
def small_matrices() -> Iterator[None]:
    """Limits BLAS to one thread. More gain nothing on small matrices, and keep other cores busy waiting.

    The limit holds for the whole process, so the first caller sets and lifts it, and others do nothing
    meanwhile. Code that starts threads should therefore enter this block before it starts them.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    limited = []
    try:
        for library in _blas():  # threadpoolctl's own `limit` takes as long as scoring four pairs
            if (threads := library.num_threads) > 1:
                limited.append((library, threads))
                library.set_num_threads(1)
        yield
    finally:
        for library, threads in limited:
            library.set_num_threads(threads)
        _limiting.release()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers
