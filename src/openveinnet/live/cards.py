"""Card numbers from a reader that sends each as a line: as a keyboard, or on a serial port."""

import logging
import os
import re
import select
import stat
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Condition, Event, Thread

from openveinnet.gallery.names import clean_card
from openveinnet.live.health import Monitor
from openveinnet.support.errors import InputError

CARD_SECONDS = 10.0
"""How long a card waits for its finger."""
RETRY_SECONDS = 1.0

_LONGEST = 256  # bytes that are kept of an unfinished line, far more than any card has
_KEY_EVENT = struct.Struct("llHHi")  # Linux's input_event: two fields of time, kind, code and value
_KEY, _PRESSED, _GRAB = 1, 1, 0x40044590
_SHIFTS = 42, 54, 69  # and Num Lock
_TYPED = {
    **dict(zip(range(2, 12), b"1234567890", strict=True)),
    **dict(zip((79, 80, 81, 75, 76, 77, 71, 72, 73, 82), b"1234567890", strict=True)),
    **dict.fromkeys((15, 28, 96), ord("\n")),  # Tab and both Enter keys
}

log = logging.getLogger(__name__)


class CardReader:
    """`device` is a serial port, a keyboard under /dev/input, a named pipe, or `-` for standard input."""

    def __init__(self, device: str, monitor: Monitor | None = None, baud: int = 9600) -> None:
        self._device, self._monitor, self._baud = device, monitor or Monitor(), baud
        self._card: tuple[str, float] | None = None
        self._arrival, self._stop, self._open_files = Condition(), Event(), ExitStack()
        try:
            chunks = self._open()
        except (OSError, ValueError) as error:
            self._open_files.close()
            raise InputError(
                f"cannot read cards from {device}: {getattr(error, 'strerror', error)}"
            ) from error
        self._thread = Thread(target=self._run, args=(chunks,), daemon=True)
        self._thread.start()

    def take(self, wait: float = 0) -> str | None:
        """The latest card, unless it is too old or was taken before. Waits so many seconds for one."""
        with self._arrival:
            number, self._card = self._arrival.wait_for(self._current, wait), None
        return number

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _current(self) -> str | None:
        card = self._card
        return card[0] if card and time.monotonic() - card[1] <= CARD_SECONDS else None

    def _open(self) -> Iterator[bytes]:
        if self._device == "-":
            return self._chunks(sys.stdin.fileno())
        path = Path(self._device).resolve(strict=True)
        if stat.S_ISFIFO(mode := path.stat().st_mode):
            # Opened for writing too, so that it does not end whenever a writer leaves.
            return self._chunks(self._open_files.enter_context(path.open("r+b", 0)).fileno())
        if not stat.S_ISCHR(mode):
            raise ValueError("it is no device or named pipe")
        if path.is_relative_to("/dev/input"):
            import fcntl

            keyboard = self._open_files.enter_context(path.open("rb", 0))
            fcntl.ioctl(keyboard, _GRAB, 1)  # or the numbers would be typed at a login prompt too
            return self._chunks(keyboard.fileno(), typed)
        import serial

        return self._chunks(self._open_files.enter_context(serial.Serial(str(path), self._baud)).fileno())

    def _chunks(self, file: int, decode: Callable[[bytes], bytes] = bytes) -> Iterator[bytes]:
        while not self._stop.is_set():
            if select.select([file], [], [], 0.1)[0]:
                if not (chunk := os.read(file, 64 * _KEY_EVENT.size)):
                    return
                yield decode(chunk)

    def _run(self, chunks: Iterator[bytes] | None) -> None:
        while not self._stop.is_set():
            with suppress(OSError, ValueError), self._open_files:
                chunks, unfinished = chunks or self._open(), b""
                self._monitor.note("outputs", None, self)
                for chunk in chunks:
                    # Some serial readers put a number between STX and ETX.
                    *lines, unfinished = re.split(rb"[\r\n\t\x02\x03]", unfinished[:_LONGEST] + chunk)
                    for line in filter(None, map(bytes.strip, lines)):
                        self._arrive(line)
            chunks = None
            if not self._stop.is_set() and self._monitor.note("outputs", "card_reader", self):
                log.warning("the card reader has gone; nobody is let in until it is back")
            if self._device == "-" or self._stop.wait(RETRY_SECONDS):
                return

    def _arrive(self, line: bytes) -> None:
        card = None
        with suppress(InputError):
            card = clean_card(line.decode("latin-1")), time.monotonic()
        if not card:
            log.warning("the card reader sent a line that is no number; set it to send decimal digits")
        with self._arrival:
            self._card = card
            self._arrival.notify_all()


def typed(events: bytes) -> bytes:
    """The digits and line ends among a keyboard's events, whatever its layout. Any other key gives `?`."""
    return bytes(
        _TYPED.get(code, ord("?"))
        for *_, kind, code, value in _KEY_EVENT.iter_unpack(events)
        if (kind, value) == (_KEY, _PRESSED) and code not in _SHIFTS
    )
