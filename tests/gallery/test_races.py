"""An administrator changes the gallery between a decision and its write."""

import pytest

from benchmarks.common import picture
from openveinnet import Gallery
from openveinnet.gallery import Rules
from openveinnet.gallery.recognition import decider


@pytest.fixture
def meanwhile(gallery, location, monkeypatch, either_roster):
    """Takes a change, which another process makes after the next decision or, if asked, after each."""
    decide = decider.decide

    def arrange(change, again=False):
        def overtaken(*arguments):
            decision = decide(*arguments)
            if not again:
                monkeypatch.setattr(decider, "decide", decide)
            with Gallery(location) as other:
                change(other)
            return decision

        monkeypatch.setattr(decider, "decide", overtaken)

    return arrange


@pytest.mark.parametrize("claim", [None, "person-1"])
@pytest.mark.parametrize("disabled", [False, True])
def test_someone_who_is_removed_meanwhile_stays_out_and_erased(gallery, meanwhile, claim, disabled):
    gallery.set_rules("person-1", Rules(disabled=disabled))
    meanwhile(lambda other: other.remove("person-1"))
    assert not gallery.attempt(picture(1), claim, by="door")
    assert len(gallery.events(door="door")) == 1 and not gallery.events(name="person-1")


def test_a_disabled_person_who_is_renamed_meanwhile_is_denied(gallery, meanwhile):
    gallery.set_rules("person-1", Rules(disabled=True))
    meanwhile(lambda other: other.rename("person-1", "ada"))
    assert gallery.attempt(picture(1), by="door").outcome == "denied"
    assert gallery.events(1)[0].name == "ada" and not gallery.events(name="person-1")


def test_a_plain_call_obeys_rules_that_are_set_meanwhile(gallery, meanwhile):
    meanwhile(lambda other: other.set_rules("person-1", Rules(disabled=True)))
    assert gallery.verify("person-1", picture(1)).reason == "disabled"


def test_endless_changes_to_others_hold_nobody_up(gallery, meanwhile):
    meanwhile(lambda other: other.set_rules("person-2", Rules()), again=True)
    assert gallery.attempt(picture(1), by="door")


def test_a_busy_door_knows_at_once_who_was_enrolled(gallery, location, monkeypatch):
    monkeypatch.setattr("openveinnet.gallery.recognition.rosters._RECENT_SECONDS", 1000)
    assert not gallery.attempt(probe := gallery.read(picture(3), by="door"), by="door")
    with Gallery(location) as other:
        other.enroll("person-3", picture(3))
    assert gallery.attempt(probe, by="door").name == "person-3"
