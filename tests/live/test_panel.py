"""Against LibOSDP's control panel, over a pseudo-terminal."""

import os
import time
import tty
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from openveinnet import InputError
from openveinnet.live import Monitor, Presentation
from tests.live.scenes import saved, soon, visit

osdp = pytest.importorskip("osdp")
panel = pytest.importorskip("openveinnet.live.outputs.panel")

KEY, ADDRESS = "00112233445566778899AABBCCDDEEFF", 5


def admitted(card):
    return Presentation("ada", "match", None, None, 0.0, card)


class Wire(osdp.Channel):
    """The panel's end."""

    def __init__(self):
        self.near, self.far = os.openpty()
        tty.setraw(self.far)
        os.set_blocking(self.near, False)
        self.device, self.latest = os.ttyname(self.far), b""

    def read(self, max_bytes):
        with suppress(BlockingIOError):
            return os.read(self.near, max_bytes)
        return b""

    def write(self, buf):
        self.latest = bytes(buf)
        return os.write(self.near, buf)

    def flush(self):
        pass


@pytest.fixture
def bus(request):
    """A panel that polls. A parameter is its key, which may be None."""
    key, wire = getattr(request, "param", KEY), Wire()
    controller = osdp.ControlPanel(
        [osdp.PDInfo(ADDRESS, wire, key and bytes.fromhex(key))], osdp.LogLevel.Emergency
    )

    def card(seconds):
        return controller.get_event(ADDRESS, seconds)

    yield SimpleNamespace(wire=wire, controller=controller, card=card)
    controller.teardown()
    os.close(wire.near)
    os.close(wire.far)


@pytest.fixture
def reader(bus):
    with closing(panel.Panel(bus.wire.device, KEY, Monitor(), address=ADDRESS)) as reader:
        soon(lambda: reader._reader)
        bus.controller.start()
        yield reader


def secure(bus, reader):
    soon(
        lambda: bus.controller.is_sc_active(ADDRESS) and reader._reader and reader._reader.is_sc_active(), 30
    )


@pytest.mark.parametrize(
    ("number", "bits", "expected"),
    [
        (1 << 16 | 1, 26, "1 00000001 0000000000000001 0"),
        (0, 26, "0 00000000 0000000000000000 1"),
        (2**32 - 1, 34, "0" + "1" * 32 + "1"),
        (1 << 17, 37, "1" + "0" * 17 + "1" + "0" * 17 + "0"),  # the middle bit counts in both halves
        (5, 32, "0" * 29 + "101"),
    ],
)
def test_a_card_is_framed_as_panels_expect(number, bits, expected):
    card = panel.card_read(number, bits)
    assert "".join(f"{byte:08b}" for byte in card.data)[: card.bits] == expected.replace(" ", "")


def test_only_the_card_of_someone_who_is_let_in_reaches_the_panel(bus, reader, caplog):
    secure(bus, reader)
    for presentation in (
        Presentation(None, "denied", "disabled", None, 0.0),
        admitted(None),
        admitted(str(2**24 + 7)),
    ):
        reader.send(presentation)
    assert "no card number" in caplog.text and "too long" in caplog.text
    bus.controller.submit_command(ADDRESS, osdp.commands.Buzzer(rep_count=1))
    reader.send(admitted("65537"))
    assert bus.card(5) == panel.card_read(65537, 26) and bus.card(0.3) is None


def test_the_command_reports_a_fingers_card_to_the_panel(bus, gallery, run, tmp_path, monkeypatch):
    def once_secure(reader, presentation, send=panel.Panel.send):
        secure(bus, reader)  # a recording does not wait for the panel
        send(reader, presentation)

    monkeypatch.setattr(panel.Panel, "send", once_secure)
    gallery.change_person("person-1", card="4711")
    (tmp_path / "key").write_text(f"\ufeff{KEY.lower()}\r\n")
    options = "--osdp", bus.wire.device, "--osdp-key-file", tmp_path / "key", "--osdp-address", ADDRESS
    opened = panel.Panel._serve
    monkeypatch.setattr(panel.Panel, "_serve", lambda *given: bus.controller.start() or opened(*given))
    status, out, _ = run("watch", saved(visit(1) + visit(3), tmp_path / "frames"), *options, "--osdp-bits=34")
    assert (status, out) == (0, "match: person-1\nunknown\n")
    assert bus.card(1) == panel.card_read(4711, 34) and bus.card(0.1) is None


@pytest.mark.slow
def test_a_card_expires_while_the_panel_is_silent(bus, reader, caplog):
    secure(bus, reader)
    bus.controller.stop()
    time.sleep(0.1)
    reader.send(admitted("7"))
    time.sleep(panel.EXPIRY_SECONDS + 0.5)
    bus.controller.start()
    assert bus.card(2) is None and "dropped" in caplog.text
    assert "card_not_sent" in reader._monitor.health.outputs
    secure(bus, reader)
    reader.send(admitted("8"))
    assert bus.card(5) == panel.card_read(8, 26)
    soon(lambda: reader._monitor.health.outputs is None)


def test_a_reply_is_repeated_at_once_but_not_later_as_it_may_hold_a_card(bus, reader):
    def asked_again():
        bus.wire.write(bus.wire.latest)
        time.sleep(0.25)
        return bus.wire.read(4096)

    secure(bus, reader)
    time.sleep(0.3)
    bus.controller.stop()
    at_once = asked_again()
    time.sleep(1.2)
    later = asked_again()
    bus.controller.start()
    assert at_once and later == b""


@pytest.mark.parametrize("bus", [None, "ff" * 16], indirect=True)
def test_a_panel_without_the_key_gets_no_card(bus, reader):
    time.sleep(1)
    reader.send(admitted("7"))
    assert bus.card(0.5) is None and "card_not_sent" in reader._monitor.health.outputs


@pytest.mark.parametrize(
    ("key", "settings", "cause"),
    [
        ("secret", {}, "32 hexadecimal"),
        ("303132333435363738393a3b3c3d3e3f", {}, "default key"),
        (KEY, {"bits": 35}, "card length"),
        (KEY, {"address": 127}, "0 to 126"),
        (KEY, {}, "cannot open"),
    ],
)
def test_what_is_wrong_is_said_at_the_start(key, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        panel.Panel(str(tmp_path / "no-port"), key, Monitor(), **settings)
