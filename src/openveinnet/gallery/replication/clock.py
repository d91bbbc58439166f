"""A door's own time. The server sets it, and nothing else can set it back."""

import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

from openveinnet.gallery.replication.messages import Message

SET_BACK_SECONDS = 2 * 3600
"""A machine without a battery starts at the time that it last saved, which can be an hour old."""

_AGREEING_SECONDS = 2.0


class Marks(Message):
    """What a clock keeps through a restart."""

    now: float = 0.0
    confirmed: float = 0.0
    """When the server last said that the replica was up to date."""
    lead: float = 0.0
    """By how much the machine's clock was ahead of the server's."""
    lost: bool = False
    """Whether the door was off for a time that cannot be told."""
    boot: str | None = None
    tick: float = 0.0
    """`time.monotonic` at `now`. Until the machine boots again, it tells how long the program was stopped."""


class Clock:
    """It runs on by itself, and follows the machine's clock only forward. Threads may share it."""

    def __init__(self, marks: Marks) -> None:
        self._now, self._confirmed, self._lead = marks.now, marks.confirmed, marks.lead
        self._boot, self._lock = boot_id(), Lock()
        same_boot = self._boot is not None and self._boot == marks.boot
        self._tick = min(marks.tick, time.monotonic()) if same_boot else time.monotonic()
        self._lost = marks.lost or not same_boot

    def now(self) -> float:
        with self._lock:
            return self._advanced()

    def age(self) -> float | None:
        """Seconds since the server confirmed the replica. None after a boot with the clock set back."""
        marks = self.marks()
        return None if marks.lost else marks.now - marks.confirmed

    def confirm(self, servers_time: float, asked: float) -> None:
        """The server gave this time in answer to a question at `asked`, which is by `time.monotonic`."""
        with self._lock:
            own, self._tick = time.time(), time.monotonic()
            latest = servers_time + self._tick - asked
            agrees = servers_time - _AGREEING_SECONDS < own < latest + _AGREEING_SECONDS
            self._now, self._confirmed = own if agrees else latest, servers_time
            self._lead, self._lost = max(own - self._now, 0), False

    def marks(self) -> Marks:
        with self._lock:
            now = self._advanced()
            self._lost &= time.time() - self._lead < now - SET_BACK_SECONDS
            return Marks(
                now=now,
                confirmed=self._confirmed,
                lead=self._lead,
                lost=self._lost,
                boot=self._boot,
                tick=self._tick,
            )

    def _advanced(self) -> float:
        before, self._tick = self._tick, time.monotonic()
        self._now = max(self._now + self._tick - before, time.time() - self._lead)
        return self._now


def boot_id() -> str | None:
    """Linux gives each boot a new one."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii")
    return None
