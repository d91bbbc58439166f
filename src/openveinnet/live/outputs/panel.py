"""A reader on an access panel's OSDP bus, which reports the card number of whoever is let in."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Lock, Thread

import osdp
from osdp import commands, events

from openveinnet.live.door import Presentation
from openveinnet.live.health import Monitor
from openveinnet.support.errors import InputError

EXPIRY_SECONDS = 1.5
"""A card that the panel has not fetched by then would open the door for whoever stands there later."""

_WIEGAND_BITS, _PLAIN_BITS = (26, 34, 37), (32, 56, 64)
_BAUDS = (9600, 19200, 38400, 57600, 115200, 230400)
_PUBLIC_KEY = bytes(range(0x30, 0x40))  # the standard's SCBK-D
_REPEAT_SECONDS, _SILENT_SECONDS = 1.0, 10.0
_CAPABILITIES = osdp.Capability.CardDataFormat, osdp.Capability.LEDControl, osdp.Capability.AudibleControl

log = logging.getLogger(__name__)


def card_read(number: int, bits: int) -> events.CardRead:
    """Wiegand puts the even parity of the first half in front, and the odd parity of the last behind."""
    wiegand = bits in _WIEGAND_BITS
    width = bits - 2 * wiegand
    if number.bit_length() > width:
        raise InputError(f"the card number is too long for {bits} bits; see --osdp-bits")
    text, half = f"{number:0{width}b}", (width + 1) // 2
    if wiegand:
        text = f"{text[:half].count('1') % 2}{text}{1 - text[-half:].count('1') % 2}"
    data = (int(text, 2) << -bits % 8).to_bytes((bits + 7) // 8)
    kind = osdp.CardFormat.Wiegand if wiegand else osdp.CardFormat.Unspecified
    return events.CardRead(format=kind, data=data, bits=bits)


class _Line(osdp.SerialChannel):
    """A serial port that keeps its failures from the library's thread, which they would end."""

    broken = False
    secure = False
    answered = 0.0
    _reply = b""

    def read(self, max_bytes: int) -> bytes:
        with self._guarded():
            return super().read(max_bytes)
        return b""

    def write(self, buf: bytes) -> int:
        """A panel that missed a reply has it repeated. Later on that is refused, as it may hold a card."""
        if buf != self._reply or not self.secure:
            self._reply, self.answered = bytes(buf), time.monotonic()
        elif time.monotonic() - self.answered > _REPEAT_SECONDS:
            return len(buf)
        with self._guarded():
            super().write(buf)
        return len(buf)

    def flush(self) -> None:
        with self._guarded():
            self.port.read(self.port.in_waiting)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self.broken = True


class Panel:
    """On the serial port `device`. Nothing is sent outside the secure channel, whose key is 32 hex digits."""

    def __init__(
        self, device: str, key: str, monitor: Monitor, *, address: int = 0, baud: int = 9600, bits: int = 26
    ) -> None:
        if not re.fullmatch("[0-9a-fA-F]{32}", key := re.sub(r"^0[xX]|[\s:-]", "", key)):
            raise InputError("an OSDP key is 32 hexadecimal digits, as `openssl rand -hex 16` prints them")
        if bytes.fromhex(key) == _PUBLIC_KEY:
            raise InputError("that is OSDP's default key, which everyone knows; give the panel another")
        for name, value, known in ("rate", baud, _BAUDS), ("card length", bits, _WIEGAND_BITS + _PLAIN_BITS):
            if value not in known:
                raise InputError(
                    f"an OSDP {name} is one of {', '.join(map(str, sorted(known)))}, not {value}"
                )
        if not 0 <= address <= 126:
            raise InputError(f"an OSDP address is from 0 to 126, not {address}")
        self._device, self._key, self._monitor = device, bytes.fromhex(key), monitor
        self._address, self._baud, self._bits = address, baud, bits
        self._lock, self._stop = Lock(), Event()
        self._reader: osdp.PeripheralDevice | None = None
        self._expires: float | None = None
        osdp.set_log_handler(lambda _, __, message, *___: log.debug("OSDP: %s", message))
        try:
            line = self._open()
        except OSError as error:
            raise InputError(
                f"cannot open {device} for OSDP; is it a serial port that this user may use?"
            ) from error
        self._thread = Thread(target=self._run, args=(line,), daemon=True)
        self._thread.start()

    def send(self, presentation: Presentation) -> None:
        if not presentation:
            return
        try:
            if presentation.card is None:
                raise InputError("they have no card number")
            card = card_read(int(presentation.card), self._bits)
        except InputError as error:
            self._not_sent(f"the panel is not told of {presentation.name}: {error}")
            return
        with self._lock:
            if reader := self._reader:
                self._drop_cards(reader)  # an earlier one must not live as long as this
            if reader and reader.is_sc_active() and reader.submit_event(card):
                self._expires = time.monotonic() + EXPIRY_SECONDS
            else:
                self._not_sent("the panel has no secure channel with this reader, so a card was not sent")

    def finish(self) -> None:
        time.sleep(max(0, (self._expires or 0) + 0.1 - time.monotonic()))

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _open(self) -> _Line:
        line = _Line(self._device, self._baud)
        line.port.write_timeout = 0.5
        return line

    def _run(self, line: _Line | None) -> None:
        while not self._stop.is_set():
            with suppress(OSError), closing(line or self._open()) as opened:
                self._serve(opened)
            line = None
            if not self._stop.is_set():
                self._trouble("cannot be heard")
                self._stop.wait(1)

    def _serve(self, line: _Line) -> None:
        """Until the port fails."""
        flags = [osdp.LibFlag.EnforceSecure]
        info = osdp.PDInfo(self._address, line, self._key, flags=flags, baud_rate=self._baud)
        capabilities = osdp.PDCapabilities([(each, 1, 1) for each in _CAPABILITIES])
        reader = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Warning, _answer)
        reader.start()
        self._reader, began = reader, time.monotonic()
        try:
            while not (self._stop.wait(0.05) or line.broken):
                while reader.get_command(-1):  # the library keeps every command for us
                    pass
                now = time.monotonic()
                with self._lock:
                    if self._expires and now > self._expires:
                        self._drop_cards(reader)
                line.secure = reader.is_sc_active()
                if line.secure and now - line.answered < _SILENT_SECONDS:
                    self._monitor.note("outputs", None, self)
                elif now - began > _SILENT_SECONDS:
                    self._trouble("is silent, or has another key")
        finally:
            with self._lock:
                self._reader = self._expires = None
            reader.teardown()

    def _drop_cards(self, reader: osdp.PeripheralDevice) -> None:
        queued, self._expires = self._expires, None
        if reader.flush_events():
            self._not_sent("the panel did not fetch a card in time, so it was dropped")
        elif queued:
            self._monitor.note("outputs", None, (self, "card"))

    def _not_sent(self, why: str) -> None:
        """The log has a match by now, so the door's health must say that nothing opened."""
        log.warning("%s", why)
        self._monitor.note("outputs", "card_not_sent", (self, "card"))

    def _trouble(self, what: str) -> None:
        if self._monitor.note("outputs", "panel", self):
            log.warning("the OSDP panel %s", what)


def _answer(command: osdp.Command) -> osdp.Command | None:
    """Lamps and buzzers are acknowledged. A new key or address is refused, as a restart would forget it."""
    match command:
        case commands.Status(type=osdp.StatusReportType.Local):
            return commands.Status(type=command.type, report=bytes(2))  # no tamper, no loss of power
        case commands.LED() | commands.Buzzer():
            return None
    raise osdp.NakError(osdp.NakCode.Record)
