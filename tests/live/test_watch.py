import json
import shlex
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from itertools import islice
from pathlib import Path

import cv2
import pytest

from benchmarks.gallery_common import picture
from openveinnet import InputError, cli, watch
from openveinnet.gallery import AttemptPolicy, Rules
from openveinnet.live import Server, hooks, sources
from tests.gallery.fixtures import MODEL, names, sql
from tests.live.scenes import BLACK, filmed, saved, visit
from tests.service.running import answering, running

DAY = 1, picture(1) // 12, 2, 3, 3, 1
OUTCOMES = [
    ("person-1", "match", None),
    (None, "refused", "too_dark"),
    (None, "denied", "wrong_door"),
    (None, "unknown", None),
    (None, "unknown", None),
    (None, "locked", "locked_out"),
]


def outcomes(found):
    return [(each.name, each.outcome, each.reason) for each in found]


@pytest.fixture
def run(location, capfd, monkeypatch):
    monkeypatch.setenv("OPENVEINNET_GALLERY", location)
    return lambda *words: (cli.main(list(map(str, words))), *capfd.readouterr())


@pytest.mark.parametrize("served", [False, True])
def test_rules_lockout_and_the_log_are_the_same_here_and_at_a_server(gallery, served):
    gallery.set_rules("person-2", Rules(doors=("back",)))
    frames = [frame for finger in DAY for frame in visit(finger)]
    if served:
        with running(gallery, reader_failures=2) as url, Server(url, gallery.grant("front")) as server:
            found = list(watch(frames, server))
    else:
        found = list(watch(frames, gallery, door="front", policy=AttemptPolicy(reader_failures=2)))
    assert outcomes(found) == OUTCOMES and list(map(bool, found)) == [True] + [False] * 5
    assert [event.outcome for event in gallery.events(door="front", after=0)] == [o for _, o, _ in OUTCOMES]


def test_a_claim_is_verified(gallery):
    frames, expected = visit(1) + visit(2), [("person-1", "match", None), (None, "no match", None)]
    assert outcomes(watch(frames, gallery, claim="person-1")) == expected
    with running(gallery) as url, Server(url, gallery.grant("front")) as server:
        assert outcomes(watch(frames, server, claim="person-1")) == expected


def test_only_a_match_drives_the_relay_and_a_name_stays_data(gallery, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery.rename("person-1", name := "$(touch x); -é")
    Path("hook.py").write_text(
        "import os, sys; print('noise')\n"
        "told = [os.environ['OPENVEINNET_' + key] for key in ('NAME', 'OUTCOME')]\n"
        "print(ascii(told), file=open(sys.argv[1], 'a')); sys.exit(1)"
    )
    hook, folder = f"{shlex.quote(sys.executable)} hook.py", saved(visit(1) + visit(3), tmp_path / "frames")
    Path(folder, "20.5.png").write_bytes(b"cut off")
    status, out, err = run("watch", folder, "--json", f"--on-match={hook} in", f"--on-other={hook} out")
    assert status == 0 and [json.loads(line)["name"] for line in out.splitlines()] == [name, None]
    assert (
        Path("in").read_text() == f"{[name, 'match']!a}\n" and Path("out").read_text() == "['', 'unknown']\n"
    )
    assert "hold still" in err and "a hook failed" in err and "skipping a frame" in err
    assert not Path("x").exists()


def test_a_hook_that_hangs_is_ended(gallery, run, tmp_path, monkeypatch):
    monkeypatch.setattr(hooks, "LIMIT_SECONDS", 0.2)
    hook = shlex.join([sys.executable, "-c", "import time; time.sleep(600)"])
    status, out, err = run("watch", filmed(visit(1), tmp_path / "a.mkv"), "--on-match", hook)
    assert (status, out) == (0, "match: person-1\n") and "timed out" in err


def test_what_is_wrong_at_the_start_is_said_at_once(gallery, run, tmp_path):
    folder, key = saved([BLACK], tmp_path / "frames"), tmp_path / "key"
    (tmp_path / "a.mp4").write_text("no video")
    with running(gallery) as url:
        server = "--server", url, "--access-key-file", key
        for secret, words, cause in (
            ("", [tmp_path / "nothing"], "does not exist"),
            ("", [tmp_path / "a.mp4"], "no video"),
            ("", [f"{folder}/0.png"], "one image"),
            ("", [tmp_path], "no images"),
            ("", [folder, "--fps=0"], "frame rate"),
            ("", [folder, "--on-match=no-such-relay"], "program"),
            ("", [folder, "--server", url], "needs a reader's key"),
            ("ovn_wrong", [folder, *server], "does not know"),
            (gallery.grant("boss", "admin"), [folder, *server], "administrator's key"),
            ("ovn_wrong", [folder, *server, "--fpir=0.0001"], "--fpir is for `serve`"),
        ):
            key.write_text(secret)
            status, out, err = run("watch", *words)
            assert (status, out) == (2, "") and cause in err.splitlines()[-1]
        key.write_text(f"\ufeff{gallery.grant('front')} \r\n\r\n")
        note = "note: no finger lay still in these frames; `identify` takes single captures\n"
        assert run("watch", folder, *server) == (0, "", note)


def test_a_damaged_gallery_opens_nothing(gallery):
    found = watch(visit(1) + visit(1), gallery)
    assert next(found)
    sql(gallery, "UPDATE captures SET template = :noise", noise=b"0" * 64)
    assert outcomes(found) == [(None, "error", "gallery_unusable")]


def test_a_server_that_fails_in_any_way_opens_nothing():
    answers = [
        None,
        (500, b'{"name": "a"}'),
        (200, b"<html>"),
        (200, b'{"name": 1}'),
        (200, b'{"match": true}'),
    ]
    answers.append((200, b'{"name": "a"}'))

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if answer := (200, b'{"refusal": null}') if "preview" in self.path else answers.pop(0):
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(answer[1])

    with answering(Failing) as (url, own), Server(url, "ovn_key") as server:
        found = watch(7 * visit(1), server)
        assert [each.outcome for each in islice(found, 6)] == ["error"] * 5 + ["match"]
        own.shutdown()  # it keeps its port, and answers no more
        assert outcomes(found) == [(None, "error", "unreachable")]


def test_a_camera_that_is_unplugged_is_waited_for(gallery, monkeypatch, caplog):
    plugs = [visit(1)[:-12], None, None, visit(2)]

    class Camera:
        def __init__(self, *_):
            self.frames = plugs.pop(0) if plugs else None

        def isOpened(self):
            return self.frames is not None

        def get(self, _):
            return 15

        def read(self):
            return (True, self.frames.pop(0)) if self.frames else (False, None)

        def release(self):
            self.frames = None

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    monkeypatch.setattr(sources, "RETRY_SECONDS", 0.01)
    with closing(watch(0, gallery)) as found:
        assert [each.name for each in islice(found, 2)] == ["person-1", "person-2"]
    assert "gives no frames" in caplog.text
    with pytest.raises(InputError, match="cannot open the camera 0"):
        next(watch(0, gallery))


def test_a_stream_is_taken_up_again_and_its_password_is_not_shown(gallery, monkeypatch, caplog):
    fingers = [1, 2]

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if fingers else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for frame in visit(fingers.pop(0), fps=25) if fingers else ():
                jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(0.001)

    monkeypatch.setattr(sources, "RETRY_SECONDS", 0.01)
    monkeypatch.delenv("http_proxy", raising=False)
    with answering(Stream) as (url, _), closing(watch(f"{url}/cam?pass=hunter2", gallery)) as found:
        assert [each.name for each in islice(found, 2)] == ["person-1", "person-2"]
    assert "/cam gives no frames" in caplog.text and "hunter2" not in caplog.text


def test_enrolment_asks_three_times_and_leaves_out_the_odd_one(gallery, run, tmp_path):
    thrice = [frame for shot in range(3) for frame in visit(picture(3, shot))]
    status, out, err = run("enroll", "three", filmed(visit(picture(3) // 12) + thrice, tmp_path / "a.avi"))
    assert status == 0 and "3 new captures" in out and "(3 of 3)" in err and "does not count" in err
    mixed = visit(5) + visit(picture(4, 0)) + visit(picture(4, 1))
    status, out, err = run("enroll", "four", saved(mixed, tmp_path / "mixed"))
    assert status == 0 and "2 new captures" in out and "presentation 1 does not match" in err
    status, _, err = run("enroll", "five", saved(visit(5), tmp_path / "once"))
    assert status == 3 and "1 of 3" in err and "five" not in names(gallery)
    assert [each.name for each in watch(visit(3) + visit(4) + visit(5), gallery)] == ["three", "four", None]
    assert run("enroll", "six", "none.mp4", "--gallery", tmp_path / "new.db")[0] == 2
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize("dimmed", [1, 12])
def test_a_rig_is_checked_from_its_frames(run, tmp_path, dimmed):
    frames = [f for finger in (1, 2, 3) for shot in (0, 1) for f in visit(picture(finger, shot) // dimmed)]
    options = "--matcher", MODEL, "--kind=crop", "--json", "--picture", tmp_path / "pattern.png"
    status, out, _ = run("check", saved(frames, tmp_path / "frames"), *options)
    assert (status, json.loads(out)["captures"]) == (0 if dimmed == 1 else 3, 6)


def test_frames_without_a_finger_end_in_a_note(gallery, run, tmp_path):
    status, out, err = run("watch", saved([BLACK], tmp_path / "frames"))
    assert (status, out) == (0, "") and "no finger lay still" in err
