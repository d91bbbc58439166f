"""The routes that the page builds its questions and its bulk enrolment on."""

import pytest

from benchmarks.common import picture
from openveinnet import load_dataset
from openveinnet.gallery.bulk import fingers_by_person
from tests.service.running import Client, running


@pytest.fixture
def admin(gallery):
    with running(gallery) as url, Client(url, gallery.grant("desk", "admin")) as client:
        yield client


def plan(admin, paths, manifest=None, manifest_path="set/list.csv"):
    files = {"paths": "\0".join(paths).encode()} | ({"manifest": manifest} if manifest else {})
    return admin.post("/v1/bulk/plan", files=files, data={"manifest_path": manifest_path} if manifest else {})


def test_a_check_changes_nothing_and_the_api_still_takes_a_name_on_trust(admin, gallery):
    logged = gallery.events()
    for name, finger, labels, label in [
        ("person-1", 1, ["default"], "default"),
        ("person-1", 3, ["default"], None),
        ("person", 1, [], None),
    ]:
        answer = admin.ask("enroll/check", picture(finger, 2), name=f" {name}").json()
        assert answer == {"name": name, "labels": labels, "label": label}
    assert gallery.events() == logged
    assert admin.ask("enroll", picture(1, 2), name="person-1", finger="1").json()["code"] == "other_label"
    new = {"name": "person-1", "finger": "3"}
    assert admin.ask("enroll", picture(3, 2), **new, same_person="false").json()["code"] == "name_taken"
    assert admin.ask("bulk/finger", picture(3, 2), **new).json()["name_taken"]
    assert admin.ask("enroll", picture(3, 2), **new).is_success


def test_keys_are_granted_and_revoked_but_not_ones_own(admin, gallery):
    granted = admin.post("/v1/keys", json={"holder": " front "}).json()
    assert vars(gallery.authenticate(granted["key"])) == {"holder": "front", "role": "reader"}
    assert [key["holder"] for key in admin.get("/v1/keys").json()["keys"]] == ["desk", "front"]
    for wrong, status in ({"holder": "front"}, 409), ({"holder": "x", "rol": "admin"}, 400):
        assert admin.post("/v1/keys", json=wrong).status_code == status
    assert [admin.delete(f"/v1/keys?holder={holder}").status_code for holder in ("desk", "front")] == [
        409,
        204,
    ]
    assert gallery.authenticate(granted["key"]) is None


def test_a_blank_or_misspelt_reader_does_not_reset_them_all(admin, gallery):
    for query in "reader=", "reader=%20", "door=front":
        assert admin.delete(f"/v1/sensor?{query}").status_code == 400
    assert admin.delete("/v1/sensor?reader=front").status_code == 204
    assert [event.action for event in gallery.events(2)] == [
        "reset sensor of front",
        "grant admin key to desk",
    ]


def test_a_plan_from_paths_is_what_the_folder_itself_gives(admin, tmp_path):
    paths = [f"set/{name}/{shot}.PNG" for name in ("10", "2", "José", "person-1") for shot in (1, 2)]
    paths += ["set/2/._1.png", "set/2/Thumbs.db", "set/__MACOSX/2/1.png", "set/figure.png"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    found = plan(admin, paths[::-1]).json()
    assert [
        (person["name"], {f["label"]: [tmp_path / path for path in f["paths"]] for f in person["fingers"]})
        for person in found["people"]
    ] == list(fingers_by_person(load_dataset(tmp_path / "set")))
    assert [person["enrolled"] for person in found["people"]] == [False, False, False, True]
    assert found["unused"] == 1


def test_a_plan_knows_only_the_files_that_were_listed(admin, tmp_path):
    (on_server := tmp_path / "real.png").touch()
    paths = ["set/lists/all.csv", "set/é.png"]
    saved = "Path;Person;Finger\r\n..\\é.png;Zoë;left\r\n".encode("utf-8-sig")
    (person,) = plan(admin, paths, saved, paths[0]).json()["people"]
    assert (person["name"], person["fingers"][0]["paths"]) == ("Zoë", ["set/é.png"])
    for answer, reason in [
        (plan(admin, paths, f"path,finger\n{on_server},a".encode(), paths[0]), "set/lists/all.csv, line 2: "),
        (plan(admin, paths, saved), "the manifest's own path"),
        (plan(admin, [str(on_server)]), "give the files of one folder"),
        (plan(admin, ["set/../a/1.png"]), "give the files of one folder"),
        (plan(admin, ["set/" + "a/" * 40 + "1.png"]), "a folder may hold"),
        (plan(admin, ["set/notes.txt"]), "found no images in set;"),
    ]:
        assert answer.status_code == 400 and answer.json()["detail"].startswith(reason)
