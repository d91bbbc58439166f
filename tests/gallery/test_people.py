"""Groups, cards, people without fingers, and changes that are questioned or that collide."""

from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import picture
from openveinnet import Gallery, InputError
from openveinnet.gallery import (
    AttemptPolicy,
    ConflictError,
    DoorMark,
    GalleryError,
    LockedOutError,
    NotEnrolledError,
    Rules,
)
from tests.gallery.fixtures import MODEL, names, on_both, sql


def conflict(call, *arguments, **options):
    with pytest.raises(ConflictError) as caught:
        call(*arguments, **options)
    return caught.value


@on_both
def test_a_card_claims_its_holder_and_comes_back_with_a_match(gallery, either_roster):
    gallery.change_person("person-1", card="0012 345")
    probe = gallery.read(picture(1, 2), by="front")
    by_card = gallery.attempt(probe, card="00012345", by="front")
    assert (by_card.name, by_card.card, gallery.events()[0].action) == ("person-1", "12345", "verify")
    assert gallery.attempt(probe, by="front").card == "12345"
    borrowed = gallery.attempt(picture(2), card="12345", by="front")
    assert (borrowed.outcome, borrowed.card, gallery.events()[0].name) == ("no match", None, "person-1")
    gallery.change_person("person-1", disabled=True)
    assert gallery.attempt(probe, card="12345", by="front").card is None
    gallery.change_person("person-1", disabled=False, card=None)
    assert gallery.attempt(probe, card="12345", by="front").outcome == "no match"


def test_a_door_that_needs_a_card_opens_for_no_finger_alone(gallery, location, either_roster):
    gallery.change_person("person-1", card="7")
    probe = gallery.read(picture(1, 2), by="vault")
    assert gallery.attempt(probe, by="vault")
    with Gallery(location) as desk:
        desk.mark_door("vault", needs_card=True)
        assert desk.mark_door("vault", direction="in") == DoorMark("vault", "in", needs_card=True)
    assert gallery.events()[0].reason == "direction: none -> in"
    for claim in None, "person-1":
        denied = gallery.attempt(probe, claim, by="vault")
        assert (denied.name, denied.card, denied.reason) == (None, None, "card_required")
    assert not gallery.verify("person-1", picture(1, 2), door="vault").match
    assert gallery.attempt(probe, card="7", by="vault") and gallery.attempt(picture(1, 2), by="front")


def test_a_card_is_locked_like_a_name_whether_or_not_somebody_holds_it(gallery):
    gallery.change_person("person-1", card="1")
    probe, door = gallery.read(picture(2), by="front"), {"policy": AttemptPolicy(name_failures=1)}
    for card in "1", "2":
        assert gallery.attempt(probe, card=card, by="front", **door).outcome == "no match"
        with pytest.raises(LockedOutError):
            gallery.attempt(probe, card=card, by="front", **door)
    assert [lock.name for lock in gallery.locks(door["policy"])] == ["card 2", "person-1"]
    with pytest.raises(NotEnrolledError, match="card 3"):
        gallery.attempt(picture(2), card="3", by="desk", trusted=True)


def test_a_card_is_digits_and_one_persons(gallery):
    gallery.change_person("person-1", card="77")
    assert conflict(gallery.change_person, "person-2", card="077").code == "card_taken"
    assert conflict(gallery.add_person, "ada", card="77") and "ada" not in names(gallery)
    for wrong in "1.23E+11", "12:34", "-1", " ", "9" * 41, 5:
        with pytest.raises(InputError, match="card's number"):
            gallery.change_person("person-2", card=wrong)
    for claim in {"card": ""}, {"card": "77", "name": "person-1"}:  # an empty card must not start a search
        with pytest.raises(InputError, match="card"):
            gallery.attempt(picture(1), by="front", **claim)


@on_both
@pytest.mark.parametrize("most_changes", [1, 1000])
def test_a_groups_rules_reach_an_open_door(gallery, location, monkeypatch, most_changes):
    monkeypatch.setattr("openveinnet.gallery.storage.records._MOST_CHANGES", most_changes)
    probes = [gallery.read(picture(finger), by="front") for finger in (1, 2)]

    def reasons():
        return [gallery.attempt(probe, by="front").reason for probe in probes]

    assert reasons() == [None, None]
    with Gallery(location) as desk:
        desk.add_group("Visitors", default=True, last_day="2020-01-01")
        assert reasons() == ["after_last_day"] * 2
        desk.add_group("Staff", doors=["back"])
        desk.change_person("person-1", group="staff")
        assert reasons() == ["wrong_door", "after_last_day"]
        desk.change_group("Staff", doors=["front"], new_name="Crew")
        assert reasons() == [None, "after_last_day"] and desk.profile("person-1").group == "Crew"
        desk.change_group("Crew", default=True)
        assert reasons() == [None, None]
        desk.change_group("Crew", default=False, disabled=True)
        assert reasons() == ["disabled", None]


DAYS = st.none() | st.dates(date(2027, 1, 1), date(2027, 1, 6))
SPANS = st.tuples(DAYS, DAYS).filter(lambda days: None in days or days[0] <= days[1])


@given(st.booleans(), SPANS, st.booleans(), SPANS)
def test_disabling_and_the_days_of_both_a_person_and_their_group_bind(off, days, group_off, group_days):
    own, group = Rules(off, *days), Rules(group_off, *group_days)
    for now in (datetime(2026, 12, 31) + timedelta(days=step) for step in range(8)):
        either = own.denial(None, now) or group.denial(None, now)
        assert bool(own.within(group).denial(None, now)) == bool(either)


def test_own_doors_or_hours_take_the_place_of_the_groups():
    group = Rules(doors=["front"], hours=["mon 8-9"])
    assert Rules(doors=["back"]).within(group) == Rules(doors=["back"], hours=["mon 8-9"])


def test_a_group_that_anybody_goes_by_cannot_go(gallery):
    gallery.add_group("Staff", default=True)
    assert conflict(gallery.add_group, "STAFF").code == "name_taken"
    assert "default" in str(conflict(gallery.remove_group, "Staff"))
    gallery.change_group("Staff", default=False)
    gallery.change_person("person-1", group="Staff")
    assert "members" in str(conflict(gallery.remove_group, "Staff"))
    with pytest.raises(NotEnrolledError, match="choose from Staff"):
        gallery.change_person("person-1", group="Staf")
    gallery.change_person("person-1", group=None)
    gallery.remove_group("Staff")
    assert gallery.groups() == []


@pytest.mark.parametrize("damage", ["UPDATE groups SET rules = '[]'", "DELETE FROM groups"])
def test_a_damaged_group_stops_only_its_members(gallery, damage):
    gallery.add_group("Staff")
    gallery.change_person("person-1", group="Staff")
    sql(gallery, damage)
    with pytest.raises(GalleryError, match="damaged"):
        gallery.attempt(picture(1), by="front")
    assert gallery.attempt(picture(2), by="front")
    assert list(gallery.profiles(names(gallery))) == ["person-2"]
    assert gallery.change_person("person-1", group=None).effective == Rules()


@on_both
def test_rules_and_a_card_wait_for_a_finger(gallery):
    gallery.add_person("ada", card="5", last_day="2020-01-01")
    assert conflict(gallery.add_person, "ada").code == "name_taken"
    assert gallery.attempt(picture(3), card="5", by="front").outcome == "no match"
    gallery.enroll("ada", picture(3))
    assert gallery.attempt(picture(3, 1), card="5", by="front").reason == "after_last_day"


def test_a_door_that_looks_like_a_slip_is_refused_and_a_new_one_is_warned_of(gallery):
    for holder in "front", "gate-1", "lab a", "east":
        gallery.grant(holder)
    for slip in "frnt", "fornt", "frunt", "Front", "front, back", "gate1", "gate 01", "LabA":
        assert conflict(gallery.set_rules, "person-1", Rules(doors=[slip])).code == "doubtful"
        assert conflict(gallery.add_group, "Staff", doors=[slip]).code == "doubtful"
        assert conflict(gallery.mark_door, slip, needs_card=True).code == "doubtful"
    assert gallery.rules("person-1") == Rules() and not gallery.groups()
    saved = gallery.change_person("person-1", doors=["front", "gate-2", "lab b", "west"])
    assert [warning.split("'")[1] for warning in saved.warnings] == ["gate-2", "lab b", "west"]
    assert gallery.change_person("person-2", doors=["fronts"], force=True).rules.doors == ("fronts",)


def test_a_day_in_the_year_27_is_questioned_once(gallery):
    assert "year 27" in str(conflict(gallery.change_person, "person-1", last_day="0027-06-30"))
    gallery.change_person("person-1", first_day="0027-06-30", force=True)
    assert gallery.change_person("person-1", disabled=True).rules.first_day.year == 27


@on_both
def test_a_save_over_somebody_elses_change_is_a_conflict_and_the_log_says_what_changed(gallery):
    opened, group = gallery.profile("person-1"), gallery.add_group("Staff")
    gallery.change_person("person-1", disabled=True, card="4711", group="Staff", by="desk")
    error = conflict(gallery.set_rules, "person-1", Rules(hours=["mon 8-9"]), version=opened.version)
    assert error.code == "changed" and "disabled: yes" in str(error) and gallery.rules("person-1").disabled
    event = gallery.events()[0]
    assert (event.holder, event.action) == ("desk", "set rules")
    assert event.reason == "disabled: no -> yes; group: none -> Staff; card: given"
    assert gallery.set_rules("person-1", Rules(), version=gallery.profile("person-1").version).card == "4711"
    gallery.change_group("Staff", disabled=True, version=group.version)
    assert conflict(gallery.change_group, "Staff", disabled=False, version=group.version).code == "changed"
    assert gallery.events()[0].reason == "disabled: no -> yes"


@on_both
def test_all_of_it_survives_a_new_key_another_model_and_a_restore(gallery, location, tmp_path):
    gallery.add_group("Staff", default=True, hours=["mon 8-9"])
    gallery.change_person("person-1", group="Staff")
    gallery.change_person("person-2", card="5")
    gallery.mark_door("front", direction="in")

    def state(of):
        return of.groups(), of.profiles(["person-1", "person-2"]), of.door_marks()

    before = state(gallery)
    gallery.rekey()
    gallery.migrate(MODEL, drop_missing=True)
    gallery.backup(tmp_path / "backup.db")
    with Gallery(tmp_path / "backup.db") as backup:
        assert state(gallery) == state(backup) == before
        gallery.change_group("Staff", default=False, hours=[])
        backup.restore_to(location, replace=True)
    assert state(gallery) == before


@on_both
def test_a_restore_names_whose_rules_loosen_through_a_group_or_a_card(gallery, location, tmp_path):
    gallery.add_group("Staff")
    gallery.change_person("person-1", group="Staff")
    gallery.change_person("person-2", card="5")
    gallery.add_person("ada")
    gallery.mark_door("front", direction="in")
    gallery.backup(tmp_path / "backup.db")
    gallery.change_group("Staff", last_day="2020-01-01")
    gallery.add_group("Others", default=True, doors=["front"])
    gallery.change_person("person-2", card="6")
    gallery.add_person("ben")
    gallery.mark_door("front", direction="out")
    with Gallery(tmp_path / "backup.db") as backup:
        result = backup.restore_to(location, replace=True)
    loosened = {gain.name: gain.loosened for gain in result.gains}
    assert loosened == {"ada": ("doors",), "person-1": ("last_day",), "person-2": ("doors", "card")}
    assert [loss.name for loss in result] == ["ben"] and gallery.door_marks() == [DoorMark("front", "out")]
