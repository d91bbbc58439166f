import json
import os
import shlex
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from itertools import islice
from pathlib import Path
from threading import Timer

import cv2
import numpy as np
import pytest

from benchmarks.common import picture
from openveinnet import InputError, load_matcher, watch
from openveinnet.gallery import Attempt, AttemptPolicy, Rules
from openveinnet.live import Server, door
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
    logged = [event.outcome for event in gallery.events(door="front", after=0) if event.action == "identify"]
    assert logged == [outcome for _, outcome, _ in OUTCOMES]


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
            ("", [folder, "--rotate=45"], "90, 180 or 270"),
            ("", [folder, "--fmr=1e-7"], "--fpir"),
            ("", [folder, "--claim=person-1", "--fpir=1e-5"], "--fmr"),
            ("", [folder, "--claim=person-1", "--shortlist=9"], "for a search"),
            ("ovn_wrong", [folder, *server, "--claim=person-1", "--fmr=1e-7"], "--fmr is for `serve`"),
            ("ovn_wrong", [folder, *server, "--log-days=9"], "--log-days is for `serve`"),
            ("", [folder, "--server", url], "needs an access key"),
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.parametrize("served", [False, True])
def test_a_presentation_costs_one_template_and_no_picture(gallery, served, monkeypatch):
    calls, extract = [], (kind := type(load_matcher(str(MODEL)))).extract
    monkeypatch.setattr(kind, "extract", lambda *given: calls.append(1) or extract(*given))
    monkeypatch.setattr(
        cv2, "imencode", lambda *given, encode=cv2.imencode: calls.append(0) or encode(*given)
    )
    with running(gallery) as url, Server(url, gallery.grant("front")) as server:
        found = watch(visit(1, rest=3) + visit(3) + visit(2), server if served else gallery)
        assert [each.name for each in found] == ["person-1", None, "person-2"]
    assert (calls.count(1), calls.count(0)) == (3, 3 * served)  # the only pictures are the uploads


@pytest.mark.parametrize("served", [False, True])
def test_past_the_deadline_the_door_stays_shut_and_the_log_shows_no_entry(
    gallery, location, served, monkeypatch
):
    monkeypatch.setattr(door, "DEADLINE_SECONDS", 0.5)
    gallery.load()
    with running(gallery) as url, Server(url, gallery.grant("front")) as server:
        with closing(sqlite3.connect(location, check_same_thread=False)) as other:
            other.execute("BEGIN IMMEDIATE")
            (release := Timer(1.5, other.rollback)).start()
            assert outcomes(watch(visit(1), server if served else gallery)) == [(None, "error", "late")]
            release.join()
        time.sleep(0.5)
        assert not gallery.events(outcome="match")


def test_a_match_that_comes_back_late_opens_nothing(gallery, monkeypatch):
    monkeypatch.setattr(door, "DEADLINE_SECONDS", 0.1)
    monkeypatch.setattr(gallery, "attempt", lambda *_, **__: time.sleep(0.7) or Attempt("match", "ada", None))
    assert outcomes(watch(visit(1), gallery)) == [(None, "error", "late")]


def test_watch_erases_no_history_and_shortens_no_retention(gallery, run, tmp_path):
    folder = saved([BLACK], tmp_path / "frames")
    assert run("watch", folder)[0] == 0 and gallery.retention() is None
    gallery.set_retention(400)
    assert run("watch", folder, "--log-days=30")[0] == 0 and gallery.retention() == 400


def test_a_pipe_does_not_pass_for_a_recording(gallery, tmp_path):
    os.mkfifo(tmp_path / "camera.mjpeg")
    with pytest.raises(InputError, match=r"is a pipe .* by a socket"):
        next(watch(tmp_path / "camera.mjpeg", gallery))


def test_a_rate_that_would_be_ignored_is_an_error_in_python_too(gallery):
    with pytest.raises(InputError, match="FMR is for a claim"):
        next(watch(visit(1), gallery, policy=AttemptPolicy(fmr=1e-7)))


@pytest.mark.parametrize(
    ("turned", "options"), [(np.s_[::-1, ::-1], ["--rotate", "180"]), (np.s_[:, ::-1], ["--mirror"])]
)
def test_a_camera_that_is_mounted_otherwise_is_told_and_turned(
    gallery, location, run, tmp_path, turned, options
):
    fingers = picture(1, 2), picture(2, 1), picture(1, 1), picture(2, 2)
    frames = [frame[turned] for finger in fingers for frame in [BLACK] * 5 + [finger] * 5]
    folder = saved(frames, tmp_path / "frames")
    _, out, err = run("watch", folder)
    assert out == "unknown\n" * 4 and err.count("--rotate 180 or --mirror") == 1
    check = "check", folder, "--matcher", MODEL, "--kind=crop", "--picture", tmp_path / "p.png"
    status, out, _ = run(*check, "--gallery", location)
    assert status == 3 and f"`check` {' '.join(options)}." in out
    assert "lies as the gallery's" in run(*check, "--gallery", location, *options)[1]
    assert run("watch", folder, *options)[1] == "match: person-1\nmatch: person-2\n" * 2
    assert run("enroll", "ada", f"{folder}/5.png", *options)[0] == 2
