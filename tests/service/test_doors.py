import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from openveinnet import InputError, cli, watch
from openveinnet.live import Health, Monitor, Server
from tests.gallery.fixtures import on_both
from tests.live.scenes import visit
from tests.service.running import Client, running


def told(gallery, door):
    return [(each.action, each.outcome, each.reason) for each in gallery.events(door=door, after=0)]


@on_both
def test_a_doors_faults_show_in_the_list_the_metrics_the_log_and_info(gallery, location, capsys):
    gallery.grant("spare", "door")
    with (
        running(gallery) as url,
        Server(url, gallery.grant("front")) as door,
        Client(url, gallery.grant("boss", "admin")) as admin,
    ):
        for health in Health(), Health("lost"), Health("lost"), Health(hook="failed"):
            door.report(health)
        front, spare = admin.get("/v1/doors").json()["doors"]
        families = text_string_to_metric_families(admin.get("/metrics").text)
        figures = {(each.name, *each.labels.values()): each.value for f in families for each in f.samples}
    assert (front["state"], front["camera"], front["hook"]) == ("faulty", None, "failed")
    assert (spare["state"], spare["heard"]) == ("unknown", None)
    assert figures["openveinnet_door_up", "front"] == 1
    assert figures["openveinnet_door_last_heard_seconds", "front"] == pytest.approx(time.time(), abs=30)
    assert [figures["openveinnet_door_part_sound", "front", part] for part in ("camera", "hook")] == [1, 0]
    assert told(gallery, "front") == [
        ("camera", "fault", "lost"),
        ("camera", "sound", None),
        ("hook", "fault", "failed"),
    ]
    assert cli.main(["gallery", "info", "--gallery", location]) == 0
    assert "front: faulty, hook failed, last heard 20" in capsys.readouterr().out


def test_silence_is_logged_once_and_so_is_its_end(gallery, monkeypatch):
    gallery.report("front", {})
    gallery.note_silent_doors()
    monkeypatch.setattr("time.time", lambda real=time.time: real() + 31)
    gallery.note_silent_doors()
    gallery.note_silent_doors()
    assert gallery.doors()[0].state == "silent"
    gallery.report("front", {})
    assert gallery.doors()[0].state == "sound"
    assert told(gallery, "front") == [("contact", "fault", "silent"), ("contact", "sound", None)]


def test_a_retired_door_leaves_the_list(gallery):
    gallery.grant("front")
    for door in "front", "local":
        gallery.report(door, {})
    gallery.revoke("front")
    gallery.forget_door("local")
    assert gallery.doors() == []
    with pytest.raises(InputError, match="no door named local"):
        gallery.forget_door("local")


def test_a_door_reports_only_codes_and_cannot_see_the_others(gallery):
    with running(gallery) as url, Client(url, gallery.grant("front", "door")) as door:
        assert door.put("/v1/health", json={"camera": "<b>lost"}).status_code == 400
        assert door.get("/v1/doors").status_code == 403


def test_a_door_with_a_local_gallery_stores_its_health_there(gallery):
    (monitor := Monitor()).note("hook", "failed")
    assert all(watch(visit(1), gallery, door="front", monitor=monitor))
    assert [(door.name, door.hook) for door in gallery.doors()] == [("front", "failed")]
