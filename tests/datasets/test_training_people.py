from itertools import product

import pytest

from openveinnet.datasets import known_people, load_dataset, person_digests
from tests.pictures import write_fingers, write_picture


def digests_of(path):
    return person_digests(load_dataset(path))


def test_a_published_person_is_known_in_other_captures_formats_and_subfolders(tmp_path):
    write_picture(tmp_path / "a/001/left/index_1.bmp", 1)
    write_picture(tmp_path / "b/001/right/ring_2.jpg", 2)
    write_picture(tmp_path / "b/002/right/ring_2.jpg", 3)
    (tmp_path / "list.csv").write_text("path,person,finger\nb/001/right/ring_2.jpg,ann,ring\n")
    for place, people in ("b", ("001",)), ("b/001/right", ("001",)), ("list.csv", ("ann",)):
        assert known_people(load_dataset(tmp_path / place), digests_of(tmp_path / "a")) == people


def test_moved_renamed_and_partly_present_folders_are_known(tmp_path):
    digests = digests_of(write_fingers(tmp_path / "old"))
    write_fingers(tmp_path / "new", names=("ann", "bob"), first=9)
    (tmp_path / "old/002/1.png").rename(tmp_path / "new/bob/x.png")
    assert known_people(load_dataset(tmp_path / "new"), digests) == ("bob",)


def test_prepared_parts_hold_the_same_people(tmp_path):
    digests = digests_of(write_fingers(tmp_path / "train"))
    assert known_people(load_dataset(write_fingers(tmp_path / "test", first=5)), digests) == ("001", "002")


def test_unrelated_folders_with_equal_names_and_equal_broken_files_are_not_confused(tmp_path):
    for name, first in ("a", 0), ("b", 5):
        root = write_fingers(tmp_path / name, first=first)
        (root / "001/0.png").write_bytes(b"")
        (root / "002/0.png").write_bytes(b"broken")
    assert known_people(load_dataset(tmp_path / "b"), digests_of(tmp_path / "a")) == ()


@pytest.mark.parametrize(
    ("trained", "tested", "person", "expected"),
    [
        ("img_1{p}{s}", "img_2{p}{s}", "{p}", ()),
        ("a_{p}_{s}", "b_{p}_{s}", "P{p}", ()),
        ("id{p}_{s}", "id{p}_1{s}", "{p}", ("1", "2")),
        ("img_1{p}{s}", "img_2{p}{s}", "{name}", ("ann", "bob")),
    ],
)
def test_manifests_over_one_flat_folder(tmp_path, trained, tested, person, expected):
    for number, (manifest, pattern) in enumerate({"old.csv": trained, "new.csv": tested}.items()):
        lines = ["path,person,finger"]
        for p, s in product((1, 2), (1, 2)):
            path = write_picture(tmp_path / f"{pattern.format(p=p, s=s)}.png", 10 * number + p, s)
            lines.append(f"{path.name},{person.format(p=p, name=('ann', 'bob')[p - 1])},index")
        (tmp_path / manifest).write_text("\n".join(lines))
    digests = digests_of(tmp_path / "old.csv")
    assert known_people(load_dataset(tmp_path / "new.csv"), digests) == expected
    assert len(known_people(load_dataset(tmp_path / "old.csv"), digests)) == 2
