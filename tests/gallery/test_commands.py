import json
from pathlib import Path

import pytest

from benchmarks.common import picture
from openveinnet import Gallery, cli
from tests.gallery.fixtures import MODEL, png


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with the captures `FINGER-SHOT.png`, where `one` has finger 1."""
    monkeypatch.chdir(tmp_path)
    for finger in 1, 2:
        for shot in 0, 1:
            Path(f"{finger}-{shot}.png").write_bytes(png(picture(finger, shot)))
    Path("blank.png").write_bytes(png(0 * picture(1)))
    assert cli.main(["enroll", "one", "1-0.png", "--kind", "crop", "--keep-images"]) == 0
    notes = capsys.readouterr().err
    assert "Its key is" in notes and "crops of lying fingers" in notes
    return lambda line: (cli.main(line.split()), *capsys.readouterr())


def test_decisions_have_their_statuses_and_keys(run):
    status, out, _ = run("verify one 1-1.png --json")
    claim = json.loads(out)
    assert status == 0 and claim["match"] and claim["score"] > claim["threshold"]
    status, out, err = run("identify 1-1.png --json --fpir 1e-9")
    assert (status, json.loads(out)["name"]) == (0, "one") and "extrapolated" in err
    status, out, _ = run("identify 2-0.png --json")
    assert (status, json.loads(out)["name"], json.loads(out)["candidates"][0]["name"]) == (1, None, "one")
    assert run("verify one 2-0.png")[0] == 1 and run("identify 2-0.png")[1].startswith("unknown")


@pytest.mark.slow
def test_a_gallery_is_managed(run):
    assert (
        run("enroll two 2-0.png 2-1.png --finger left")[1]
        == "enrolled two, finger left: 2 new captures, 2 in all\n"
    )
    for line in "backup b.db", "rename two =1+1", "remove one", "rekey", "compact":
        assert run(f"gallery {line}")[0] == 0
    assert run("gallery list")[1] == "=1+1: left (2 captures)\n"
    assert run("gallery restore b.db --gallery r.db")[0] == 0
    assert run(f"gallery migrate --matcher {MODEL} --drop-missing --gallery r.db")[0] == 0
    people = json.loads(run("gallery list --json --gallery r.db")[1])["people"]
    assert people == [{"name": "one", "fingers": [{"label": "default", "captures": 1, "images": 1}]}]
    assert run("gallery grant door-1")[1].startswith("ovn_")
    facts = json.loads(run("gallery info --json")[1])
    assert facts["access_keys"] == [{"holder": "door-1", "role": "reader"}] and facts["kind"] == "crop"
    assert run("gallery revoke door-1")[0] == 0 and "revoke key of door-1" in run("gallery log --limit 1")[1]


def test_failures_are_one_line(run):
    for line, status, message in [
        ("enroll two blank.png", 3, "blank.png is refused"),
        ("enroll two 1-1.png", 2, "already enrolled for one"),
        ("enroll two 2-0.png gone.png", 2, "gone.png does not exist"),
        ("enroll two gone.png --gallery typo.db", 2, "gone.png does not exist"),
        (f"enroll {'x' * 101} 2-0.png --gallery typo.db", 2, "1 to 100 characters"),
        ("verify two 1-1.png", 2, "two is not enrolled"),
        ("verify one blank.png", 3, "refused"),
        ("verify one 1-1.png --gallery typo.db", 2, "no gallery at typo.db"),
        ("verify one 1-1.png --key-file gone", 2, "is missing"),
        ("identify 1-1.png --fpir 5", 2, "between 0 and 1"),
        ("gallery restore gallery.db --gallery 1-0.png --replace", 2, "not a database"),
        ("gallery revoke nobody", 2, "no access key"),
        ("gallery", 2, "Missing command"),
    ]:
        got, out, err = run(line)
        assert (got, out, err.count("\n")) == (status, "", 1) and message in err, line
    assert run("gallery list")[1] == "one: default (1 capture)\n" and not Path("typo.db").exists()


def test_each_option_changes_one_rule(run):
    assert run("gallery rules one --door front --door back --last-day 2999-01-01")[0] == 0
    assert run("identify 1-1.png --door front")[0] == 0
    assert run("verify one 1-1.png --door side")[:2] == (1, "denied: this person may not use this door\n")
    rules = json.loads(run("gallery rules one --disable --last-day= --json")[1])
    assert (rules["disabled"], rules["last_day"], rules["doors"]) == (True, None, ["front", "back"])
    assert run("identify 1-1.png --door front")[0] == 1
    assert run("gallery log --outcome denied --door front")[1].endswith("denied  one  (disabled)\n")
    assert run("gallery rules one --hours whenever")[0] == run("gallery rules nobody --clear")[0] == 2
    assert run("gallery rules one --clear")[0] == run("identify 1-1.png")[0] == 0


def test_locks_and_attendance(run):
    with Gallery("gallery.db") as gallery:
        gallery.attempt("1-1.png", by="front")
        gallery.attempt("2-0.png", "one", by="front")
    assert run("gallery locks --name-failures 1")[1].startswith("one: locked for")
    assert run("gallery unlock one")[0] == 0
    assert run("gallery locks --name-failures 1")[1] == "nothing is locked\n"
    assert run("gallery time-zone utc")[1] == "UTC\n"
    assert run("gallery attendance --out days.csv")[1] == "wrote 1 row to days.csv\n"
    assert Path("days.csv").read_bytes().decode() == run("gallery attendance")[1]
    assert run("gallery attendance --out gallery.db")[0] == 2


def test_a_manifest_is_imported_twice(run):
    rows = "2-0.png,two,left", "blank.png,two,left", "2-1.png,two,left", "1-1.png,three,left"
    Path("staff.csv").write_text("\n".join(["path,person,finger", *rows]))
    for added in 2, 0:
        status, out, _ = run("gallery import staff.csv --json")
        result = json.loads(out)
        assert (status, result["fingers"], result["added"]) == (0, 1, added)
        reasons = {Path(each["path"]).name: each["reason"] for each in result["refused"]}
        assert reasons.keys() == {"blank.png", "1-1.png"} and "one" in reasons["1-1.png"]
    Path("bare").mkdir()
    for slip in "nowhere", "bare":
        assert run(f"gallery import {slip} --gallery new.db")[0] == 2 and not Path("new.db").exists()


def test_groups_cards_and_doors_are_managed(run):
    assert run("gallery group Staff --new --default --door front --last-day 2999-01-01")[0] == 0
    status, _, err = run("gallery add two --card 007 --door frnt")
    assert status == 2 and "did you mean 'front'" in err
    status, out, err = run("gallery add two --card 007 --door frnt --force --group staff")
    assert status == 0 and "2999-01-01 (by their group)" in out and "check its spelling" in err
    cleared = json.loads(run("gallery rules two --clear --json")[1])
    assert (cleared["card"], cleared["doors"], cleared["effective"]["doors"]) == ("7", [], ["front"])
    assert run("gallery group Staff --rename Crew")[0] == 0 and run("gallery group Crew --remove")[0] == 2
    assert run("gallery list --search two")[1] == "two: no finger; group Crew; card 7\n"
    assert run("gallery groups")[1] == "Crew: 1 member, and everyone in no group\n"
    assert run("gallery door front --direction in --needs-card")[1] == "front: leads in, needs a card\n"
    status, out, _ = run("verify one 1-1.png --door front")
    assert status == 1 and "needs a card" in out
    assert run("gallery door front --direction none --no-card")[0] == 0 and run("gallery door back")[0] == 2
    for line in "gallery log --door Front", "gallery attendance --door Front", "gallery grant fornt":
        assert "did you mean 'front'" in run(line)[2]
    run("gallery revoke fornt")
    assert run("gallery door")[1] == "front: neither in nor out\n"


def test_the_log_is_shown_in_a_named_zone_and_a_removal_says_what_it_erases(run):
    run("gallery time-zone Asia/Tokyo")
    _, out, err = run("gallery log --search ON")
    assert "+09:00  -  enroll" in out and "Asia/Tokyo" in err
    assert run("gallery log --out log.csv")[0] == 0 and "Asia/Tokyo,UTC+09:00" in Path("log.csv").read_text()
    assert run("gallery log --out gallery.db")[0] == run("gallery log --out log.csv --after 1")[0] == 2
    foreseen = "would erase 1 capture of one, and also their name in the log\n"
    assert run("gallery remove one --dry-run")[1] == foreseen
    assert run("gallery remove one --keep-hours")[1] == "erased 1 capture of one\n"
    assert run("gallery list")[1] == "one: no finger\n"
