"""Whatever a folder or a manifest holds, it gives a consistent dataset or an `InputError`."""

import csv
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from openveinnet import InputError, load_dataset
from tests.damage import damaged
from tests.datasets.test_layouts import LAYOUTS, expand, touch

FILES = ("x/1.png", "x/2.png", "x/指 3.png", "x/a,b;c.png")
MANIFEST = "path,person,finger,session\nx/1.png,01,a,1\nx/2.png,01,a,2\nx/指 3.png,José,a,1\n"
LABEL = st.text("ab01=<é指,;|\"'", min_size=1, max_size=4).map(lambda text: f"{text}z")
PIECE = st.sampled_from(
    ["001", "1", "01", "٣", "left", "L_Fore", "train", "TEST", "ROIs", "pa", "004-F", "指 a", ".x", "a\nb"]
)
NAME = st.sampled_from(["1.png", "01.BMP", "index_1.bmp", "004_L_2.png", "1_1_f1_1.bmp", "png", "..png"])
ODD_PATH = st.builds(lambda folders, name: "/".join([*folders, name]), st.lists(PIECE, max_size=3), NAME)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return touch(tmp_path_factory.mktemp("manifest"), *FILES) / "set.csv"


def check(path):
    """The dataset, or None if it was refused."""
    try:
        dataset = load_dataset(path)
    except InputError as error:
        assert str(path) in str(error)
        return None
    paths = [capture.path for capture in dataset.captures]
    assert paths and all(map(Path.is_file, paths))
    assert len({*paths, *dataset.left_out}) == len(paths) + len(dataset.left_out)
    # Pairs are counted on the promise that a finger has one owner, and that its captures are adjacent.
    assert len(list(groupby(dataset.captures, lambda c: (c.person, c.finger)))) == len(dataset.fingers)
    return dataset


@settings(max_examples=300)
@given(content=damaged(MANIFEST))
@example(content=MANIFEST.encode())
@example(content=b"path,person,finger\nx/1.png,a/b,c\nx/2.png,a,b/c\n")
def test_damaged_manifests(manifest, content):
    manifest.write_bytes(content)
    assert check(manifest) or content != MANIFEST.encode()


@given(
    labels=st.lists(st.tuples(LABEL, LABEL), min_size=1, max_size=len(FILES)),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_manifest_gives_back_what_was_written(manifest, labels, order, separator, quoting, encoding):
    rows = [(path, f"p{person}", f"f{finger}") for path, (person, finger) in zip(FILES, labels, strict=False)]
    with manifest.open("w", encoding=encoding, newline="") as file:
        table = ([row[column] for column in order] for row in [("Path", "Person", "Finger"), *rows])
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(table)
    assert {(c.path, c.person, c.finger) for c in load_dataset(manifest).captures} == {
        (manifest.parent / path, person, f"{person}/{finger}") for path, person, finger in rows
    }


@given(
    st.sampled_from([*(pattern for _, pattern, _ in LAYOUTS), "{p}{f}/{s}.png", "0/train/{p}{f}/{s}.png"]),
    st.integers(0, 8),
    st.lists(ODD_PATH, max_size=5),
)
def test_layouts_with_odd_files(pattern, kept, odd):
    with TemporaryDirectory() as folder:
        check(touch(Path(folder).resolve(), *expand(pattern)[:kept], *odd))
