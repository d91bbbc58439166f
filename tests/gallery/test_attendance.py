"""The hours of shifts, the log's filters and export, and what a removal erases."""

import csv
import io
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import picture
from openveinnet import InputError
from openveinnet.gallery import Removal, attendance_sheet
from openveinnet.gallery.audit import events
from openveinnet.gallery.audit.attendance import NO_WAY_IN, NO_WAY_OUT, presences
from tests.gallery.fixtures import on_both

PARIS = ZoneInfo("Europe/Paris")
MARKS = {"in": "in", "out": "out"}


def at(text):
    """`DAY HH:MM` of March 2026, when Paris puts its clocks forward on the 29th."""
    return datetime.fromisoformat(f"2026-03-{text}").replace(tzinfo=PARIS)


def enter(gallery, name, passages):
    with gallery.store.records(write=True) as records:
        for when, door in passages.items():
            events.note(records, door, "identify", name, "match", at=at(when).timestamp())


@pytest.mark.parametrize(
    ("passages", "expected"),
    [
        ("02 08:00 in, 02 12:00 out, 02 12:45 in, 02 13:00 store, 02 17:00 out", {2: 8.25}),
        ("02 08:00 in, 02 08:01 in, 02 16:29 out, 02 16:30 out", {2: 8.5}),
        ("02 22:00 in, 03 01:00 out, 03 01:30 in, 03 06:00 out, 03 22:00 in, 04 06:00 out", {2: 7.5, 3: 8}),
        ("28 22:00 in, 29 06:00 out", {28: 7}),
        ("02 08:00 in, 03 08:00 in, 03 16:00 out", {2: NO_WAY_OUT, 3: 8}),
        ("02 08:00 in, 03 16:00 out", {2: NO_WAY_OUT, 3: NO_WAY_IN}),
        ("02 08:00 in, 02 13:00 in, 02 17:00 out", {2: NO_WAY_OUT}),
        ("02 08:00 in, 02 12:00 out, 02 17:00 out", {2: NO_WAY_IN}),
        ("02 01:00 in, 02 23:00 out", {2: NO_WAY_OUT}),
        ("02 08:00 store", {2: None}),
    ],
)
def test_a_shift_has_its_hours_or_says_what_is_missing(passages, expected):
    entries = [(at(each[:8]), "ada", each[9:]) for each in passages.split(", ")]
    assert {int(row.date[-2:]): row.hours or row.note for row in presences(entries, {}, MARKS)} == expected
    assert not any(row.hours or "no hours" in str(row.note) for row in presences(entries, {}, {"in": "in"}))


@given(
    st.integers(0, 23), st.lists(st.tuples(st.integers(1, 12), st.integers(5, 60)), min_size=1, max_size=8)
)
def test_whole_stays_add_up_whenever_they_begin(start, stays):
    entries, moment = [], datetime(2026, 1, 5, start, tzinfo=PARIS)
    for inside, away in stays:
        entries += [(moment, "ada", "in"), (moment + timedelta(hours=inside), "ada", "out")]
        moment += timedelta(hours=inside + away)
    assert sum(row.hours for row in presences(entries, {}, MARKS)) == sum(inside for inside, _ in stays)


@pytest.fixture
def site(gallery):
    gallery.set_time_zone("Europe/Paris")
    gallery.mark_door("gate", direction="in")
    gallery.mark_door("exit", direction="out")
    enter(gallery, "person-1", {"02 23:30": "gate", "03 07:00": "exit"})
    return gallery


def test_a_leavers_fingers_and_card_go_and_their_hours_stay(site):
    site.change_person("person-1", card="5", last_day="2999-01-01")
    everything = "their card", "their rules", "their attendance (2 entries)", "their name in the log"
    assert site.removal("person-1") == Removal(2, everything)
    assert site.removal("person-1", "default") == Removal(2)
    assert site.removal("person-1", keep_hours=True) == Removal(2, ("their card",))
    with pytest.raises(InputError, match="one finger"):
        site.remove("person-1", "default", keep_hours=True)
    assert site.remove("person-1", keep_hours=True) == 2 and not site.attempt(picture(1), by="gate")
    site.change_person("person-2", card="5")
    rows = site.attendance(since="2026-03-02", until="2026-03-02")
    assert [(row.name, row.hours) for row in rows] == [("person-1", 7.5)]
    assert attendance_sheet(rows).endswith(b",7.50\r\n") and attendance_sheet(rows, ";").endswith(
        b";7,50\r\n"
    )
    assert [(row.hours, row.note) for row in site.attendance(door="gate")] == [(None, None)]
    assert site.remove("person-1") == 0 and site.attendance() == []


def test_events_are_exported_in_the_zone_that_filters_them(site):
    enter(site, "=1+1", {"03 00:30": "gate"})
    sheet = site.events_sheet(";", since="2026-03-03", until="2026-03-03").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet), delimiter=";"))
    assert {(row["date"], row["time_zone"]) for row in rows} == {("2026-03-03", "Europe/Paris")}
    assert [(row["time"], row["direction"], row["name"]) for row in rows] == [
        ("00:30:00", "in", "'=1+1"),
        ("07:00:00", "out", "person-1"),
    ]


@on_both
def test_the_log_is_filtered_by_part_of_a_name(gallery):
    for name in "Ada Lovelace", "Adam", "Pat O'Brien", "Ann", "Ann Lee":
        enter(gallery, name, {"02 08:00": "gate"})

    def found(**which):
        names = sorted(event.name for event in gallery.events(**which))
        assert names == [row.name for row in gallery.attendance(**which)]
        return names

    assert found(name="Ada") == ["Ada Lovelace"] and found(name="Ann") == ["Ann"]
    assert found(search="ada") == ["Ada Lovelace", "Adam"] and found(search="%") == []
    assert found(search="o\u2019brien") == found(name="o'brien") == ["Pat O'Brien"]
    with pytest.raises(TypeError, match="nmae"):
        gallery.events(nmae="Ada")
