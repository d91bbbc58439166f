import csv
import io
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import picture
from openveinnet import Gallery, InputError
from openveinnet.gallery import (
    AttemptPolicy,
    ConflictError,
    GalleryError,
    LockedOutError,
    Presence,
    Rules,
    attendance_sheet,
)
from openveinnet.gallery.audit.attendance import DOUBTFUL
from tests.gallery.fixtures import MODEL, names, on_both, sql

MONDAY = datetime(2027, 1, 4)


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [
        ("mon-fri 08:00-18:00", [8, 17.99, 4 * 24 + 9], [7.99, 18, 5 * 24 + 9]),
        ("Monday – Friday, 8.00 – 18.00", [8, 4 * 24 + 9], [18, 5 * 24 + 9]),
        ("sat, sun 22:00-06:00", [5, 5 * 24 + 22, 6 * 24 + 1], [6, 5 * 24 + 1, 22]),
        ("fri-mon 00:00-24:00", [0, 23.99, 6 * 24], [24, 4 * 24 - 0.01]),
        ("mon 10:00-02:00", [10, 25.99], [9.99, 26]),
        ("mon 06:00-00:00", [6, 23.99], [5.99, 24]),
        ("mon 9:00-5:00+1", [9, 28.99], [8.99, 29]),
        ("mon 01:00-05:00", [1, 4.99], [5, 13]),
        ("9-17", [9, 6 * 24 + 16], [17]),
    ],
)
def test_weekly_hours(hours, inside, outside):
    found = [Rules(hours=hours).denial(None, MONDAY + timedelta(hours=h)) for h in inside + outside]
    assert found == [None] * len(inside) + ["outside_hours"] * len(outside)


@pytest.mark.parametrize(
    "hours",
    [
        "mon",
        "9-5",
        "mon-fri 9:00-5:00",
        "09:00-05:00",
        "8.30-5",
        "08:00-03:00",
        "mon-fri 1:00-5:00",
        "2-10",
        "12:30-1:30",
        "9-17+1",
        "t 8-9",
        "mon 8:00-8:00",
        "8:00-25:00",
        "mon- 8-9",
        "8am-5pm",
    ],
)
def test_unclear_hours_are_refused(hours):
    with pytest.raises(InputError, match="hours"):
        Rules(hours=[hours])


@given(st.text("monfrisa,-:. 0129", max_size=20))
def test_any_hours_are_read_or_refused(text):
    try:
        rules = Rules(hours=[text])
    except InputError:
        return
    assert None in {rules.denial(None, MONDAY + timedelta(minutes=m)) for m in range(7 * 24 * 60)}


def test_first_and_last_days_count_in_full():
    rules = Rules(first_day="2027-01-04", last_day=date(2027, 1, 5))
    found = [rules.denial(None, MONDAY + timedelta(hours=h)) for h in (-0.01, 0, 47.99, 48)]
    assert found == ["before_first_day", None, None, "after_last_day"]
    for wrong in {"first_day": "01/02/2027"}, {"first_day": "2027-01-02", "last_day": "2027-01-01"}:
        with pytest.raises(InputError):
            Rules(**wrong)


def test_a_night_shift_that_begins_on_the_last_day_is_not_cut_at_midnight():
    rules = Rules(last_day=MONDAY, hours="21:30-06:30")
    found = [rules.denial(None, MONDAY + timedelta(hours=h)) for h in (22, 30, 31, 46)]
    assert found == [None, None, "outside_hours", "after_last_day"]


@pytest.mark.parametrize(
    ("field", "strict", "loose"),
    [
        ("disabled", True, False),
        ("first_day", "2027-01-02", "2027-01-01"),
        ("last_day", "2027-01-01", None),
        ("doors", ["front"], ["front", "back"]),
        ("doors", ["front"], []),
        ("hours", ["mon 8-12", "mon 12-17"], ["mon 8:00-17:01"]),
        ("hours", ["mon 8-17"], []),
    ],
)
def test_looser_rules_are_told_from_stricter_ones(field, strict, loose):
    strict, loose = Rules(**{field: strict}), Rules(**{field: loose})
    assert (strict.loosened_by(loose), loose.loosened_by(strict)) == ((field,), ())


@on_both
def test_a_person_outlasts_their_fingers(gallery):
    assert gallery.attempt(picture(2), by="front")
    gallery.set_rules("person-2", Rules(last_day="2020-01-01"))
    gallery.remove("person-2", "default")
    assert gallery.people("person-2")[0].fingers == () and gallery.attendance()[0].name == "person-2"
    assert gallery.attempt(picture(2), "person-2", by="front").outcome == "no match"
    gallery.rename("person-2", "ada")
    gallery.enroll("ada", picture(2))
    assert gallery.identify(picture(2)).reason == "after_last_day"
    gallery.migrate(MODEL, drop_missing=True)
    assert names(gallery) == ["ada"] and gallery.rules("ada").last_day
    assert gallery.remove("ada") == 0 and not gallery.people() and not gallery.attendance()


@on_both
def test_a_denial_is_logged_and_is_no_match_by_any_way(gallery):
    gallery.set_rules("person-1", Rules(doors=["front"]))
    probe, strict = picture(1, 2), AttemptPolicy(name_failures=1, reader_failures=1)
    assert gallery.attempt(probe, by="front") and gallery.identify(probe, door="front")
    for claim in None, "person-1", "person-1":
        denied = gallery.attempt(probe, claim, by="back", policy=strict)
        assert not denied and not denied.decision and denied.outcome == "denied"
    assert not gallery.verify("person-1", probe) and gallery.identify(probe).name is None
    assert [(e.holder, e.name, e.reason) for e in gallery.events(outcome="denied")] == [
        (door, "person-1", "wrong_door") for door in (None, None, "back", "back", "back")
    ]
    assert gallery.attempt(picture(2), by="back")


@on_both
def test_rules_follow_the_person(gallery, tmp_path):
    rules = Rules(disabled=True, last_day=date(2030, 1, 1), hours=["mon 8-9"])
    gallery.set_rules("person-1", rules)
    gallery.rename("person-1", "ada")
    gallery.rekey()
    gallery.backup(tmp_path / "backup.db")
    with Gallery(tmp_path / "backup.db") as backup:
        assert backup.rules("ada") == rules
    sql(gallery, "UPDATE rules SET rules = '[]'")
    with pytest.raises(GalleryError, match="damaged"):
        gallery.attempt(picture(1), by="door")
    gallery.remove("ada")
    assert sql(gallery, "SELECT count(*) FROM rules") == [(0,)]


def test_rules_go_by_the_sites_clock(gallery):
    gallery.set_time_zone("pacific/kiritimati")  # always a day or two ahead of the other
    gallery.set_rules("person-1", Rules(first_day=datetime.now(UTC) + timedelta(hours=14)))
    assert gallery.time_zone() == "Pacific/Kiritimati" and gallery.identify(picture(1))
    gallery.set_time_zone("Etc/GMT+12")
    assert gallery.identify(picture(1)).reason == "before_first_day"
    with pytest.raises(InputError, match="no time zone"):
        gallery.set_time_zone("../../etc/passwd")


@on_both
def test_locks_are_listed_and_lifted_and_a_search_lifts_none(gallery):
    policy = AttemptPolicy(name_failures=2, reader_failures=2)
    for _ in range(2):
        gallery.attempt(picture(2), "person-1", by="front", policy=policy)
    assert gallery.attempt(picture(1), by="back", policy=policy)
    assert [(lock.name, lock.door) for lock in gallery.locks(policy)] == [("person-1", None), (None, "front")]
    with pytest.raises(LockedOutError):
        gallery.attempt(picture(1), "person-1", by="back", policy=policy)
    gallery.unlock("person-1")
    assert [lock.door for lock in gallery.locks(policy)] == ["front"]
    gallery.unlock(door="front")
    assert gallery.attempt(picture(1), "person-1", by="front", policy=policy)


@on_both
def test_the_log_is_filtered_and_attendance_counted_by_the_sites_days(gallery):
    gallery.set_time_zone("Europe/Berlin")
    entries = [
        ("2027-03-27T22:59", "front", "match", "ada"),
        ("2027-03-27T23:00", "front", "match", "ada"),
        ("2027-03-28T09:00", "front", "denied", "ben"),
        ("2027-03-28T21:59", "back", "match", "ada"),  # the clocks went forward
        ("2027-03-28T22:00", "back", "match", "Émile"),
    ]
    for number, (time, *rest) in enumerate(entries, 101):
        values = dict(
            zip("hon", rest, strict=True), i=number, t=datetime.fromisoformat(f"{time}Z").timestamp()
        )
        sql(gallery, "INSERT INTO events VALUES (:i, :t, :h, 'identify', :o, :n, NULL)", **values)

    def ids(**filters):
        return [event.id for event in gallery.events(**filters)]

    day = {"since": "2027-03-28", "until": date(2027, 3, 28)}
    assert ids(**day) == [104, 103, 102] and ids(name="ada", door="front") == [102, 101]
    assert ids(after=102, limit=2) == [103, 104] and ids(outcome="Denied", until=date.max) == [103]
    assert gallery.attendance(**day) == [
        Presence("2027-03-28", "ada", "00:00:00", "23:59:00", 2, "front", "back", DOUBTFUL)
    ]
    assert [row.name for row in gallery.attendance(since=date.min)] == ["ada", "ada", "Émile"]
    with pytest.raises(InputError, match="one of"):
        ids(outcome="matched")


def test_names_stay_text_in_the_sheet():
    plain = ["José/指 1", 'a "b", c', "1234", "May", "4th floor"]
    guarded = ["=1+1", "+1", "-1", "@a", "01", "1e5", "1/2", "TRUE", "March 1", "1234567890123456"]
    sheet = attendance_sheet(
        Presence("2027-01-04", name, "", "", 1, "a;=1", None) for name in plain + guarded
    )
    rows = list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))
    assert sheet.startswith(b"\xef\xbb\xbfdate,name,") and rows[0]["first_door"] == "a;'=1"
    assert [row["name"] for row in rows] == plain + [f"'{name}" for name in guarded]


@on_both
def test_people_are_found_and_sorted_whatever_their_accents(gallery):
    for number, name in enumerate(["Zoe", "Émile", "Łukasz", "emma"], 3):
        gallery.enroll(name, picture(number), force=True)
    assert [p.name for p in gallery.people()] == ["Émile", "emma", "Łukasz", "person-1", "person-2", "Zoe"]
    assert [[p.name for p in gallery.people(text)] for text in ("émile", "EMILE")] == [["Émile"]] * 2
    assert [event.reason for event in gallery.events(name="Zoe")] == ["forced"]


def test_the_odd_capture_is_the_one_that_is_blamed(gallery):
    with pytest.raises(ConflictError, match=r"^capture 1 does not show") as caught:
        gallery.enroll("new", [picture(4), picture(3), picture(3, 1)])
    assert caught.value.captures == (0,)
    with pytest.raises(ConflictError) as caught:
        gallery.enroll("new", [picture(4), picture(3)])
    assert caught.value.captures == ()
