import json
import os
import struct
import sys
import time
from contextlib import closing

import pytest

from benchmarks.common import picture
from openveinnet import InputError
from openveinnet.live import Monitor, Server, cards, door
from tests.live.scenes import saved, soon, visit
from tests.live.streams import jpeg
from tests.service.running import running


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "cards")
    return tmp_path / "cards"


@pytest.mark.parametrize("line", [b"0001234\n", b"1234\r\n", b" 1234\r", b"\x021234\x03", b"77\n\n1234\t"])
def test_a_number_is_the_same_however_a_reader_ends_it(pipe, line):
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        for byte in line:
            pipe.write_bytes(bytes([byte]))
        soon(lambda: reader.take() == "1234")
        assert reader.take() is None


@pytest.mark.parametrize(
    "line", [b"12AB\n", b"\xff12\n", b"1" * 100_000 + b"\n"], ids=["hex", "noise", "long"]
)
def test_a_line_that_is_no_number_leaves_no_card(pipe, line, caplog):
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        pipe.write_bytes(b"7\n" + line)
        soon(lambda: "no number" in caplog.text)
        time.sleep(0.1)
        assert reader.take() is None


def test_a_card_expires(pipe, monkeypatch):
    monkeypatch.setattr(cards, "CARD_SECONDS", 0.5)
    with closing(cards.CardReader(str(pipe), Monitor())) as reader:
        pipe.write_bytes(b"7\n")
        assert reader.take(wait=5) == "7"
        pipe.write_bytes(b"8\n")
        time.sleep(1)
        assert reader.take() is None


def test_a_serial_reader_that_is_unplugged_is_reported_and_taken_up_again(tmp_path, monkeypatch):
    pytest.importorskip("serial")
    monkeypatch.setattr(cards, "RETRY_SECONDS", 0.05)
    port, monitor, (first, second) = tmp_path / "port", Monitor(), (os.openpty(), os.openpty())
    port.symlink_to(os.ttyname(first[1]))
    with closing(cards.CardReader(str(port), monitor)) as reader:
        os.write(first[0], b"11\r")
        assert reader.take(wait=5) == "11"
        port.unlink()
        for end in first:
            os.close(end)
        soon(lambda: monitor.health.outputs == "card_reader")
        port.symlink_to(os.ttyname(second[1]))
        soon(lambda: monitor.health.outputs is None)
        os.write(second[0], b"22\r")
        assert reader.take(wait=5) == "22"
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


@pytest.mark.slow
def test_a_card_serves_one_presentation_and_only_its_holders_finger(at_front, gallery, pipe, monkeypatch):
    monkeypatch.setattr(door, "_CARD_WAIT_SECONDS", 0.3)
    steps = [
        (b"0011\n", 1, ("match", "person-1", "11")),
        (b"", 1, ("refused", "no_card", None)),
        (b"11\n", 2, ("no match", None, None)),
        (b"", 1, ("refused", "no_card", None)),
        (b"99\n", 1, ("no match", None, None)),
        (b"11\n", picture(1) // 12, ("refused", "too_dark", None)),
        (b"", 1, ("refused", "no_card", None)),
        (b"11\n22\n", 2, ("match", "person-2", "22")),
    ]

    def frames():
        for line, finger, _ in steps:
            pipe.write_bytes(line)
            yield from visit(finger)

    with closing(cards.CardReader(str(pipe))) as reader:
        found = [
            (each.outcome, each.name or each.reason, each.card) for each in at_front(frames(), cards=reader)
        ]
    assert found == [expected for *_, expected in steps]
    logged = [event.outcome for event in gallery.events(door="front", after=0) if event.action == "verify"]
    assert logged == ["match", "no match", "no match", "refused", "match"]


def test_a_finger_alone_gives_the_card_for_a_panel_unless_the_door_needs_one(at_front, gallery):
    found = [*at_front(visit(2)), *at_front(visit(2), claim="person-2")]
    assert [(each.name, each.card) for each in found] == [("person-2", "22")] * 2
    gallery.mark_door("front", needs_card=True, force=True)
    soon(lambda: [(each.reason, each.card) for each in at_front(visit(2))] == [("card_required", None)])


def test_the_command_reads_a_card_from_its_input_and_prints_no_number(gallery, run, tmp_path, monkeypatch):
    gallery.change_person("person-1", card="987654")
    (tmp_path / "typed").write_text("987654\n")
    command = "watch", saved(visit(1), tmp_path / "frames"), "--card-reader=-", "--json"
    with (tmp_path / "typed").open() as typed:
        monkeypatch.setattr(sys, "stdin", typed)
        _, out, err = run(*command, "--fmr=1e-6")
    assert json.loads(out)["name"] == "person-1" and "987654" not in out + err
    for option, cause in ("--claim=person-1", "each card"), ("--fpir=1e-5", "--fmr"):
        status, _, err = run(*command, option)
        assert status == 2 and cause in err


def test_a_server_searches_nobody_for_a_claim_without_name_or_card(gallery):
    with running(gallery) as url, Server(url, gallery.grant("front")) as server:
        for fields in {}, {"card": ""}, {"card": "11", "name": "person-1"}, {"card": "1A"}:
            with pytest.raises(InputError, match="400"):
                server.ask("POST", "verify", files={"image": jpeg(picture(1))}, data=fields)
