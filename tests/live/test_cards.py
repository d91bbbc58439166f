import os
import struct
from contextlib import closing

import pytest

from openveinnet import InputError
from openveinnet.live import Monitor, cards
from tests.live.scenes import soon


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "cards")
    return tmp_path / "cards"


@pytest.mark.parametrize("line", [b"0001234\n", b"1234\r\n", b" 1234\r", b"\x021234\x03", b"77\n\n1234\t"])
def test_a_number_is_the_same_however_a_reader_ends_it(pipe, line):
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        for byte in line:
            pipe.write_bytes(bytes([byte]))
        soon(lambda: reader.shown() == "1234")
        reader.spend("1234")
        assert reader.shown() is None


@pytest.mark.parametrize(
    "line", [b"12AB\n", b"\xff12\n", b"1" * 100_000 + b"\n"], ids=["hex", "noise", "long"]
)
def test_a_line_that_is_no_number_leaves_no_card(pipe, line, caplog):
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        pipe.write_bytes(b"7\n" + line)
        soon(lambda: "no number" in caplog.text and reader.shown() is None)


def test_a_card_expires(pipe, monkeypatch):
    monkeypatch.setattr(cards, "CARD_SECONDS", 0.5)
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        pipe.write_bytes(b"7\n")
        assert reader.shown(wait=5) == "7"
        soon(lambda: reader.shown() is None)


def test_a_serial_reader_that_is_unplugged_is_reported_and_taken_up_again(tmp_path, monkeypatch):
    pytest.importorskip("serial")
    monkeypatch.setattr(cards, "RETRY_SECONDS", 0.05)
    port, monitor, (first, second) = tmp_path / "port", Monitor(), (os.openpty(), os.openpty())
    port.symlink_to(os.ttyname(first[1]))
    with closing(cards.CardReader(str(port), monitor)) as reader:
        os.write(first[0], b"11\r")
        assert reader.shown(wait=5) == "11"
        port.unlink()
        for end in first:
            os.close(end)
        soon(lambda: monitor.health.outputs == "card_reader")
        port.symlink_to(os.ttyname(second[1]))
        soon(lambda: monitor.health.outputs is None)
        os.write(second[0], b"22\r")
        soon(lambda: reader.shown() == "22")
    for end in second:
        os.close(end)


def test_a_keyboards_events_give_what_it_typed():
    def key(code):  # as in linux/input-event-codes.h: a scan code, the press, a report, and the release
        return b"".join(
            struct.pack("llHHi", 0, 0, *event) for event in [(4, 4, 1), (1, code, 1), (0, 0, 0), (1, code, 0)]
        )

    assert cards.typed(b"".join(map(key, [11, 2, 42, 10, 82, 73, 28, 30, 96]))) == b"01909\n?\n"


def test_a_reader_that_is_not_there_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    for name, cause in ("none", "No such file"), ("file", "no device"):
        with pytest.raises(InputError, match=cause):
            cards.CardReader(str(tmp_path / name), Monitor())
