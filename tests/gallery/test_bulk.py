"""Enrolling folders as people really keep them, beside those who are enrolled already."""

import cv2
import pytest

from benchmarks.common import picture
from openveinnet import Gallery, InputError, load_dataset
from openveinnet.gallery import ConflictError, bulk, enroll_dataset
from tests.gallery.fixtures import fingers, folder, names


@pytest.mark.parametrize("step", [1, -1], ids=["as before", "turned"])
def test_one_finger_has_one_label(gallery, step):
    with pytest.raises(ConflictError, match="labelled default") as conflict:
        gallery.enroll("person-1", picture(1, 2)[::step, ::step], "index")
    assert conflict.value.code == "other_label"
    gallery.enroll("person-1", picture(3), "index")


def test_a_known_finger_keeps_its_label_and_proves_the_person(gallery, tmp_path):
    pictures = {"person-1/left index/1.png": picture(3), "person-1/right index/1.png": picture(1, 2)}
    for added in 2, 0:
        result = enroll_dataset(gallery, folder(tmp_path / "staff", pictures))
        assert (result.fingers, result.added, result.refused) == (2, added, [])
        assert fingers(gallery, "person-1") == {"default": 3, "left index": 1}


@pytest.mark.parametrize("label", ["left index", "thumb"])
def test_a_name_that_is_taken_meanwhile_gets_no_finger(gallery, tmp_path, monkeypatch, label):
    def interrupted(*given, **named):
        gallery.enroll("Kim", picture(4), label)
        return enroll_finger(*given, **named)

    enroll_finger = bulk.enroll_finger
    monkeypatch.setattr(bulk, "enroll_finger", interrupted)
    (left_out,) = enroll_dataset(
        gallery, folder(tmp_path / "s", {"Kim/left index/1.png": picture(3)})
    ).refused
    assert "--same-people" in left_out.reason and fingers(gallery, "Kim") == {label: 1}
    with pytest.raises(ConflictError, match="other fingers"):
        gallery.enroll("Kim", picture(3), label, force=True, same_person=False)


def test_an_old_folder_does_not_bring_a_leaver_back(gallery, tmp_path):
    staff = folder(tmp_path / "staff", {"person-1/left index/1.png": picture(1)})
    gallery.remove("person-1", keep_hours=True)
    (left_out,) = enroll_dataset(gallery, staff).refused
    assert "were erased" in left_out.reason and "--same-people" in left_out.reason
    assert fingers(gallery, "person-1") == {}
    assert enroll_dataset(gallery, staff, same_people=True).fingers == 1


def test_people_and_their_fingers_are_read_and_the_unreadable_are_listed(gallery, tmp_path):
    pictures = {
        "Kim Lee/left index/1.png": picture(3),
        "Kim Lee/R_Ring/1.png": picture(4),
        "Bo/1.png": picture(5),
    }
    pictures |= {
        "Ana/IMG_1.HEIC": None,
        "Ana/._IMG_1.HEIC": None,
        "Ana/Thumbs.db": None,
        "logo.png": picture(6),
    }
    result = enroll_dataset(gallery, folder(tmp_path / "Staff", pictures))
    assert names(gallery) == ["Bo", "Kim Lee", "person-1", "person-2"]
    assert fingers(gallery, "Kim Lee") == {"left index": 1, "R_Ring": 1}
    assert [(out.path.rpartition("Staff")[2][1:], out.reason.split()[1]) for out in result.refused] == [
        ("logo.png", "does"),
        ("Ana/IMG_1.HEIC", "format"),
    ]
    with pytest.raises(InputError, match=r"IMG_1\.HEIC .* as PNG"):
        load_dataset(tmp_path / "Staff" / "Ana")


def test_teams_of_people_are_not_taken_for_people_with_fingers(tmp_path):
    folder(tmp_path, dict.fromkeys(["Sales/Kim/1.png", "Sales/Ring Lardner/1.png", "Works/Bo/1.png"]))
    with pytest.raises(InputError, match="unknown layout"):
        load_dataset(tmp_path)


def test_the_majority_decides_the_sensor(tmp_path):
    pictures = {f"{name}/1.png": picture(number) for number, name in enumerate("bcd", 2)}
    pictures["a/1.png"] = cv2.resize(picture(1), (500, 150))
    with Gallery(tmp_path / "new.db", create=True) as gallery:
        result = enroll_dataset(gallery, folder(tmp_path / "set", pictures), kind="crop", pose="lying")
        assert names(gallery) == ["b", "c", "d"] and "another sensor" in result.refused[0].reason


def test_names_are_found_and_shown_as_people_write_them(gallery):
    gallery.rename("person-1", "Pat O'Brien")
    gallery.rename("person-2", "Émile D\u2019Arc")
    assert [gallery.people(typed)[0].name[:3] for typed in ("o\u2019brien", "o\u02bcb", "d'arc")] == [
        "Pat",
        "Pat",
        "Émi",
    ]
    with pytest.raises(ConflictError, match="looks just like 'Émile"):
        gallery.enroll("Émil\u0435 D\u2019Arc", picture(3))
