"""Running a site from the page: people before their fingers, groups, cards, doors and hours."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from benchmarks.common import picture
from openveinnet.gallery import Rules
from openveinnet.gallery.audit import door_health, events
from tests.gallery.fixtures import fingers, folder, names
from tests.service.browsing import enrol, press, shows, upload

pytestmark = pytest.mark.slow


def fill_in(page, **fields):
    for field, value in fields.items():
        page.locator(f"#rules [name={field}]:not([type=checkbox])").fill(value)
    press(page, "Save", "#rules")


def exported(page):
    with page.expect_download() as download:
        press(page, "Export as CSV")
    return download.value.path().read_text("utf-8-sig").splitlines()


def test_a_group_a_card_and_rules_come_before_the_finger(desk, gallery):
    gallery.change_person("person-1", card="7")
    press(desk, "People", "nav")
    press(desk, "Groups")
    for name, last_day in ("Visitors", "2020-01-31"), ("Staff", ""):
        press(desk, "Add a group")
        # By its role, which waits for the dialog. Until that opens, the box is as the last group left it.
        desk.get_by_role("checkbox", name="The default, for everyone").set_checked(name == "Visitors")
        fill_in(desk, subject=name, last_day=last_day)
        shows(desk, f"Added {name}", "group-added")
    shows(desk, "until 2020-01-310 membersThe default", "groups", "#groups")
    assert gallery.verify("person-2", picture(2)).reason == "after_last_day"

    press(desk, "People", "nav")
    shows(desk, "card 7; until 2020-01-31", "default-holds", "#people")
    press(desk, "Add a person")
    shows(desk, "Visitors: until 2020-01-31", "default-group", "#group-rules")
    desk.locator("#rules select").select_option("Staff")
    shows(desk, "Staff: no limits", "chosen-group", "#group-rules")
    fill_in(desk, subject="Kim Lee", card="007", first_day="2020-01-01")
    shows(desk, "is that of person-1", "card-taken", "#rules")
    fill_in(desk, card="0042")
    shows(desk, "Kim Leegroup Staff; card 42; from 2020-01-01No finger", "no-finger", "#people")
    press(desk, "Enrol Kim Lee")
    upload(desk, picture(3))
    press(desk, "Enrol")
    shows(desk, "Enrolled Kim Lee", "finger-later")
    assert gallery.attempt(picture(3, 1), card="42", by="front").name == "Kim Lee"

    press(desk, "People", "nav")
    press(desk, "Groups")
    press(desk, "Rules of Staff")
    fill_in(desk, subject="Crew")
    desk.once("dialog", lambda dialog: dialog.accept())
    press(desk, "Remove Crew")
    shows(desk, "still has members", "group-in-use")


def test_rules_that_changed_meanwhile_are_a_conflict_and_the_log_says_what_changed(desk, gallery):
    press(desk, "People", "nav")
    press(desk, "Rules of person-1")
    expect(desk.locator("#rules")).to_be_visible()
    gallery.set_rules("person-1", Rules(disabled=True))
    fill_in(desk, last_day="2031-05-06")
    shows(desk, "somebody else has changed person-1", "conflict", "#rules")
    assert gallery.rules("person-1") == Rules(disabled=True)
    press(desk, "Start again from that", "#rules")
    expect(desk.get_by_label("Disabled")).to_be_checked()
    fill_in(desk, last_day="2031-05-06")
    shows(desk, "disabled; until 2031-05-06", "resolved", "#people")
    press(desk, "Log", "nav")
    shows(desk, "last day: any -> 2031-05-06", "what-changed", "#events")


def test_a_slip_in_a_door_or_a_year_is_questioned(desk, gallery):
    gallery.grant("front")
    press(desk, "People", "nav")
    press(desk, "Rules of person-1")
    fill_in(desk, last_day="0027-05-06")
    shows(desk, "the year 27", "year", "#rules")
    fill_in(desk, last_day="", door="frnt")
    shows(desk, "did you mean 'front'", "slip", "#rules")
    assert gallery.rules("person-1") == Rules()
    press(desk, "Save it anyway", "#rules")
    shows(desk, "check its spelling", "warned")
    assert gallery.rules("person-1").doors == ("frnt",)


def test_names_are_found_as_they_are_typed_and_a_look_alike_is_named_plainly(desk, gallery):
    gallery.rename("person-1", "Ada O'Brien")
    gallery.rename("person-2", "Émile")
    gallery.attempt(picture(1, 2), by="front")
    enrol(desk, "Ém\N{CYRILLIC SMALL LETTER BYELORUSSIAN-UKRAINIAN I}le", picture(3))
    shows(desk, "Émile", "look-alike")
    assert "\\" not in desk.locator("#result").inner_text() and len(names(gallery)) == 2
    press(desk, "People", "nav")
    desk.get_by_label("Search").fill("o\N{RIGHT SINGLE QUOTATION MARK}brien")
    expect(desk.locator("#people td:first-child")).to_have_text(["Ada O'Brien"])
    press(desk, "Log", "nav")
    desk.locator("#filters").get_by_label("Person").fill("Ada")
    desk.get_by_label("Outcome").select_option("match")
    expect(desk.locator("#events td:first-child")).to_have_text(["Ada O'Brien"])
    assert ["Ada O'Brien" in line for line in exported(desk)] == [False, True]
    desk.get_by_label("Shifts").check()
    assert ["Ada O'Brien" in line for line in exported(desk)] == [False, True]


def test_a_finger_that_a_folder_labels_otherwise_goes_with_its_one_label(desk, gallery, tmp_path):
    gallery.enroll("person-1", picture(3), "thumb")
    press(desk, "Enrol many people")
    pictures = {"person-1/left index/1.png": picture(3, 1), "Bo/left ring/1.png": picture(4)}
    desk.locator("#folder").set_input_files(folder(tmp_path / "Staff", pictures))
    press(desk, "Enrol them")
    shows(desk, "Done: 2 of 2", "one-label", "#bulk-state")
    press(desk, "People", "nav")
    desk.once("dialog", lambda dialog: dialog.accept())
    press(desk, "Remove finger thumb of person-1")
    shows(desk, "Erased finger thumb", "label-removed")
    assert fingers(gallery, "person-1") == {"default": 2} and not gallery.verify("person-1", picture(3, 1))


def test_a_manifests_rules_are_applied_but_not_to_a_namesake(desk, gallery, tmp_path):
    gallery.grant("front")
    staff = folder(tmp_path / "Staff", {"a.png": picture(3), "b.png": picture(4)})
    rows = ["a.png,Ana,left,2020-01-31,frnt,38", "b.png,person-1,left,2020-01-31,,41"]
    (staff / "staff.csv").write_text("\n".join(["path,person,finger,last_day,doors,shoe", *rows]))
    press(desk, "Enrol many people")
    desk.locator("#folder").set_input_files(staff)
    shows(desk, "did you mean 'front'", "manifest-slip")
    press(desk, "Use it anyway")
    shows(desk, "not used: shoe", "manifest", "#plan")
    press(desk, "Enrol them")
    shows(desk, "Done: 1 of 2", "manifest-done", "#bulk-state")
    assert gallery.rules("Ana") == Rules(last_day="2020-01-31", doors=("frnt",))
    assert gallery.rules("person-1") == Rules()


def test_a_doors_health_is_followed_in_every_view(desk, gallery):
    press(desk, "Doors", "nav")
    desk.get_by_label("Holder").fill("front")
    desk.get_by_label("Role").select_option("door")
    press(desk, "Grant key")
    shows(desk, "Never heard", "door-key", "#readers")
    assert gallery.authenticate(desk.locator("#new-key code").inner_text()).role == "door"
    desk.get_by_label("Holder").fill("Front")
    press(desk, "Grant key")
    shows(desk, "did you mean 'front'", "key-slip", "#new-key")
    gallery.revoke("Front")
    gallery.report("front", {}, replicates=True)
    shows(desk, "decides by itselfSoundLast heard", "sound", "#readers")
    gallery.report("front", {"camera": "frozen", "hook": "failed", "outputs": "card_reader,panel"})
    shows(desk, "camera frozen; hook failed; card reader gone; access panel silent", "faulty", "#readers")
    press(desk, "People", "nav")
    with gallery.store.records(write=True) as records:
        door_health.record(records, "front", {}, datetime(2020, 3, 15, 12, tzinfo=UTC).timestamp())
    shows(desk, "The door front: not heard from", "silent", "#health")
    press(desk, "Doors", "nav")
    shows(desk, "Last heard Mar 15, 2020", "last-heard", "#readers")
    desk.once("dialog", lambda dialog: dialog.accept())
    press(desk, "Forget front")
    expect(desk.locator("#health")).to_be_hidden()


def test_marked_doors_give_hours_that_outlast_a_leavers_fingers(desk, gallery):
    gallery.set_time_zone("UTC")
    with gallery.store.records(write=True) as records:
        for door, day, hour in ("front", 14, 22), ("back", 15, 6):
            at = datetime(2026, 3, day, hour, tzinfo=UTC).timestamp()
            events.note(records, door, "identify", "person-1", "match", at=at)
    press(desk, "Doors", "nav")
    for door, direction in ("front", "in"), ("back", "out"):
        desk.get_by_label(f"Direction of {door}").select_option(direction)
        shows(desk, f"Saved the door {door}", "marks")
    desk.get_by_label("front needs a card").check()
    shows(desk, "Saved the door front", "needs-card")
    assert gallery.attempt(picture(2), by="front").reason == "card_required"

    press(desk, "People", "nav")
    press(desk, "Remove person-1")
    shows(desk, "attendance", "removal", "#erase-all + p")
    press(desk, "Erase fingers, keep hours", "#removal")
    shows(desk, "person-1No finger", "leaver", "#people")
    press(desk, "Log", "nav")
    shows(desk, "this door needs a card", "card-denied", "#events")
    desk.get_by_label("Shifts").check()
    shows(desk, "22:00 at front to 06:00 at back2026-03-148.00 h", "shifts", "#shifts")
