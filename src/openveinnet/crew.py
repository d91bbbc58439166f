"""Other processes to share a job that holds the interpreter's lock.

`multiprocessing` would run the user's script again in each, and its workers die of the terminal's Ctrl-C, yet
outlive a parent that is killed. These do none of that.
"""

import logging
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MARK = b"openveinnet-answer\n"  # whatever else a helper prints, from its start on, comes before this
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

log = logging.getLogger(__name__)


class Crew(Generic[_Item, _Result]):
    """Each helper starts when it is first needed, with its own copy of `job`, and ends with the crew."""

    def __init__(self, job: Callable[[_Item], _Result]) -> None:
        self._job, self._alone = job, False
        self._helpers: list[Any] = []
        self._dismiss = weakref.finalize(self, _dismiss, self._helpers)

    def map(self, items: Sequence[_Item]) -> list[_Result]:
        """A process for each item: this one takes the first. If a helper is lost, it goes on alone."""
        if len(items) > 1 and not self._alone:
            self._alone = True  # after any failure, the pipes may hold answers to old questions
            try:
                results = self._shared(items)
                self._alone = False
                return results
            except (OSError, EOFError, pickle.UnpicklingError):
                log.warning("a helping process has ended, so this one goes on alone")
                self._dismiss()
        return list(map(self._job, items))

    def _shared(self, items: Sequence[_Item]) -> list[_Result]:
        while len(self._helpers) < len(items) - 1:
            self._helpers.append(_start())
            _send(self._job, self._helpers[-1].stdin)
        helpers = self._helpers[: len(items) - 1]
        for helper, item in zip(helpers, items[1:], strict=True):
            _send(item, helper.stdin)
        return [self._job(items[0]), *(_receive(helper.stdout) for helper in helpers)]


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a fault of the job shows when the parent repeats it
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
    )


def _send(value: object, pipe: Any) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _receive(pipe: Any) -> Any:
    while (line := pipe.readline()) and not line.endswith(_MARK):
        pass
    return pickle.load(pipe)


def _dismiss(helpers: list[Any]) -> None:
    for helper in helpers:
        with suppress(OSError), helper:
            helper.kill()


def _help() -> None:
    """Until the parent's pipe closes."""
    job = pickle.load(sys.stdin.buffer)
    while True:
        result = job(pickle.load(sys.stdin.buffer))
        sys.stdout.buffer.write(_MARK)
        _send(result, sys.stdout.buffer)


if __name__ == "__main__":
    _help()
