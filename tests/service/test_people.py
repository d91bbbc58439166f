"""The routes for profiles, groups and doors' marks."""

import json

import pytest

from benchmarks.common import picture
from tests.gallery.fixtures import png
from tests.service.running import Client, running


@pytest.fixture
def clients(gallery):
    admin, front = gallery.grant("admin", "admin"), gallery.grant("front")
    with running(gallery) as url, Client(url, admin) as admin, Client(url, front) as front:
        yield admin, front


def test_people_groups_and_doors_are_managed(clients):
    admin, front = clients
    assert front.get("/v1/groups").status_code == front.get("/v1/profile?name=person-1").status_code == 403
    group = admin.post("/v1/groups?name=Staff", json={"doors": ["front"], "default": True}).json()
    ada = admin.post("/v1/profile?name=ada", json={"card": "007", "group": "staff"}).json()
    assert (ada["card"], ada["group"], ada["effective"]["doors"]) == ("7", "Staff", ["front"])
    assert admin.patch("/v1/profile?name=ada", json={"doors": ["frnt"]}).json()["code"] == "doubtful"
    assert admin.patch("/v1/profile?name=ada&force=true", json={"doors": ["frnt"]}).json()["card"] == "7"
    stale = admin.put(f"/v1/rules?name=ada&version={ada['version']}", json={})
    assert (stale.status_code, stale.json()["code"]) == (409, "changed")
    assert admin.patch("/v1/profile?name=ada", json={"crad": "1"}).status_code == 400
    assert admin.patch("/v1/profile?name=ada&verison=1", json={}).status_code == 400
    assert admin.patch(
        f"/v1/groups?name=Staff&version={group['version']}", json={"new_name": "Crew"}
    ).is_success
    assert [each["name"] for each in admin.get("/v1/groups").json()["groups"]] == ["Crew"]
    assert admin.delete("/v1/groups?name=Crew").status_code == 409
    assert admin.patch("/v1/door-marks?name=front", json={"needs_card": True}).json()["needs_card"]
    assert [door["name"] for door in admin.get("/v1/door-marks").json()["doors"]] == ["frnt", "front"]
    assert front.ask("identify", picture(1, 2)).json()["reason"] == "card_required"
    assert "card_required" in admin.get("/v1/events.csv?search=PERSON&outcome=denied").text
    for _ in range(2):
        foreseen = admin.delete("/v1/people?name=ada&keep_hours=true&dry_run=true").json()
        assert foreseen == {"removed": 0, "also": ["their card"]}


def test_a_manifests_columns_travel_from_the_plan_to_the_enrolment(clients, gallery):
    admin, _ = clients
    manifest = "path,person,finger,last_day,phone\n1.png,ada,left,2020-01-01,1"
    files = {"paths": b"staff/1.png\0staff/m.csv", "manifest": manifest.encode()}
    plan = admin.post("/v1/bulk/plan", files=files, data={"manifest_path": "staff/m.csv"}).json()
    assert plan["ignored_columns"] == ["phone"]
    form = {"name": "ada", "finger": "left", "settings": json.dumps(plan["people"][0]["settings"])}
    image = {"image": png(picture(3))}
    assert admin.post("/v1/bulk/finger", files=image, data=form | {"settings": "{"}).status_code == 400
    assert admin.post("/v1/bulk/finger", files=image, data=form).json()["added"] == 1
    assert gallery.attempt(picture(3), by="front").reason == "after_last_day"
