import json
import sys
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from openveinnet import cli, compare, load_matcher
from openveinnet.explanation import panels, retrace
from openveinnet.matchers import Segment
from openveinnet.matchers.handcrafted.scoring import pack
from openveinnet.synthetic import Sensor, capture


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    for name, person, shot in ("a", 0, 0), ("b$1$", 0, 1), ("other", 1, 0):
        Image.fromarray(capture(Sensor.draw(0, kind="frame"), 0, person, 0, 0, shot)).save(f"{name}.png")
    return lambda line: (cli.main(line.split()), *capsys.readouterr())


@pytest.mark.slow
def test_the_picture_shows_every_step_with_the_score_of_compare(run):
    pytest.importorskip("torch")
    status, out, err = run("explain a.png b$1$.png --out why.svg --json")
    result, picture = json.loads(out), Path("why.svg").read_text("utf-8")
    assert (status, err, result["score"]) == (0, "", compare("a.png", "b$1$.png").score)
    assert (
        0.75 * result["score"]
        < sum(part["agreement"] for part in result["alignment"])
        < 1.05 * result["score"]
    )
    titles = {"outline": 2, "b$1$.png": 1, "Crop of": 2, "Aligned": 1, "Grad-CAM++": 4, "snakes": 2}
    assert {title: picture.count(title) for title in titles} == titles


def test_the_networks_rows_can_be_left_out(run):
    assert run("explain a.png other.png --out why.svg --no-network")[0] == 0
    picture = Path("why.svg").read_text("utf-8")
    assert "Aligned" in picture and "Grad-CAM++" not in picture


def test_without_pytorch_the_rest_is_drawn(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "openveinnet.networks.interpretation", None)
    status, out, err = run("explain a.png other.png --matcher embedding --out folder")
    assert status == 0 and "score" in out and "[train]" in err
    assert Image.open("folder/explanation.png").format == "PNG"


def test_a_refused_capture_is_drawn_too(run):
    Image.new("L", Image.open("a.png").size).save("black.png")
    status, out, err = run("explain a.png black.png")
    assert (status, out) == (3, "") and "black.png is refused" in err and Path("explanation.png").is_file()


@pytest.mark.parametrize(
    ("out", "message"), [("./a.png", "one of the two captures"), ("x.doc", "choose from png")]
)
def test_an_unusable_out_is_refused(run, out, message):
    before = Path("a.png").read_bytes()
    status, _, err = run(f"explain a.png other.png --out {out}")
    assert status == 2 and message in err and Path("a.png").read_bytes() == before


def test_the_overlay_undoes_a_known_shift(tmp_path):
    crop = Image.fromarray(capture(Sensor.draw(0, kind="frame"), 0, 0, 0, 0, 0))
    if Sensor.draw(0, kind="frame").geometry.pose == "standing":
        crop = crop.rotate(90, expand=True)
    crop = np.asarray(crop.resize((200, 120)))
    Image.fromarray(crop[30:94, :160]).save(tmp_path / "a.png")
    Image.fromarray(crop[26:90, 16:176]).save(tmp_path / "b.png")
    found = retrace(tmp_path / "a.png", tmp_path / "b.png", load_matcher("v1"), kind="crop", pose="lying")
    assert {(part["slide"], part["roll"]) for part in found.alignment.to_list()} == {(16 / 160, -4 / 64)}
    axes = Figure().add_subplot()
    panels.overlay(axes, *found.sides, found.alignment)
    colours = axes.images[0].get_array()[15:-15, 40:-20]
    assert np.corrcoef(colours[..., 0].ravel(), colours[..., 1].ravel())[0, 1] > 0.95


@pytest.mark.slow
def test_a_handcrafted_matcher_shows_its_veins_and_their_alignment(run):
    halves = []
    for pair in "a.png b$1$.png", "b$1$.png a.png":
        result = json.loads(run(f"explain {pair} --matcher mcp --out why.svg --json")[1])
        halves += [part["agreement"] for part in result["alignment"]]
    assert np.mean(halves) == pytest.approx(result["score"], abs=1e-6)
    picture = Path("why.svg").read_text("utf-8")
    assert (picture.count("veins found"), picture.count("Aligned")) == (2, 1)
    assert run("explain a.png other.png --matcher mcp-plain --out why.svg")[0] == 0
    assert "As they lie" in Path("why.svg").read_text("utf-8")


def test_vein_maps_are_aligned_by_their_shift():
    matcher, veins = load_matcher("mcp"), np.random.default_rng(0).random((64, 192)) < 0.2
    [part] = matcher.align_templates(pack(np.roll(veins, (3, -12), (0, 1))), pack(veins)).segments
    assert (part.slide, part.roll, part.agreement) == pytest.approx((-12 / 192, 3 / 64, 0.5))


@pytest.mark.parametrize("count", [1, 10, 16])
def test_the_numbers_of_narrow_parts_do_not_overprint(run, count):
    found = retrace(Path("a.png"), Path("other.png"), load_matcher("mcp"))
    parts = [Segment(number / 40, (number + 1) / 40, -0.32, -0.12, -0.012) for number in range(count)]
    alignment = replace(found.alignment, segments=tuple(parts))
    for paint in partial(panels.overlay, reference=found.sides[1]), panels.agreement:
        figure = Figure((5.2, 3))
        paint(axes := figure.add_axes((0, 0.2, 1, 0.8)), probe=found.sides[0], alignment=alignment)
        FigureCanvasAgg(figure).draw()
        boxes = [Text.get_window_extent(label) for label in axes.texts]
        assert len(boxes) == count and all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
