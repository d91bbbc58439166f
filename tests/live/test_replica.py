"""A door with a replica, against a real server."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from threading import Event
from unittest.mock import Mock

import pytest

from benchmarks.common import GEOMETRY, picture
from openveinnet import Gallery, InputError, watch
from openveinnet.gallery import AttemptPolicy, GalleryError, LockedOutError
from openveinnet.gallery.replication import clock, outbox, source
from openveinnet.live import Monitor, Replica
from openveinnet.live.server import ServerError
from openveinnet.matchers.thresholds import Thresholds
from tests.gallery.fixtures import MODEL, cosine_matcher, on_both
from tests.live.scenes import saved, soon, visit
from tests.service.running import Client, running, unanswered

pytestmark = pytest.mark.slow

HOUR = 3600


@pytest.fixture
def key(gallery):
    return gallery.grant("front", "door")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "door" / "front.replica"


@pytest.fixture
def door(gallery, key, file, monkeypatch):
    """Runs the door, with a server or without one."""
    monkeypatch.setattr("openveinnet.live.replica._ANSWER_SECONDS", 30)  # for a busy machine

    @contextmanager
    def started(*, online=True, key=key, served=gallery, monitor=None, **policy):
        with (
            running(served, **policy) if online else unanswered() as url,
            Replica(url, key, file) as replica,
            replica.following(monitor or Monitor()),
        ):
            yield replica

    return started


@pytest.fixture
def later(monkeypatch):
    """Moves the machine's clock to so many hours from the true time."""
    real = time.time
    return lambda hours: monkeypatch.setattr("time.time", lambda: real() + hours * HOUR)


def present(replica, finger, claim=None, card=None):
    """The name of who is let in, or else why not."""
    try:
        attempt = replica.attempt(picture(finger, 2), claim, time.monotonic() + 30, card)
    except InputError as error:
        return error.code
    return attempt.name or attempt.reason or attempt.outcome


def decisions(gallery):
    log = gallery.events(1000, door="front", after=0)
    return [(each.outcome, each.name) for each in log if each.action in ("identify", "verify")]


@on_both
def test_the_command_decides_without_its_server_and_the_log_gets_each_event_once(
    gallery, key, file, run, tmp_path, later
):
    (tmp_path / "key").write_text(key)
    frames = saved(visit(1) + visit(3), tmp_path / "frames")

    def outcomes(url):
        options = "--server", url, "--access-key-file", tmp_path / "key", "--replica", file
        status, out, _ = run("watch", frames, *options, "--json")
        return status, [json.loads(line)["outcome"] for line in out.splitlines()]

    with running(gallery) as url, unanswered() as nowhere:
        assert outcomes(nowhere) == (0, ["error", "error"])
        assert outcomes(url) == (0, ["match", "unknown"]) and len(decisions(gallery)) == 2
        later(24)
        assert outcomes(nowhere) == (0, ["match", "unknown"])
        later(48)
        assert outcomes(url) == (0, ["match", "unknown"])
    assert decisions(gallery) == 3 * [("match", "person-1"), ("unknown", None)]
    assert len({row.date for row in gallery.attendance()}) == 3
    assert [(each.state, each.replicates) for each in gallery.doors()] == [("sound", True)]


@pytest.mark.parametrize("needs_card", [False, True])
def test_it_decides_as_the_server_does(gallery, door, needs_card):
    gallery.mark_door("front", needs_card=needs_card)
    gallery.enroll("person-3", picture(3))
    gallery.add_group("left", last_day="2001-01-01")
    gallery.change_person("person-1", card="11")
    gallery.change_person("person-2", group="left")
    gallery.change_person("person-3", disabled=True)
    policy = {"fpir": 0.001, "fmr": 0.00001}
    with door(**policy):
        pass
    asked = [(n, None, None) for n in (1, 2, 3, 4)] + [(1, None, "11"), (2, None, "11"), (1, "nobody", None)]
    with door(online=False) as replica:
        for finger, claim, card in asked:
            image = picture(finger, 2)
            theirs = gallery.attempt(image, claim, card=card, by="front", policy=AttemptPolicy(**policy))
            assert replica.attempt(image, claim, time.monotonic() + 30, card) == theirs
    with door():
        pass
    assert decisions(gallery)[: len(asked)] == decisions(gallery)[len(asked) :]


def test_it_holds_only_this_doors_people_and_shows_none(gallery, door, file):
    gallery.change_person("person-1", card="987654321")
    gallery.change_person("person-2", doors=["back"])
    whole = gallery.identify(picture(1, 2), door="front")
    with gallery.store.records() as records:
        template = records.of_person("person-1")[0].template
    with door() as replica:
        answer = replica.attempt(picture(1, 2), None, time.monotonic() + 30).decision
        assert [each.name for each in answer.candidates] == ["person-1"]
        assert answer.threshold == whole.threshold
        assert present(replica, 2) == "unknown"
        assert present(replica, 2, "person-2") == present(replica, 2, card="123456789") == "no match"
    stored = file.read_bytes()
    assert not any(each in stored for each in (b"person-", b"987654321", b"123456789", template[:32]))


def test_a_card_for_other_doors_opens_nothing_here_and_stays_out_of_the_log(gallery, door):
    gallery.mark_door("front", needs_card=True)
    gallery.change_person("person-1", card="11")
    gallery.change_person("person-2", card="22", doors=["back"])
    with door() as replica:
        assert [present(replica, 2, card=card) for card in ("22", "11", "33")] == ["no match"] * 3
        assert present(replica, 1, "person-1") == "card_required"
    assert [name for _, name in decisions(gallery)] == [None, "person-1", "card 33", "person-1"]


@on_both
def test_changes_reach_a_running_door(gallery, door):
    gallery.change_person("person-1", card="11")
    with door(reader_failures=10_000) as replica:
        for change, finger, expected in [
            (lambda: gallery.enroll("person-3", picture(3)), 3, "person-3"),
            (lambda: gallery.rename("person-3", "Zoë"), 3, "Zoë"),
            (lambda: gallery.remove("person-2"), 2, "unknown"),
            (lambda: gallery.add_group("all", default=True, disabled=True), 3, "disabled"),
            (lambda: gallery.change_group("all", disabled=False, doors=["back"]), 3, "unknown"),
            (lambda: gallery.change_person("person-1", doors=["front"]), 1, "person-1"),
            (lambda: gallery.mark_door("front", needs_card=True), 1, "card_required"),
        ]:
            change()
            soon(lambda: present(replica, finger) == expected)  # noqa: B023
        assert present(replica, 1, card="11") == "person-1"


@pytest.mark.parametrize("cut", [True, False])
def test_a_change_is_asked_for_again_after_an_outage_and_not_for_being_slow(gallery, door, cut, monkeypatch):
    monkeypatch.setattr("openveinnet.live.replica._UPDATE_SECONDS", 600)
    fetches, pulses, released = [], [], Event()
    with door() as replica:
        real = replica._ask

        def ask(kind, method, route, *seconds, **content):
            if route == "replica/update":
                fetches.append(route)
                if len(fetches) == 1:
                    released.wait(60)
            elif route == "replica" and fetches and not released.is_set():
                pulses.append(route)
                if cut and len(pulses) == 1:
                    raise ServerError("the cable is out", code="unreachable")
                if len(fetches) == 1:
                    return None  # at once, however busy the machine is
            return real(kind, method, route, *seconds, **content)

        monkeypatch.setattr(replica, "_ask", ask)
        gallery.remove("person-1")
        try:
            if not cut:
                assert soon(lambda: len(pulses) > 2) and len(fetches) == 1
                released.set()
            assert soon(lambda: present(replica, 1) == "unknown")
            assert released.is_set() != cut
        finally:
            released.set()


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "-11:00"])
def test_hours_go_by_the_servers_zone_until_the_site_has_one(gallery, door, zone, monkeypatch):
    monkeypatch.setattr(source, "machine_zone", lambda: zone)
    there = datetime.now(timezone(timedelta(hours=-11 if zone[0] == "-" else 14))).hour
    spans = [f"mon-sun {hour % 24:02}:00-{hour % 24 + 1:02}:00" for hour in (there, there + 1)]
    gallery.change_person("person-1", hours=spans)
    with door() as replica:
        assert present(replica, 1) == "person-1"


def test_another_model_and_its_thresholds_reach_the_door(location, file):
    with Gallery(location, create=True, matcher=MODEL) as gallery:
        gallery.enroll("ada", picture(1), keep_images=True, **GEOMETRY)
        with running(gallery) as url, Replica(url, gallery.grant("front", "door"), file) as replica:
            with replica.following(Monitor()):
                assert present(replica, 1) == "ada"
            gallery.migrate(cosine_matcher())
            with gallery.store.records(write=True) as records:
                calibration = Thresholds(((1e-8, 0.95), (1e-2, 0.9)), 1e-6)
                records.save_settings(replace(records.settings, calibration=calibration))
            with replica.following(Monitor()):
                ours = replica.attempt(picture(1, 2), None, time.monotonic() + 30)
        assert ours.decision == gallery.identify(picture(1, 2))


def test_a_reset_of_the_sensor_reaches_the_door(gallery, door, file):
    def remembered():
        with closing(sqlite3.connect(file)) as database:
            return dict(database.execute("SELECT reader, count(*) FROM sightings GROUP BY reader"))

    with door() as replica:
        present(replica, 3)
    assert remembered() == {None: 2, "front": 1}
    gallery.reset_sensor("front")
    gallery.remove("person-2")
    with door() as replica:
        assert remembered() == {None: 1}
        present(replica, 1)
    gallery.reset_sensor("front")
    with door():
        assert remembered() == {None: 1}


def test_a_change_that_cannot_be_stored_shuts_the_door_until_it_is(gallery, door, monkeypatch):
    with door(monitor=(monitor := Monitor())) as replica:
        with monkeypatch.context() as full:
            full.setattr("openveinnet.gallery.replication.door.apply", Mock(side_effect=GalleryError("full")))
            gallery.remove("person-2")
            soon(lambda: monitor.health.replica == "unwritable")
            assert present(replica, 2) == "replica_unwritable"
        soon(lambda: monitor.health.replica is None)
        assert (present(replica, 1), present(replica, 2)) == ("person-1", "unknown")


def test_only_old_events_that_the_server_has_are_dropped(gallery, door, file, later):
    def kept():
        with closing(sqlite3.connect(file)) as database:
            return [
                row[0] for row in database.execute("SELECT outcome FROM events WHERE action = 'identify'")
            ]

    with door() as replica:
        present(replica, 1), present(replica, 3)
    with door(online=False) as replica:
        present(replica, 2)
    later(31 * 24)
    with door(online=False):
        pass
    assert kept() == ["unknown", "match"]


def test_locks_span_doors_and_restarts_and_can_be_lifted(gallery, door):
    policy = AttemptPolicy(name_failures=2)
    gallery.attempt(picture(2), "person-1", by="back", policy=policy)
    with door(name_failures=2) as replica:
        assert present(replica, 2, "person-1") == "no match"
    with pytest.raises(LockedOutError):
        gallery.attempt(picture(1), "person-1", by="back", policy=policy)
    with door(online=False) as replica:
        assert present(replica, 1, "person-1") == "locked_out"
    gallery.unlock("person-1")
    with door(name_failures=2) as replica:
        assert present(replica, 1, "person-1") == "person-1"


@on_both
@pytest.mark.parametrize("disk_lost", [False, True])
def test_a_restore_loses_and_repeats_no_event(gallery, door, location, tmp_path, disk_lost, monkeypatch):
    monkeypatch.setattr(outbox, "EVENTS_AT_ONCE", 2)
    with door() as replica:
        present(replica, 1)
    gallery.backup(tmp_path / "backup.db")
    gallery.enroll("since", picture(3))
    with door() as replica:
        assert [present(replica, finger) for finger in (2, 3, 1)] == ["person-2", "since", "person-1"]
    with door(online=False) as replica:
        present(replica, 3)
    place = tmp_path / "new.db" if disk_lost else location
    with Gallery(tmp_path / "backup.db") as backup:
        backup.restore_to(place, replace=True)
    with Gallery(place) as restored:
        restored.enroll("takes that id", picture(4))
        with door(served=restored) as replica:
            assert present(replica, 3) == "unknown"
        names = ["person-1", "person-2", "since", "person-1", "since", None]
        assert [name for _, name in decisions(restored)] == names


def test_an_event_that_is_sent_again_is_not_logged_again(gallery, door, file):
    with door():
        pass
    with door(online=False) as replica:
        present(replica, 1)
    shutil.copy(file, before := file.with_name("before"))
    with door():
        pass
    before.replace(file)  # as if the door was killed before it heard the answer
    gallery.forget_door("front")
    with door():
        pass
    assert decisions(gallery) == [("match", "person-1")]


def test_late_events_follow_a_rename_and_an_erasure(gallery, door):
    with door():
        pass
    with door(online=False) as replica:
        assert (present(replica, 1), present(replica, 2)) == ("person-1", "person-2")
    gallery.rename("person-1", "Ada")
    gallery.remove("person-2")
    with door():
        pass
    assert decisions(gallery) == [("match", "Ada"), ("match", None)]


def test_it_expires_and_no_clock_brings_it_back(gallery, door, later):
    with door():
        pass
    for hours, expected in (71, "person-1"), (73, "replica_expired"), (1, "replica_expired"):
        later(hours)
        with door(online=False) as replica:
            assert present(replica, 1) == expected
    with door() as replica:
        assert present(replica, 1) == "person-1"
    log = [(each.outcome, each.reason) for each in gallery.events(after=0) if each.action == "replica"]
    assert log == [("fault", "expired"), ("sound", None)]


def test_a_boot_with_the_clock_set_back_admits_nobody_until_it_is_right(door, later, monkeypatch):
    with door():
        pass
    monkeypatch.setattr(clock, "boot_id", lambda: "another")
    for hours, expected in (-24, "replica_clock"), (-24, "replica_clock"), (-0.5, "person-1"):
        later(hours)
        with door(online=False) as replica:
            assert present(replica, 1) == expected


@pytest.mark.parametrize("error", [-1e8, 1e8])
def test_a_wrong_clock_goes_by_the_servers(error):
    own = clock.Clock(clock.Marks())
    own.confirm(true := time.time() + error, time.monotonic())
    assert own.now() == pytest.approx(true, abs=60) and own.age() == pytest.approx(0, abs=60)


def test_a_revoked_key_erases_it_and_a_new_key_sends_what_was_left(gallery, door, file):
    with door():
        pass
    with door(online=False) as replica:
        present(replica, 1)
    with pytest.raises(InputError, match="does not know"), door(key="ovn_mistyped"):
        pass
    assert file.exists()
    gallery.revoke("front")
    with pytest.raises(InputError, match="does not know"), door():
        pass
    assert [each.name for each in file.parent.iterdir()] == ["front.replica.unsent"]
    with door(key=gallery.grant("front", "door")) as replica:
        soon(lambda: decisions(gallery) == [("match", "person-1")])
        soon(lambda: replica._gallery.place.receipt)
        gallery.revoke("front")
        soon(lambda: not file.exists())
        assert present(replica, 1) == "replica_revoked"
    assert list(file.parent.iterdir()) == []


@pytest.mark.parametrize("role", ["reader", "admin"])
def test_no_other_key_gets_a_template(gallery, file, role):
    key = gallery.grant("other", role)
    with running(gallery) as url, Client(url, key) as client, Replica(url, key, file) as replica:
        answers = [client.get(f"/v1/replica{route}") for route in ("", "/model")]
        answers += [client.post(f"/v1/replica/{route}", json={}) for route in ("update", "events")]
        assert {answer.status_code for answer in answers} == {403}
        with pytest.raises(InputError, match="--role door"):
            list(watch(visit(1), replica))
    assert not file.exists()


def test_a_door_logs_only_what_a_door_does(gallery, key):
    event = {"time": time.time(), "action": "unlock", "outcome": "done"}
    with running(gallery) as url, Client(url, key) as client:
        assert client.post("/v1/replica/events", json={"after": None, "events": [event]}).status_code == 400


@pytest.mark.parametrize("damage", ["sealed SET data = x'00' WHERE id > 0", "gallery SET settings = x'00'"])
def test_damage_is_mended_from_the_server_a_few_templates_at_a_time(gallery, door, file, damage, monkeypatch):
    monkeypatch.setattr(source, "TEMPLATES_AT_ONCE", 1)
    with door():
        pass
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(f"UPDATE {damage}")
    with door(online=False) as replica:
        assert present(replica, 1) in ("unknown", "replica_missing")
    with door() as replica:
        assert (present(replica, 1), present(replica, 2)) == ("person-1", "person-2")


def test_faults_during_an_outage_reach_the_log_later(gallery, door):
    with door():
        pass
    with door(online=False, monitor=(monitor := Monitor())):
        monitor.note("camera", "lost")
    with door():
        pass
    log = [(each.action, each.outcome) for each in gallery.events(door="front", after=0)]
    assert log == [("camera", "fault"), ("camera", "sound")]


def test_no_other_file_is_overwritten(gallery, door, key, location):
    with unanswered() as url, pytest.raises(InputError, match="not a door's replica"):
        Replica(url, key, location)
    (other := Path(location).with_name("notes")).write_text(notes := "no database\n" * 100)
    with unanswered() as url, pytest.raises(InputError, match="notes"):
        Replica(url, key, other)
    assert other.read_text() == notes
    with door():
        pass
    with (
        pytest.raises(InputError, match="replica of the door front"),
        door(key=gallery.grant("back", "door")),
    ):
        pass


def test_a_newer_format_is_refused(door, file):
    with door():
        pass
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("UPDATE replica SET format = 2")
    with pytest.raises(InputError, match="newer openveinnet"), door(online=False):
        pass
