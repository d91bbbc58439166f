import csv
import io
import json
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from openveinnet import cli, load_dataset, load_matcher
from openveinnet.capture import read_capture
from openveinnet.evaluation.extraction import Extraction
from openveinnet.inspection import inspect_dataset
from openveinnet.inspection.quality import measure_quality
from openveinnet.inspection.scores import Scores
from openveinnet.inspection.suspects import find_suspects
from openveinnet.synthetic import write_dataset
from tests.evaluation.made_up import make_dataset
from tests.pictures import PixelMatcher, write_fingers, write_picture


def test_quality_follows_its_definition():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((37, 50)), (1, 2))
    down, across = (ndimage.sobel(image, axis, mode="mirror") for axis in (0, 1))
    blocks = [np.s_[top : top + 16, left : left + 16] for top in (0, 16) for left in (0, 16, 32)]
    j11, j22, j12 = (np.array([p[b].mean() for b in blocks]) for p in (across**2, down**2, across * down))
    expected = (
        np.hypot(across, down).mean(),
        np.mean((np.sqrt((j11 - j22) ** 2 + 4 * j12**2) / (j11 + j22 + 1e-8)) ** 2),
        ndimage.convolve(image, np.array([[2, 0, 2], [0, -8, 0], [2, 0, 2]]), mode="mirror").var(),
        np.mean([image[block].std() for block in blocks]),
    )
    assert measure_quality(image.astype(np.float32)) == pytest.approx(expected, rel=1e-4)


def test_quality_of_vera(shared):
    captures = load_dataset(shared / "data" / "vera").captures
    means = np.mean([measure_quality(read_capture(capture.path)) for capture in captures], axis=0)
    assert means == pytest.approx([0.07819, 0.27296, 0.01745, 0.03546], rel=0.001)


def test_the_duplicate_in_sdumla_and_a_moved_capture(shared):
    dataset = load_dataset(shared / "data" / "sdumla")
    *captures, last = dataset.captures[36:90]
    moved = replace(last, person=captures[0].person, finger=captures[0].finger)
    found = inspect_dataset(dataset.subset([*captures, moved]), load_matcher("v1"))
    assert [[c.path.name for c in group] for group in found.duplicates()] == [["index_1.png", "index_2.png"]]
    assert [(suspect.capture, suspect.resembles.finger) for suspect in found.suspects] == [
        (moved, last.finger)
    ]


@pytest.mark.parametrize("shortlist", [256, 6])
def test_the_shipped_model_finds_a_moved_capture_among_two_a_finger(tmp_path, monkeypatch, shortlist):
    monkeypatch.setattr("openveinnet.inspection.suspects._SHORTLIST", shortlist)
    write_dataset(tmp_path, people=4, fingers=2, sessions=1, captures=2, kind="crop", seed=0)
    dataset = load_dataset(tmp_path)
    first, *others = dataset.captures
    moved = replace(first, person=others[-1].person, finger=others[-1].finger)
    found = inspect_dataset(dataset.subset([moved, *others]), load_matcher("v1"))
    assert [(suspect.capture, suspect.resembles) for suspect in found.suspects] == [(moved, others[0])]


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("openveinnet.matchers.load_matcher", lambda name: PixelMatcher())
    monkeypatch.chdir(tmp_path)
    return lambda line: (cli.main(line.split()), capsys.readouterr().out)


def test_every_finding_is_named(run, tmp_path):
    root = write_fingers(tmp_path / "set", names=("=1+1", "José", "c", "d", "e", "f"), shots=4)
    assert run("inspect set --out out")[1].count(": none") == 7
    shutil.move(root / "c" / "0.png", root / "d" / "moved.png")
    Image.open(root / "e" / "0.png").convert("RGB").save(root / "e" / "copy.bmp")
    write_picture(root / "f" / "stranger.png", finger=99)
    Image.new("L", (96, 48)).save(root / "José" / "blank.png")
    (root / "José" / "empty.png").touch()
    shutil.copy("out/sheet-001.png", "out/sheet-002.png")

    status, out = run("inspect set --out out --json")
    found = json.loads(out)
    assert status == 0 and found == json.loads((tmp_path / "out" / "inspection.json").read_bytes())
    assert [found[key] for key in ("captures", "fingers", "people", "failed_to_acquire")] == [28, 6, 6, 2]
    assert found["duplicates"] == [[str(root / "e" / "0.png"), str(root / "e" / "copy.bmp")]]
    assert [(s["path"], s["resembles"]["finger"]) for s in found["mislabelled"]] == [
        (str(root / "d/moved.png"), "c")
    ]
    assert [suspect["path"] for suspect in found["unmatched"]] == [str(root / "f" / "stranger.png")]
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out" / "quality.csv").read_text("utf-8-sig"))))
    assert len(rows) == 27 and rows[0]["finger"] == "finger:=1+1"
    assert np.mean([float(row["contrast"]) for row in rows]) == pytest.approx(
        found["quality"]["contrast"], 1e-5
    )
    (sheet,) = (tmp_path / "out").glob("sheet-*")
    assert (0xC2, 0x28, 0x3C) in {colour for _, colour in Image.open(sheet).getcolors(2**16)}
    assert "e/0.png = e/copy.bmp" in (screen := run("inspect set")[1]) and "d/moved.png scores" in screen


def test_a_file_whose_name_contradicts_its_folder_is_named(run, tmp_path):
    for number, name in enumerate(["001/001_L_1", "001/001_L_2", "002/002_L_1", "002/001_R_1"]):
        write_picture(tmp_path / f"set/{name}.png", number)
    assert json.loads(run("inspect set --json")[1])["left_out"] == [str(tmp_path / "set/002/001_R_1.png")]
    assert "002/001_R_1.png" in run("inspect set")[1]


def test_contact_sheets_inside_a_dataset_are_no_captures(run, tmp_path):
    before = load_dataset(write_fingers(tmp_path / "set"))
    assert run("inspect set --out set/out")[0] == 0 and (tmp_path / "set/out/sheet-001.png").is_file()
    assert load_dataset(tmp_path / "set") == before


@pytest.mark.parametrize(("names", "shots"), [("a", 1), ("a", 3), ("abc", 1)])
def test_a_dataset_too_small_to_evaluate_is_still_inspected(run, tmp_path, names, shots):
    write_fingers(tmp_path / "set", names=names, shots=shots)
    status, out = run("inspect set --json")
    assert (status, json.loads(out)["captures"], json.loads(out)["mislabelled"]) == (
        0,
        len(names) * shots,
        [],
    )


@pytest.mark.parametrize("shots", [2, 4])
@pytest.mark.parametrize("moved", [0, 1])
def test_a_swap_accuses_two_captures_only(run, tmp_path, shots, moved):
    for finger, name in enumerate("abcdefgh"):
        for shot in range(shots):
            folder = {"a": "b", "b": "a"}.get(name, name) if shot == moved else name
            write_picture(tmp_path / "set" / folder / f"{name}_{shot}.png", finger, shot)
    found = json.loads(run("inspect set --json")[1])
    swapped = [str(tmp_path / f"set/{name}_{moved}.png") for name in ("a/b", "b/a")]
    assert [[each["path"] for each in swap] for swap in found["swapped"]] == [swapped]
    assert sorted(each["path"] for each in found["mislabelled"]) == swapped and not found["same_finger"]
    assert f"a/b_{moved}.png and b/a_{moved}.png" in run("inspect set")[1]


def swap(one, other):
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])


@pytest.mark.parametrize("names", ["abcdefgh", "12345678"])
@pytest.mark.parametrize("shots", ["11", "12", "21", "22"])
def test_of_two_captures_a_finger_either_pair_may_be_the_swap(run, tmp_path, names, shots):
    """Files that are called 1 and 2, as some fingers are, tell nothing."""
    for (finger, name), shot in product(enumerate(names), (1, 2)):
        write_picture(tmp_path / f"set/{name}/{shot}.png", finger, shot)
    swapped = [tmp_path / f"set/{name}/{shot}.png" for name, shot in zip(names, shots, strict=False)]
    swap(*swapped)
    (pairs,) = json.loads(run("inspect set --json")[1])["either_swapped"]
    paths = [[each["path"] for each in pair] for pair in pairs]
    assert list(map(str, swapped)) in paths and len({*paths[0], *paths[1]}) == 4
    screen = run("inspect set")[1]
    assert f"the fingers {names[0]} and {names[1]}; either pair may be the swap" in screen
    assert "Probably mislabelled: none" in screen


def test_a_stranger_among_two_captures_is_listed_with_its_partner(run, tmp_path):
    write_picture(write_fingers(tmp_path / "set", names="abcdefgh") / "c/1.png", finger=99)
    found = json.loads(run("inspect set --json")[1])["unmatched"]
    both = [str(tmp_path / f"set/c/{shot}.png") for shot in (0, 1)]
    assert [(each["path"], each["or_instead"]["path"]) for each in found] == [tuple(both), tuple(both[::-1])]
    assert run("inspect set")[1].count("either it or c/1.png is wrong") == 1


class Listed(PixelMatcher):
    """Looks its scores up. A template is a row's number."""

    def __init__(self, scores):
        self.scores = scores

    def compare(self, probes, references):
        return self.scores[np.ix_(probes[:, 0], references[:, 0])]


@given(st.lists(st.integers(0, 59), min_size=2, max_size=2, unique_by=lambda capture: capture // 6))
def test_a_swap_casts_no_doubt_on_poor_captures_that_resemble_it(swapped):
    """Each finger's first two captures are rolled: they match each other well, and the rest only fairly."""
    fingers, rolled = np.arange(60) // 6, np.arange(60) % 6 < 2
    noise = np.random.default_rng(0).normal(0, 0.01, (60, 60))
    genuine = np.where(rolled[:, None] == rolled, 0.6, 0.15) * (fingers[:, None] == fingers)
    order = np.arange(60)
    order[swapped] = swapped[::-1]
    dataset, extraction = make_dataset([6] * 10), Extraction(order[:, None], np.ones(60, bool), ())
    suspects = find_suspects(Scores.of(dataset, Listed(genuine + noise + noise.T), extraction))
    assert {each.capture for each in suspects} == {dataset.captures[place] for place in swapped}


def test_one_finger_under_two_labels(run, tmp_path):
    write_fingers(tmp_path / "set", names="abcdef")
    for shot in 2, 3:
        write_picture(tmp_path / f"set/again/{shot}.png", 3, shot)
    found = json.loads(run("inspect set --json --out out")[1])
    assert [each["fingers"] for each in found["same_finger"]] == [["again", "d"]] and not found["mislabelled"]
    assert "again and d score" in run("inspect set")[1]


def test_embeddings_shortlist_the_second_label(tmp_path, monkeypatch):
    monkeypatch.setattr("openveinnet.inspection.twins._SHORTLIST", 3)
    write_dataset(tmp_path, people=4, fingers=2, sessions=1, captures=2, kind="crop", seed=0)
    dataset = load_dataset(tmp_path)
    first, *others = dataset.captures
    relabelled = dataset.subset([*others, replace(first, person="z", finger="z")])
    found = inspect_dataset(relabelled, load_matcher("v1"))
    assert [twins.fingers for twins in found.twins] == [(first.finger, "z")]


def test_a_name_that_no_font_has_points_to_its_row(run, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr("openveinnet.reports.lettering._installed", list)
    monkeypatch.setattr("PIL.ImageDraw.ImageDraw.text", lambda self, place, text, *rest: drawn.append(text))
    write_fingers(tmp_path / "set", names=("José", "张三"))
    run("inspect set --out out")
    assert drawn == ["José", "1.png", "CSV row 4", "1.png"]
    assert "张三" in (tmp_path / "out/quality.csv").read_text("utf-8").splitlines()[3]


@pytest.mark.parametrize("name", ["inspection.json", "quality.csv", "sheet-002.png"])
def test_a_users_file_stays_and_our_own_are_replaced(run, tmp_path, name):
    write_fingers(tmp_path / "set", names="a", shots=1)
    (tmp_path / name).write_text("mine")
    assert run("inspect set --out .")[0] == 2 and (tmp_path / name).read_text() == "mine"
    (tmp_path / name).unlink()
    assert run("inspect set --out .")[0] == run("inspect set --out .")[0] == 0
