"""The first release's galleries open whole, and take on what came later."""

import json
import shutil
from pathlib import Path

import pytest

from tests.release.stored import ADA, CLEO, FIRST_MODEL, JOSE, STRANGER, access_keys, assert_kept, done, run
from tests.service.serve_process import ask, serving

PEOPLE = {
    "ada": [{"label": "left-index", "captures": 2, "images": 2}],
    "cleo": [{"label": "default", "captures": 1, "images": 0}],
    "José/指 2": [{"label": "default", "captures": 1, "images": 1}],
}
KEYS = {"door-1": "reader", "door-2": "reader", "office": "admin"}


def assert_whole(name):
    """The gallery in use holds all that `gallery.db` did, or `backup.db`, which still has cleo."""
    people = [{"name": n, "fingers": f} for n, f in PEOPLE.items() if n != "cleo" or name == "backup"]
    assert_kept(people, done("gallery list")["people"])
    keys = [{"holder": holder, "role": role} for holder, role in KEYS.items()]
    info = {"model_sha256": FIRST_MODEL[1], "kind": "frame", "pose": "standing", "calibrated_fmr": 0.01}
    assert_kept(info | {"access_keys": keys}, done("gallery info"))
    assert_kept({"score": 0.790818, "references": 2}, done(f"verify ada {ADA}"))
    assert_kept({"score": 0.441421}, done(f"verify 'José/指 2' {JOSE} --fmr 0.001"))
    assert_kept({"status": 1, "json": {"score": 0.162067}}, run(f"verify ada {STRANGER}"))
    assert done(f"identify {JOSE} --fpir 0.05")["name"] == "José/指 2"
    assert run(f"identify {STRANGER}")["status"] == 1


def assert_serves_a_door():
    Path("frames/still").mkdir()
    for number in range(6):
        shutil.copy(ADA, f"frames/still/{number}.png")
    (entry,) = done("gallery attendance --door door-1")["attendance"]
    assert (entry["name"], entry["entries"]) == ("ada", 1)
    assert done("watch frames/still --log-days 36500")["name"] == "ada"
    done("gallery rules ada --door front")
    assert done("watch frames/still --log-days 36500")["reason"] == "wrong_door"
    done("gallery rules ada --clear")


def test_a_gallery_has_its_log_people_keys_and_scores():
    assert_kept(json.loads(Path("events.json").read_bytes()), done("gallery log")["events"])
    assert_whole("gallery")


def test_it_serves_a_door():
    assert_serves_a_door()


@pytest.mark.slow
def test_its_access_keys_work_but_for_the_revoked_one():
    keys = access_keys()
    with serving("--matcher default") as url:
        assert ask(url, keys["door-1"], "POST /v1/verify", ADA, name="ada").json()["match"] is True
        assert ask(url, keys["office"], "GET /v1/people").status_code == 200
        assert ask(url, keys["lost"], "GET /v1/me").status_code == 401


def test_it_is_edited_copied_and_rekeyed():
    assert_kept({"added": 1, "captures": 3}, done(f"enroll ada {ADA}"))
    assert done("enroll ada frames/0001_1/1_1.png")["added"] == 0
    for line in "rename ada eve", "backup copy.db", "rekey --new-key-file new.key":
        done(f"gallery {line}")
    assert done(f"verify eve {ADA} --key-file new.key")["match"]
    assert done(f"verify eve {ADA} --gallery copy.db")["match"]


def test_a_backup_is_restored():
    assert_kept({"score": 0.730344}, done(f"verify cleo {CLEO} --gallery backup.db"))
    assert done("gallery restore backup.db --replace")["people"] == 3
    assert_whole("backup")


def test_a_gallery_of_embeddings_keeps_its_scoring(monkeypatch):
    monkeypatch.setenv("OPENVEINNET_GALLERY", "embedding.db")
    assert_kept({"people": 2, "captures": 3, "kind": "crop", "pose": "lying"}, done("gallery info"))
    assert_kept({"finger": "right", "score": 0.921394}, run("verify ben b/0001_2/2_1.png")["json"])


def test_a_gallery_moves_to_the_newest_model_and_back():
    people = done("gallery list")
    assert done("gallery migrate")["captures"] == 3
    assert_kept({"calibrated_fmr": None}, info := done("gallery info"))
    assert info["model_sha256"] != FIRST_MODEL[1] and done("gallery list") == people
    assert [run(f"identify {image}")["json"]["name"] for image in (ADA, STRANGER)] == ["ada", None]
    assert run(f"enroll ada {ADA} --matcher v1")["status"] == 2

    done("gallery migrate --matcher v1")
    assert run(f"verify 'José/指 2' {JOSE}")["json"]["score"] == pytest.approx(0.441421, abs=1e-3)
