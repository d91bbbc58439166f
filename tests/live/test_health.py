import json
import socket
import time
from types import SimpleNamespace

import cv2
import pytest

from openveinnet import InputError
from openveinnet.live import Health, Monitor
from openveinnet.live.outputs.hooks import Hook
from tests.live.scenes import saved, soon, visit


def test_health_is_told_at_the_start_at_each_change_and_regularly():
    monitor, told = Monitor(), []

    def tell(health):
        told.append(health)
        raise InputError("the server is away")

    with monitor.telling(tell, every=0.05):
        soon(lambda: told.count(Health()) >= 2)
        assert monitor.note("outputs", "panel", 1) and not monitor.note("outputs", "panel", 1)
        monitor.note("outputs", "broker", 2)
        soon(lambda: Health(outputs="broker,panel") in told)
        monitor.note("outputs", None, 1)
    assert told[-1] == Health(outputs="broker")


def test_a_slow_listener_keeps_nobody_waiting():
    with (monitor := Monitor()).telling(lambda health: time.sleep(0.5)):
        began = time.monotonic()
        monitor.camera("lost")
        assert time.monotonic() - began < 0.4


def test_a_failed_relay_shows_in_the_health_and_only_when_asked_for(gallery, run, tmp_path):
    command = "watch", saved(visit(1), tmp_path / "frames"), "--json", "--on-match=false"
    assert [json.loads(line)["outcome"] for line in run(*command)[1].splitlines()] == ["match"]
    lines = list(map(json.loads, run(*command, "--health")[1].splitlines()))
    assert [line["health"]["hook"] for line in lines if "outcome" not in line] == [None, "failed"]


def logged(gallery):
    return [(each.action, each.outcome, each.reason) for each in gallery.events(door="front", after=0)]


def test_each_failure_of_the_relay_follows_its_match_in_the_log(at_front, gallery):
    found = at_front(2 * visit(1), monitor=(monitor := Monitor()), outputs=[Hook("false", monitor)])
    expected = []
    for code in "failed", "failed_2_times":
        assert next(found)
        expected += [("identify", "match", None), ("hook", "fault", code)]
        soon(lambda expected=expected: logged(gallery) == expected)
    found.close()


def test_a_door_whose_camera_does_not_open_never_seems_sound(at_front, gallery, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: time.sleep(0.1) or SimpleNamespace(isOpened=bool))
    for _ in range(2):  # as systemd would start it
        with pytest.raises(InputError, match="cannot open"):
            next(at_front(0))
    assert logged(gallery) == [("camera", "fault", "lost")]
    assert [(door.state, door.camera) for door in gallery.doors()] == [("faulty", "lost")]


def test_systemds_watchdog_is_fed_and_hooks_cannot_feed_it(gallery, run, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        _, out, err = run("watch", saved(visit(1), tmp_path / "frames"), "--on-match=env")
        assert systemd.recv(100, socket.MSG_DONTWAIT) == b"READY=1\nWATCHDOG=1"
    assert out == "match: person-1\n" and "OPENVEINNET_NAME" in err and "NOTIFY_SOCKET" not in err


def test_an_option_of_equipment_that_is_not_there_is_an_error(gallery, run, tmp_path):
    for option, cause in ("--osdp-bits=34", "needs --osdp"), ("--mqtt-unencrypted", "needs --mqtt"):
        status, _, err = run("watch", tmp_path, option)
        assert status == 2 and cause in err
