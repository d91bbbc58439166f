"""What a user does on the page, at a phone's size. One browser serves all, as it is slow to start."""

import time
from datetime import UTC, datetime

import cv2
import pytest
import tzlocal
from playwright.sync_api import expect

from benchmarks.common import picture
from openveinnet.gallery import AttemptPolicy, Gallery, Rules
from openveinnet.gallery.audit import events
from openveinnet.gallery.sensor import health
from tests.gallery.fixtures import MODEL, fingers, folder, names, png, sql
from tests.service.browsing import CAMERA_FINGER, enrol, in_sight, opened, press, shows, sign_in, upload

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=alert(1)> José"


def test_a_taken_name_gets_no_finger_unasked_and_none_twice(desk, gallery):
    enrol(desk, " person-1", picture(3), label="thumb")
    shows(desk, "Is this the same person?", "same-person")
    press(desk, "No, someone else")
    expect(desk.locator("#name")).to_be_focused()
    desk.locator("#name").fill(NAME)
    press(desk, "Enrol")
    shows(desk, f"Enrolled {NAME}", "enrolled")
    expect(desk.locator("#name")).to_be_empty()
    assert fingers(gallery, "person-1") == {"default": 2}

    enrol(desk, "person-1", picture(4))
    press(desk, "Yes, the same person")
    shows(desk, "Give this finger a label", "label")
    desk.locator("#finger").fill("ring")
    press(desk, "Enrol")
    shows(desk, "Finger ring: 1 new capture", "second-finger")

    enrol(desk, "person-1", picture(4, 1), label="index")
    shows(desk, "This finger is already there", "already-there")
    press(desk, "Add the captures to ring")
    shows(desk, "2 in all", "added")
    assert fingers(gallery, "person-1") == {"default": 2, "ring": 2}


def test_the_odd_capture_is_marked_and_forcing_is_explained_and_logged(desk, gallery):
    enrol(desk, "third", 0 * picture(3), picture(4), picture(3), picture(3, 1))
    shows(desk, "Discard capture 2", "odd-one")
    expect(desk.locator("#captures p")).to_contain_text(["Refused: ", "The odd one", "Usable", "Usable"])
    assert desk.get_by_alt_text("Crop of 2.png").evaluate("image => image.naturalWidth") == 320
    press(desk, "Discard 2.png")
    press(desk, "Enrol")
    shows(desk, "2 new captures", "rest-enrolled")

    enrol(desk, "twin", picture(2, 1))
    shows(desk, "already enrolled for person-2", "conflict")
    press(desk, "Enrol anyway")
    shows(desk, "will open the doors of both", "force")
    assert "twin" not in names(gallery)
    press(desk, "Yes, force it")
    shows(desk, "Enrolled twin", "forced")
    press(desk, "Log", "nav")
    shows(desk, "twinenroll: done (forced)", "log", "#events")


def test_a_large_file_and_a_silent_server_are_no_bad_finger(desk):
    upload(desk, bytes(2 << 20), b"no image")
    shows(desk, "Cannot be read", "too-large", "#captures")
    shows(desk, "2.01 MB, and the server takes up to 1 MB", "too-large", "#captures")
    expect(desk.locator("#captures .bad")).to_have_count(0)
    press(desk, "Identify", "nav")
    desk.route("**/v1/preview*", lambda route: route.abort(), times=1)
    desk.route("**/v1/identify*", lambda route: route.abort(), times=1)
    upload(desk, picture(1, 2))
    shows(desk, "Not checked. The server does not answer.", "server-down", "#captures")
    press(desk, "Try 1.png again")
    press(desk, "Identify")
    press(desk, "Try again")
    shows(desk, "Identified person-1", "identified")


def test_the_camera_enrols_three_presentations_and_verifies_within_one_screen(desk, gallery):
    press(desk, "Start camera")
    desk.locator("#name").fill("live")
    press(desk, "Enrol from camera")
    shows(desk, "Lift the finger", "lift", "#prompt")
    in_sight(desk, "video", "#prompt", "#cancel")
    shows(desk, "Enrolled live", "live")
    assert fingers(gallery, "live") == {"default": 3}  # one frame taken thrice would count once
    assert gallery.verify("live", picture(CAMERA_FINGER)).extrapolated

    press(desk, "Verify", "nav")
    desk.locator("#name").fill("live")
    in_sight(desk, "video", "#submit")
    before = desk.locator("video").bounding_box()
    desk.locator("#submit").dblclick()  # Cancel takes its place
    shows(desk, "MatchScore", "verified")
    in_sight(desk, "video", "#submit", "#result")
    assert desk.locator("video").bounding_box() == before
    assert "extrapolated" not in desk.locator("main").inner_text()


def test_the_camera_does_not_take_an_empty_sensor_that_passes_as_a_poor_finger(desk, gallery):
    desk.route("**/v1/preview*", lambda route: route.fulfill(json={"refusal": None, "quality": 0.1}))
    press(desk, "Identify", "nav")
    press(desk, "Start camera")
    press(desk, "Identify")
    shows(desk, "No finger shows clearly", "empty-sensor", "#prompt")
    assert not gallery.events(outcome="unknown")


def test_a_reader_sees_decisions_and_no_score(page, gallery):
    gallery.enroll("person-5", picture(CAMERA_FINGER))
    page.emulate_media(color_scheme="dark")
    sign_in(page, "wrong é")
    shows(page, "not valid", "sign-in")
    sign_in(page, gallery.grant("door-1"))
    expect(page.locator("nav button:visible")).to_have_text(["Verify", "Identify"])
    press(page, "Start camera")
    for name, decision in ("person-1", "No match"), ("person-5", "Match"):
        page.locator("#name").fill(name)
        press(page, "Verify")
        expect(page.locator("#result")).to_have_text(decision)
    gallery.set_rules("person-5", Rules(doors=("back",)))
    press(page, "Verify")
    shows(page, "may not use this door", "denied")
    in_sight(page, "video", "#submit", "#result")


def test_a_long_list_keeps_its_place_and_a_reload_is_explained(desk, gallery):
    with gallery.store.records(write=True) as records:
        template = records.of_person("person-1")[0].template
        for name in "Zoe", "Émile", NAME, *(f"m{number:02}" for number in range(60)):
            records.add(name, "default", [(template, None)], [name])
    press(desk, "People", "nav")
    desk.get_by_role("button", name="Show more").dblclick()
    listed = desk.locator("#people td:first-child")
    expect(listed).to_have_count(65)
    expect(listed).to_contain_text([NAME, "Émile", "m00", "Zoe"])
    desk.get_by_label("Rename m55").scroll_into_view_if_needed()
    place = desk.evaluate("scrollY")
    desk.once("dialog", lambda dialog: dialog.accept("m55b"))
    press(desk, "Rename m55")
    shows(desk, "Renamed to m55b", "renamed")
    in_sight(desk, "#result")
    assert desk.evaluate("scrollY") == place > 0 and listed.count() == 65
    for name, choice in ("person-2", "Cancel"), ("person-1", "Erase everything"):
        press(desk, f"Remove {name}")
        press(desk, choice, "#removal")
    shows(desk, "Erased person-1", "removed")
    assert [person.name for person in gallery.people("person")] == ["person-2"]
    desk.get_by_label("Search").fill("émile")
    expect(listed).to_have_text(["Émile"])

    shows(desk, "A reload signs you out", "search", "header")
    desk.reload()
    expect(desk.get_by_text("Reloading the page signed you out")).to_be_visible()
    sign_in(desk, gallery.grant("other", "admin"))
    expect(desk.get_by_role("heading", name="People")).to_be_visible()


def test_rules_locks_readers_and_the_time_zone_are_managed(desk, gallery):
    gallery.grant("front")
    gallery.attempt(picture(2), "person-1", by="front", policy=AttemptPolicy(name_failures=1))
    with gallery.store.records(write=True) as records:
        health.record(records, "front", time.mktime((2026, 3, 15, 12, 0, 0, 0, 0, 0)))
    press(desk, "People", "nav")
    shows(desk, "The reader front has needed cleaning since Mar 15, 2026", "people", "#health")
    press(desk, "Rules of person-1")
    desk.get_by_label("Last day").fill("2031-05-06")
    desk.get_by_role("checkbox", name="front").check()
    desk.get_by_label("Another door").fill("back")
    desk.get_by_label("Only these hours").fill("soon")
    press(desk, "Save", "#rules")
    shows(desk, "cannot read the hours 'soon'", "rules", "#rules")
    desk.get_by_label("Only these hours").fill("mon-fri 08:00-18:00\n\nsat 9-12\n")
    press(desk, "Save", "#rules")
    shows(desk, "until 2031-05-06; only at front, back", "ruled", "#people")
    press(desk, "Rules of person-1")
    desk.get_by_label("Disabled").check()
    press(desk, "Save", "#rules")
    shows(desk, "disabled; until", "disabled", "#people")
    hours = "mon-fri 08:00-18:00", "sat 9-12"
    assert gallery.rules("person-1") == Rules(True, None, "2031-05-06", ("front", "back"), hours)

    press(desk, "Doors", "nav")
    shows(desk, "Needs cleaning since Mar 15, 2026", "doors", "#readers")
    press(desk, "Unlock the name person-1")
    shows(desk, "Nothing is locked", "unlocked", "#locks")
    desk.once("dialog", lambda dialog: dialog.accept())
    press(desk, "Reset front")
    expect(desk.locator("#health")).to_be_hidden()
    desk.get_by_label("Time zone").fill("asia/tokyo")
    press(desk, "Save")
    shows(desk, "Saved the time zone", "zone")
    assert (gallery.time_zone(), gallery.dirty_readers()) == ("Asia/Tokyo", [])


def test_the_log_pages_once_filters_and_exports(desk, gallery):
    with gallery.store.records(write=True) as records:
        for number in range(85):
            events.note(records, "front", "identify", f"p{number}", "match")
        events.note(records, "back", "identify", "person-1", "match")
        events.note(records, "back" * 20, "verify", "W" * 100, "denied", "outside_hours")
    press(desk, "Log", "nav")
    rows = desk.locator("#events tr")
    desk.get_by_role("button", name="Show older").dblclick()
    expect(rows).to_have_count(len(gallery.events()))
    desk.get_by_label("Outcome").select_option("denied")
    expect(rows).to_have_count(1)
    shows(desk, "denied (it is outside their hours)", "filtered", "#events")
    press(desk, "Clear")
    expect(rows).to_have_count(50)
    for field, value in ("Door", "back"), ("Person", "PERSON-1"), ("From", "2020-01-01"):
        desk.locator("#filters").get_by_label(field).fill(value)
    press(desk, "Filter")
    expect(rows).to_contain_text(["person-1identify: match"])
    desk.get_by_label("Shifts").check()
    with desk.expect_download() as download:
        press(desk, "Export as CSV")
    lines = download.value.path().read_bytes().decode().splitlines()
    assert lines[0].startswith("\ufeffdate,name,") and [line.split(",")[1] for line in lines[1:]] == [
        "person-1"
    ]
    desk.locator("#filters input[name=until]").fill("2020-01-02")
    shows(desk, "No shift fits", "no-shifts", "#shifts")


def test_a_folder_is_enrolled_with_a_list_of_what_was_left_out(desk, gallery, tmp_path):
    (staff := tmp_path / "staff").mkdir()
    listed = [("Ana", 3, 0), ("Ana", 3, 1), ("Ana", 6, 0), ("copy", 2, 1), ("person-1", 4, 0)]
    for _, finger, shot in listed:
        (staff / f"{finger}-{shot}.png").write_bytes(png(picture(finger, shot)))
    (staff / "empty.png").write_bytes(b"")
    rows = [f"{finger}-{shot}.png,{name},left" for name, finger, shot in listed]
    (staff / "manifest.csv").write_text("\n".join(["path,person,finger", *rows, "empty.png,Ana,left"]))
    press(desk, "Enrol many people")
    desk.locator("#folder").set_input_files(staff)
    shows(desk, "6 captures of 3 fingers", "plan", "#plan")
    press(desk, "Enrol them")
    shows(desk, "Done: 1 of 3 fingers enrolled, 2 new captures, 4 left out", "bulk", "#bulk-state")
    expect(desk.locator("#left-out tr")).to_contain_text(
        ["staff/6-0.png", "staff/empty.png", "already enrolled for person-2", "if this is the same person"]
    )
    desk.get_by_label("are the same people").check()
    press(desk, "Enrol them")
    shows(desk, "Done: 2 of 3 fingers enrolled, 1 new capture, 3 left out", "bulk-again", "#bulk-state")
    assert fingers(gallery, "person-1") == {"default": 2, "left": 1}


def test_a_folder_of_people_meets_a_name_that_was_taken_meanwhile(desk, gallery, tmp_path):
    pictures = {"Kim Lee/left index/1.png": picture(3), "Bo/left ring/1.png": picture(4), "Ana/1.heic": None}
    press(desk, "Enrol many people")
    desk.locator("#folder").set_input_files(folder(tmp_path / "Staff", pictures))
    shows(desk, "under 2 names: Bo, Kim Lee", "people-plan", "#plan")
    shows(desk, "Staff/Ana/1.heic", "heic", "#left-out")
    gallery.enroll("Kim Lee", picture(6))
    press(desk, "Enrol them")
    shows(desk, "Done: 1 of 2", "taken-meanwhile", "#bulk-state")
    assert fingers(gallery, "Kim Lee") == {"default": 1}
    desk.get_by_label("(Kim Lee) are the same people").check()
    press(desk, "Enrol them")
    shows(desk, "Done: 2 of 2", "taken-confirmed", "#bulk-state")


def test_the_first_folder_does_not_decide_the_sensor(browser, tmp_path):
    pictures = {f"{name}/1.png": picture(number) for number, name in enumerate("bcd", 2)}
    pictures["a/1.png"] = cv2.resize(picture(1), (500, 150))
    with (
        Gallery(tmp_path / "new.db", create=True, matcher=MODEL) as gallery,
        opened(browser, gallery, kind="crop", pose="lying") as page,
    ):
        sign_in(page, gallery.grant("desk", "admin"))
        press(page, "Enrol many people")
        page.locator("#folder").set_input_files(folder(tmp_path / "set", pictures))
        press(page, "Enrol them")
        shows(page, "Done: 3 of 4", "majority", "#bulk-state")


def test_doors_follow_and_keep_what_is_being_typed(desk, gallery):
    gallery.grant("front")
    press(desk, "Doors", "nav")
    shows(desk, "No dirt seen", "doors-clean", "#readers")
    desk.get_by_label("Time zone").fill("Asia/To")
    gallery.attempt(picture(2), "person-1", by="front", policy=AttemptPolicy(name_failures=1))
    with gallery.store.records(write=True) as records:
        health.record(records, "front", time.time())
    shows(desk, "the name person-1", "doors-locked", "#locks")
    shows(desk, "Needs cleaning", "doors-dirty", "#readers")
    expect(desk.get_by_label("Time zone")).to_have_value("Asia/To")


def test_cancelled_captures_are_gone_and_an_answer_goes_with_the_next_finger(desk, gallery):
    press(desk, "Start camera")
    desk.locator("#name").fill("first")
    press(desk, "Enrol from camera")
    shows(desk, "1. Camera", "one-taken", "#captures")
    press(desk, "Cancel")
    expect(desk.locator("#captures li")).to_have_count(0)
    gallery.enroll("live", picture(CAMERA_FINGER))
    press(desk, "Identify", "nav")
    press(desk, "Identify")
    shows(desk, "Identified live", "green")
    expect(desk.locator("#result")).to_be_empty()


def test_keys_are_granted_and_revoked_and_a_revoked_one_is_signed_out(desk, gallery):
    press(desk, "Doors", "nav")
    desk.get_by_label("Holder").fill(NAME)
    press(desk, "Grant key")
    shows(desk, "cannot be shown again", "new-key", "#new-key")
    with desk.expect_download() as download:
        press(desk, "Save as a file")
    key = download.value.path().read_text().strip()
    assert gallery.authenticate(key).holder == NAME
    desk.once("dialog", lambda dialog: dialog.accept())
    press(desk, f"Revoke the key of {NAME}")
    shows(desk, "Revoked", "revoked")
    assert gallery.authenticate(key) is None
    gallery.revoke("desk")
    expect(desk.get_by_text("your access key has been revoked")).to_be_visible()
    expect(desk.locator("nav")).to_be_hidden()


def test_without_a_zone_the_log_shows_and_filters_by_the_servers(desk, gallery, monkeypatch):
    sql(gallery, "UPDATE events SET time = :time", time=datetime(2026, 3, 14, 20, tzinfo=UTC).timestamp())
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Asia/Tokyo")
            time.tzset()
            tzlocal.reload_localzone()
            press(desk, "Log", "nav")
            shows(desk, "Asia/Tokyo", "zone-named", "#log-zone")
            for field in "since", "until":
                desk.locator(f"#filters input[name={field}]").fill("2026-03-15")
            with desk.expect_response(lambda response: "until=2026-03-15" in response.url):
                press(desk, "Filter")
            assert gallery.events(since="2026-03-15", until="2026-03-15")
            shows(desk, "Mar 15, 2026, 5:00:00", "one-zone", "#events")
    finally:
        time.tzset()
        tzlocal.reload_localzone()


def test_the_api_docs_need_no_other_server_and_their_fields_start_empty(page):
    page.set_viewport_size({"width": 1000, "height": 1200})
    page.goto("/docs#/Administrators/enroll_v1_enroll_post")
    enroll = page.locator("#operations-Administrators-enroll_v1_enroll_post")
    enroll.get_by_role("button", name="Try it out").click()
    texts = enroll.locator("input[type=text]")
    expect(texts).to_have_count(2)
    shows(page, "/verify", "docs", "#swagger-ui")
    assert [text.input_value() for text in texts.all()] == ["", ""]
