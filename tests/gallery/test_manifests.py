"""A manifest's columns for rules, groups and cards."""

import pytest

from benchmarks.common import picture
from openveinnet import InputError, load_dataset
from openveinnet.gallery import Rules, enroll_dataset
from openveinnet.gallery.manifests import listed_in
from tests.gallery.fixtures import folder, names


@pytest.fixture
def manifest(tmp_path):
    """Writes one, with these further columns. Row N has a capture of finger 3 + N, unless told otherwise."""

    def write(columns, *rows, fingers=(3, 4)):
        folder(tmp_path, {f"{place}.png": picture(finger, 2) for place, finger in enumerate(fingers)})
        lines = [f"{place}.png,f{place},{row}" for place, row in enumerate(rows)]
        (path := tmp_path / "staff.csv").write_text("\n".join([f"path,finger,person,{columns}", *lines]))
        return path

    return write


def test_an_expired_worker_never_gets_in_and_other_columns_are_named(gallery, manifest, monkeypatch):
    gallery.add_group("Staff")
    gallery.grant("front")
    enroll, rules_at_enrolment = gallery.enroll, []

    def watched(name, *given, **named):
        rules_at_enrolment.append(gallery.rules(name))
        return enroll(name, *given, **named)

    monkeypatch.setattr(gallery, "enroll", watched)
    columns = "Last day,doors,group,Card No.,phone"
    result = enroll_dataset(
        gallery, manifest(columns, 'ada,2020-01-31,"front, yard",staff,007,1', "ada,,,,7,")
    )
    assert rules_at_enrolment == [Rules(last_day="2020-01-31", doors=["front", "yard"])] * 2
    assert gallery.attempt(picture(3), card="7", by="front").reason == "after_last_day"
    assert (result.people_set, gallery.profile("ada").group) == (1, "Staff")
    assert [warning.split("'")[-2] for warning in result.warnings] == ["yard", "phone"]


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("LAST-DAY", "2027-06-30 00:00:00", {"last_day": "2027-06-30"}),
        ("valid until", "2027/6/30", {"last_day": "2027-06-30"}),
        ("Expiry date", "2027-06-30", {"last_day": "2027-06-30"}),
        ("last_day", "6/30/2027", {"last_day": "2027-06-30"}),
        ("last_day", "04.03.2027", {"last_day": "2027-03-04"}),
        ("last_day", "4 Mar 2027", {"last_day": "2027-03-04"}),
        ("card", "123.0", {"card": "123"}),
        ("card", "'0012 3", {"card": "123"}),
        ("disabled", "TRUE", {"disabled": True}),
        ("door", "front; back", {"doors": ["front", "back"]}),
        ("hours", '"sat,sun 8-12, mon 9-10; tue 7-8"', {"hours": ["sat,sun 8-12", "mon 9-10", "tue 7-8"]}),
    ],
)
def test_cells_are_read_as_people_and_spreadsheets_write_them(manifest, column, cell, expected):
    assert listed_in(load_dataset(manifest(column, f"ada,{cell}"))).people == {"ada": expected}


def test_a_faulty_manifest_changes_nothing(gallery, manifest):
    gallery.change_person("person-1", card="9")
    for columns, first, second, message in [
        ("last_day", "ada,", "ben,01/02/2027", "last_day of ben.*YEAR-MM-DD"),
        ("last_day", "ada,", "ben,0027-06-30", "for ben.*year 27"),
        ("last_day", "ada,2027-01-01", "ada,2028-01-01", "something else on another"),
        ("last_dya", "ada,2020-01-01", "ben,", "did you mean last_day"),
        ("Active", "ada,no", "ben,yes", "did you mean disabled"),
        ("status", "ada,left", "ben,", "did you mean disabled"),
        ("door,door", "ada,front,back", "ben,,", "two columns"),
        ("doors", "ada,front", "ben,frnt", "for ben.*did you mean 'front'"),
        ("doors", "ada,;", "ben,", "names none"),
        ("hours", "ada,", "ben,soon", "for ben.*cannot read the hours"),
        ("group", "ada,", "ben,Staf", "for ben.*no group"),
        ("card", "ada,5", "ben,05", "given to ada too"),
        ("card", "ada,5", "ben,9", "that of person-1"),
        ("card", "ada,5", "ben,1.23E+11", "decimal digits"),
        ("disabled", "ada,maybe", "ben,", "yes or no"),
    ]:
        with pytest.raises(InputError, match=message):
            enroll_dataset(gallery, manifest(columns, first, second))
    assert names(gallery) == ["person-1", "person-2"]


def test_somebody_enrolled_gets_the_rules_only_if_a_finger_shows_that_they_are_meant(gallery, manifest):
    result = enroll_dataset(gallery, manifest("disabled", "person-1,yes", "person-2,yes", fingers=(1, 4)))
    assert gallery.rules("person-1").disabled and not gallery.rules("person-2").disabled
    assert result.warnings == ["the manifest's rules, group and card were not applied to person-2"]


@pytest.mark.parametrize(("name", "encoding"), [("manifest.csv", "utf-8-sig"), ("Staff.CSV", "utf-16")])
def test_a_folder_is_not_enrolled_without_the_rules_that_lie_in_it(gallery, tmp_path, name, encoding):
    staff = folder(tmp_path / "Staff", {"Kim/left index/1.png": picture(3)})
    (staff / "sessions.csv").write_text("path,person,finger,session")
    (staff / name).write_text("Person;Finger;Path;Last day\nKim;a;Kim/left index/1.png;2020-01-31", encoding)
    with pytest.raises(InputError, match=f"{name} would be ignored"):
        enroll_dataset(gallery, staff)
    assert "Kim" not in names(gallery)
    assert listed_in(load_dataset(staff), force=True).people == {}
    (staff / name).unlink()
    assert listed_in(load_dataset(staff)).people == {}
