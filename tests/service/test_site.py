import csv
import io

import pytest

from benchmarks.common import picture
from tests.gallery.fixtures import on_both
from tests.service.running import Client, running


@pytest.fixture
def clients(gallery):
    admin, front = gallery.grant("admin", "admin"), gallery.grant("front")
    with running(gallery, name_failures=1, reader_failures=2) as url:  # noqa: SIM117
        with Client(url, admin) as admin, Client(url, front) as front:
            yield admin, front


def test_rules_are_set_and_a_denial_is_no_match(clients):
    admin, front = clients
    rules = "/v1/rules?name=person-1"
    assert admin.put(rules, json={"doors": ["back"], "last_day": "2999-01-01", "first_day": ""}).is_success
    assert admin.get(rules).json() == admin.get("/v1/people").json()["rules"]["person-1"]
    denial = {"reason": "wrong_door", "outcome": "denied", "match": False, "name": None}
    assert front.ask("identify", picture(1, 2)).json() == denial
    assert front.ask("verify", picture(1, 2), name="person-1").json() == denial
    for wrong in {"door": ["front"]}, {"hours": ["soon"]}, {"last_day": "1/2/2027"}, {"disabled": "no"}, None:
        assert admin.put(rules, json=wrong).status_code == 400
    assert admin.get(rules).json()["doors"] == ["back"]
    assert admin.put("/v1/rules?name=nobody", json={}).status_code == 404
    assert admin.put(rules, json={}).is_success
    assert front.ask("identify", picture(1, 2)).json() == {"name": "person-1"}
    assert admin.put("/v1/time-zone?name=asia/tokyo").json() == {"time_zone": "Asia/Tokyo"}
    assert admin.put("/v1/time-zone?name=Mars").status_code == 400


def test_locks_are_seen_and_lifted(clients):
    admin, front = clients
    front.ask("verify", picture(2), name="person-1")
    front.ask("identify", picture(3))
    locks = admin.get("/v1/locks").json()["locks"]
    assert [(lock["name"], lock["door"]) for lock in locks] == [("person-1", None), (None, "front")]
    assert admin.delete("/v1/locks").status_code == 400
    for which in "name=person-1", "door=front":
        assert front.ask("verify", picture(1, 2), name="person-1").status_code == 429
        assert admin.delete(f"/v1/locks?{which}").status_code == 204
    assert front.ask("verify", picture(1, 2), name="person-1").json() == {"match": True}


@on_both
def test_the_log_is_filtered_polled_and_exported(clients, gallery):
    admin, front = clients
    gallery.rename("person-1", "=1+1")
    for finger in 1, 3, 1, 2:
        front.ask("identify", picture(finger, 2))

    def events(**query):
        return admin.get("/v1/events", params=query).json()["events"]

    assert len(events(name="=1+1", door="front", outcome="match", since="2020-01-01", until="")) == 2
    assert events(until="2020-01-01") == [] and admin.get("/v1/events?since=today").status_code == 400
    polled = []
    while more := events(after=polled[-1]["id"] if polled else 0, limit=3):
        polled += more
    assert polled == events()[::-1]
    rows = list(csv.DictReader(io.StringIO(admin.get("/v1/attendance.csv").content.decode("utf-8-sig"))))
    assert [(row["name"], row["entries"]) for row in rows] == [("'=1+1", "2"), ("person-2", "1")]
    assert admin.get("/v1/attendance?name=person-2").json()["attendance"][0]["first_door"] == "front"
