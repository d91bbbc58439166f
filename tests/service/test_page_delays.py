"""The page on a slow network: a late answer must not undo, or mix with, what the user has done since."""

import pytest
from playwright.sync_api import expect

from benchmarks.common import picture
from openveinnet.gallery import Rules
from tests.gallery.fixtures import fingers
from tests.service.browsing import delayed, enrol, press, shows

pytestmark = pytest.mark.slow


def test_a_refusal_is_shown_to_someone_who_has_left_the_screen(desk):
    with delayed(desk, "/v1/enroll?") as sent:
        enrol(desk, "twin", picture(2, 1))
        sent()
        press(desk, "People", "nav")
        shows(desk, "person-2", "left", "#people")
    shows(desk, "twin was not enrolled: this finger is already enrolled for person-2", "missed", "#missed")


def test_a_removal_erases_the_person_who_was_chosen_last_and_is_named(desk, gallery):
    press(desk, "People", "nav")
    with delayed(desk, "name=person-1", "keep_hours=true"):
        press(desk, "Remove person-1")
        press(desk, "Remove person-2")
        shows(desk, "Remove person-2?", "second-choice", "#removal")
    assert desk.locator("#removal h2").inner_text() == "Remove person-2?"
    press(desk, "Erase fingers, keep hours", "#removal")
    shows(desk, "Erased the fingers of person-2", "second-erased")
    assert fingers(gallery, "person-1")


def test_rules_are_typed_for_the_person_who_was_chosen_last(desk, gallery):
    press(desk, "People", "nav")
    with delayed(desk, "/v1/profile?", "name=person-1"):
        press(desk, "Rules of person-1")
        press(desk, "Rules of person-2")
        desk.get_by_role("checkbox", name="Disabled").check()
    press(desk, "Save", "#rules")
    shows(desk, "Saved the rules of", "second-saved")
    assert [gallery.rules(name) for name in ("person-1", "person-2")] == [Rules(), Rules(disabled=True)]


@pytest.mark.parametrize(
    ("last_day", "news", "where"),
    [
        ("2031-05-06", "Saved the rules of person-1", "#result"),
        ("0027-05-06", "person-1 were not saved", "#missed"),
    ],
)
def test_the_answer_to_a_save_stays_out_of_the_next_persons_dialog(desk, last_day, news, where):
    press(desk, "People", "nav")
    press(desk, "Rules of person-1")
    desk.get_by_label("Last day").fill(last_day)
    with delayed(desk, "/v1/profile?", "version="):
        press(desk, "Save", "#rules")
        press(desk, "Cancel", "#rules")
        press(desk, "Rules of person-2")
        shows(desk, "Rules of person-2", "next-person", "#rules")
    assert desk.locator("#rules").is_visible() and not desk.locator("#rules-error").inner_text()
    shows(desk, news, "late-save", where)


def test_a_typed_zone_and_a_new_key_stay_until_the_view_is_left(desk, gallery):
    gallery.set_time_zone("Europe/Paris")
    with delayed(desk, "/v1/door-marks"):
        press(desk, "Doors", "nav")
        expect(desk.locator("#locks")).to_contain_text("Nothing is locked")
        desk.get_by_label("Time zone").fill("asia/tokyo")
    assert desk.get_by_label("Time zone").input_value() == "asia/tokyo"
    desk.get_by_label("Holder").fill("front")
    press(desk, "Grant key")
    shows(desk, "cannot be shown again", "key-stays", "#new-key")
    press(desk, "Save")
    shows(desk, "Saved the time zone", "zone-saved")
    assert desk.locator("#new-key").is_visible()
    expect(desk.get_by_label("Time zone")).to_have_value("Asia/Tokyo")

    desk.get_by_label("Time zone").fill("never saved")
    press(desk, "People", "nav")
    press(desk, "Doors", "nav")
    expect(desk.get_by_label("Time zone")).to_have_value("Asia/Tokyo")
    expect(desk.locator("#new-key")).to_be_empty()
