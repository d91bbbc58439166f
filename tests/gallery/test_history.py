"""The log, its locks and attendance, under clocks that jump and shifts that run overnight."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import picture
from openveinnet.cli.long_running import keep_log
from openveinnet.gallery import AttemptPolicy, LockedOutError, Rules
from openveinnet.gallery.audit import events
from openveinnet.gallery.audit.lockout import door_wait
from tests.gallery.fixtures import on_both

DAY = 86400
MONDAY = datetime(2027, 1, 4, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    """Stands still at its one item."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def log(gallery, times, outcome, name=None):
    with gallery.store.records(write=True) as records:
        for at in times:
            events.note(records, "front", "identify", name, outcome, at=at)


def test_nothing_expires_until_an_administrator_says_so(gallery, clock):
    log(gallery, [clock[0] - days * DAY for days in (400, 100, 20, 2)], "match", "person-1")
    keep_log(gallery, None)
    assert gallery.attempt(picture(1), by="back") and len(gallery.events(door="front")) == 4
    gallery.set_retention(365)
    keep_log(gallery, 10)
    assert gallery.attempt(picture(1), by="back") and len(gallery.events(door="front")) == 3
    assert gallery.retention() == 365


def test_a_doors_old_option_never_overrules_for_ever(gallery, caplog):
    for days in 30, 90:
        keep_log(gallery, days)
        assert gallery.retention() == days
    gallery.set_retention(None)
    keep_log(gallery, 90)
    assert gallery.retention() is None and "for ever" in caplog.text


@on_both
def test_a_clock_that_is_a_year_ahead_for_hours_erases_nothing(gallery, clock):
    log(gallery, [clock[0] - days * DAY for days in (29.95, 2)], "match", "person-1")
    gallery.set_retention(30)
    for step in 365 * DAY, 3600, 3600, -365 * DAY:
        clock[0] += step
        assert gallery.attempt(picture(1), by="back") and len(gallery.events(door="front")) == 2
    clock[0] += 2 * DAY
    assert gallery.attempt(picture(1), by="back") and len(gallery.events(door="front")) == 1


@on_both
def test_a_clock_that_goes_back_makes_no_lock_and_brings_back_none_that_was_lifted(gallery, clock):
    start = clock[0]
    log(gallery, [start - 1000 * step for step in range(20)] + [start] * 20, "unknown")
    clock[0] = start - DAY
    assert gallery.attempt(picture(1), by="front") and not gallery.locks()
    gallery.unlock(door="front")
    clock[0] = start
    assert gallery.attempt(picture(1), by="front")


def test_a_stranger_holds_the_staff_up_for_30_s_and_an_event_says_so(gallery, clock):
    stranger = gallery.read(picture(3), by="front")
    assert {gallery.attempt(stranger, by="front").outcome for _ in range(20)} == {"unknown"}
    assert [(e.holder, e.action) for e in gallery.events(outcome="locked")] == [("front", "lock door")]
    with pytest.raises(LockedOutError) as locked:
        gallery.attempt(picture(1), by="front")
    assert locked.value.seconds == 30
    clock[0] += 30
    assert gallery.attempt(picture(1), by="front") and gallery.attempt(picture(2), by="front")


@given(st.lists(st.integers(0, 300), max_size=12))
def test_no_pace_of_guessing_beats_the_limit_by_more_than_one_pause(rests):
    guesses, now = [], 0
    while now < 3600:
        wait = door_wait(guesses[-30:], AttemptPolicy(), now)
        assert wait <= 30
        if wait:
            now += wait + (rests.pop() if rests else 0)
        else:
            guesses.append(now)
    assert len(guesses) <= 20 * 3600 / 300 + 10


def test_an_administrators_trials_are_neither_entries_nor_failures(gallery):
    policy = AttemptPolicy(name_failures=2, reader_failures=2)
    desk, door = {"by": "desk", "policy": policy, "trusted": True}, {"by": "front", "policy": policy}
    assert not any(gallery.attempt(picture(2), "person-1", **desk) for _ in range(2))
    assert gallery.attempt(picture(1), **desk) and not gallery.locks(policy) and not gallery.attendance()
    assert not any(gallery.attempt(picture(2), "person-1", **door) for _ in range(2))
    assert gallery.attempt(picture(1), "person-1", **desk) and gallery.locks(policy)[0].name == "person-1"
    assert {event.reason for event in gallery.events(door="desk")} == {"trial"}


def shifts(gallery, hours, entries, **days):
    gallery.set_time_zone("UTC")
    gallery.set_rules("person-1", Rules(hours=hours))
    log(gallery, [(MONDAY + timedelta(hours=h)).timestamp() for h in entries], "match", "person-1")
    return [(r.date[-2:], r.first[:5], r.last[:5], bool(r.note)) for r in gallery.attendance(**days)]


@pytest.mark.parametrize("hours", [["22:00-06:00"], ["mon-fri 21:30-06:30"], ["20:00-24:00", "00:00-07:00"]])
def test_night_shifts_are_whole_rows_whatever_days_are_asked_for(gallery, hours):
    nights = [("04", "22:00", "06:00", False), ("05", "22:00", "06:00", False)]
    assert shifts(gallery, hours, [22, 30, 46, 54]) == nights
    assert shifts(gallery, hours, [], until="2027-01-04") == nights[:1]
    assert shifts(gallery, hours, [], since="2027-01-05", until="2027-01-05") == nights[1:]


@pytest.mark.parametrize(
    ("hours", "entries", "doubts"),
    [
        ([], [22, 30, 46, 54], [True, True, True]),
        (["05:00-23:00"], [22, 30, 46, 54], [False, False, False]),
        ([], [8, 17, 32, 41], [False, False]),
        ([], [8, 32], [False, False]),
    ],
)
def test_a_row_is_doubtful_only_where_the_hours_do_not_tell(gallery, hours, entries, doubts):
    assert [row[-1] for row in shifts(gallery, hours, entries)] == doubts
