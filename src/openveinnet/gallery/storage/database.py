"""SQLite and PostgreSQL behind the same promises: a reader sees one moment, and writers take turns."""

import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from threading import Lock

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from openveinnet.gallery.errors import GalleryError, ReadOnlyError, TooLateError

Location = str | os.PathLike[str]

WAIT_SECONDS = 60
"""For a lock, where there is no deadline."""
ANSWER_SECONDS = 5.0
"""The deadline of whatever a door or a monitor waits for, unless the caller gives another."""

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)  # for the drivers' hooks


def soon() -> float:
    return time.monotonic() + ANSWER_SECONDS


def seconds_left() -> float:
    """Until the deadline of this thread's transaction."""
    return _deadline.get() - time.monotonic()


def patience() -> float:
    """How long this thread may wait for a lock. It ends just past a deadline, and never just before it."""
    return min(max(seconds_left(), 0) + 0.01, WAIT_SECONDS)


class Database(ABC):
    """`name` is fit for messages: it holds no password."""

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        self._engine = engine
        self._turn = Lock()  # this process's writers queue here, as SQLite's own waiting is by polling

    @contextmanager
    def transaction(self, *, write: bool = False, deadline: float = math.inf) -> Iterator[Connection]:
        """Commits at the end, durably, or rolls back. Whatever the database reports is a `GalleryError`.

        No wait outlasts `deadline`, which is by `time.monotonic`, and no commit begins after it.
        """
        outer = _deadline.set(deadline)
        try:
            with self.holding(self._turn, deadline) if write else nullcontext(), self._connection() as link:
                self._begin(link, write)
                yield link
                if seconds_left() < 0:
                    raise self.too_late()
                link.commit()
        finally:
            _deadline.reset(outer)

    @contextmanager
    def holding(self, lock: Lock, deadline: float) -> Iterator[None]:
        """For a lock whose holder may itself be waiting for the database."""
        if not lock.acquire(timeout=-1 if deadline == math.inf else max(deadline - time.monotonic(), 0)):
            raise self.too_late()
        try:
            yield
        finally:
            lock.release()

    def allow_silence(self, connection: Connection) -> None:  # noqa: B027
        """Let this write compute for up to `WAIT_SECONDS` between its statements."""

    def too_late(self) -> TooLateError:
        return TooLateError(f"the gallery {self.name} did not answer in time")

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def make(self) -> None:
        """Prepare for a new gallery. Changes nothing that exists."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def rewrite(self) -> None:
        """Leave no deleted byte in the files. All other users wait meanwhile."""

    @abstractmethod
    def _begin(self, connection: Connection, write: bool) -> None:
        """A write takes the lock."""

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            if seconds_left() < 0:
                raise self.too_late() from error
            cause = getattr(error, "orig", None) or error
            code, reason = getattr(cause, "sqlite_errorname", ""), str(cause).partition("\n")[0]
            if code.startswith("SQLITE_CORRUPT"):
                reason += "; move the file aside, and restore a backup in its place"
            raise (ReadOnlyError if code.startswith("SQLITE_READONLY") else GalleryError)(
                f"cannot use the gallery {self.name}: {reason}"
            ) from error
