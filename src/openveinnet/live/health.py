"""Whether a door's parts are sound, and who is told."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from threading import Event, Lock, Thread

from openveinnet.support.errors import InputError

REPORT_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Health:
    """Each part is None while it is sound, and otherwise a short code."""

    camera: str | None = None
    """`lost` or `frozen`."""
    hook: str | None = None
    """`failed` until that command succeeds. Further failures are counted, as in `failed_2_times`."""
    replica: str | None = None
    outputs: str | None = None
    """`broker`, `card_reader`, `card_not_sent` or `panel`, or several of them with commas in between."""


class Monitor:
    """Collects the troubles of a door's parts. Any thread may call it."""

    def __init__(self) -> None:
        self.health = Health()
        self._troubles: dict[str, dict[object, str]] = {}
        self._changes: list[Event] = []
        self._lock = Lock()
        self._untried = False

    def note(self, part: str, trouble: str | None, source: object = None) -> bool:
        """Whether that is news. A part with several sources, such as two commands, is sound if all are."""
        with self._lock:
            troubles = self._troubles.setdefault(part, {})
            if troubles.get(source) == trouble:
                return False
            troubles.pop(source, None)
            troubles |= {source: trouble} if trouble else {}
            self.health = replace(self.health, **{part: ",".join(sorted({*troubles.values()})) or None})
            self._wake()
        return True

    def await_camera(self) -> None:
        """Tell nothing until the camera is tried, or a door that keeps failing to start would seem sound."""
        self._untried = True

    def camera(self, trouble: str | None) -> None:
        """Called for each frame, and every second without one, by the thread that decides."""
        self.note("camera", trouble)
        if self._untried:
            self._untried = False
            with self._lock:
                self._wake()

    @contextmanager
    def telling(
        self, tell: Callable[[Health], object], every: float | None = REPORT_SECONDS
    ) -> Iterator[None]:
        """Calls `tell` at the start, at each change and `every` so many seconds, in a thread of its own."""
        change, stop = Event(), Event()

        def run() -> None:
            told = None
            while not (stop.is_set() and (self._untried or told == self.health)):
                change.clear()
                try:
                    if not self._untried and (every or told != self.health):
                        tell(told := self.health)
                except (InputError, OSError) as error:
                    log.debug("the door's health could not be reported: %s", error)
                if not stop.is_set():
                    change.wait(every)

        with self._lock:
            self._changes.append(change)
        (thread := Thread(target=run, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            change.set()
            thread.join(REPORT_SECONDS)

    def _wake(self) -> None:
        for change in self._changes:
            change.set()


class Supervised(Monitor):
    """Also feeds systemd's watchdog, as long as the deciding thread goes on. See sd_notify(3).

    A lost camera does not stop that, as a restart would not bring it back.
    """

    def __init__(self) -> None:
        super().__init__()
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._next = 0.0

    def camera(self, trouble: str | None) -> None:
        super().camera(trouble)
        if self._address and time.monotonic() >= self._next:
            self._next = time.monotonic() + 0.25
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
