"""A second crop, scoring or shipped model is a line in a table, and leaves the first as it was."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openveinnet import CaptureRefusedError, Gallery, InputError, cli, compare, evaluate, load_matcher
from openveinnet.capture import CROPPERS, Crop, Cropper, Geometry, cropper
from openveinnet.datasets import load_dataset
from openveinnet.explanation import draw, retrace
from openveinnet.inspection import inspect_dataset
from openveinnet.matchers import Identity, Model, ModelMatcher, model_path
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.model import METADATA_KEY
from openveinnet.matchers.scoring import SCORINGS
from openveinnet.matchers.scoring.cosine import cosines
from tests.gallery.fixtures import MODEL, keys  # noqa: F401
from tests.pictures import PixelMatcher, write_fingers

PINNED = Path(__file__).with_name("pinned")
ANN, ANN_AGAIN, BOB = (PINNED / f"frame-{name}.png" for name in ("1a", "1b", "2"))
TOY = 99
FIRST_WEIGHTS = "27aeffb73f74eb3ce5e2fbc325a5cf7e15653da2688219594fc06b4ecf48b302"


def toy_geometry(images, kind, pose):
    images = list(images)
    if not images[0].any():
        raise CaptureRefusedError("its pose is unclear", code="toy_pose")
    return replace(cropper(1).detect_geometry(images, kind, pose), scale=2.5)


def toy_crop(image, geometry, size):
    """The first crop, mirrored. It fails on a geometry that is not its own."""
    assert geometry.scale == 2.5
    crop = cropper(1).crop(image, geometry, size)
    return Crop(crop.pixels[:, ::-1].copy(), crop.usable[:, ::-1])


class ToyMatcher(ModelMatcher):
    scoring = ("toy", 1)

    def extract(self, image, geometry):
        crop = self.crop(image, geometry)
        return quantise(self.describe(crop, geometry)[0])

    def compare(self, probes, references):
        return cosines(probes, references) ** 3


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """The path of a model that names the toy crop and scoring, which are registered."""
    onnx = pytest.importorskip("onnx")
    edges = np.array([[0.25, 0.25], [0.75, 0.75]])
    monkeypatch.setitem(CROPPERS, TOY, Cropper(toy_geometry, lambda *_: edges, toy_crop, lambda crop: None))
    monkeypatch.setitem(SCORINGS, ToyMatcher.scoring, ToyMatcher)
    table = {"toy": ((1e-9, 0.99), (1e-2, 0.98))}
    info = replace(Model.open(MODEL).info, crop_version=TOY, scoring="toy", thresholds=table)
    onnx.helper.set_model_props(graph := onnx.load(MODEL), {METADATA_KEY: info.to_json()})
    onnx.save(graph, path := tmp_path / "toy.onnx")
    return path


def test_a_gallery_of_each_version_works_in_one_process(toy, tmp_path):
    places = {"v1": tmp_path / "first.db", toy: tmp_path / "second.db"}
    for matcher, place in places.items():
        with Gallery(place, create=True, matcher=matcher) as gallery:
            gallery.enroll("Ann", ANN)
    with Gallery(places["v1"]) as first, Gallery(places[toy]) as second:
        scores = [gallery.verify("Ann", ANN_AGAIN).score for gallery in (first, second)]
        assert scores == pytest.approx([compare(ANN, ANN_AGAIN, name).score for name in places], abs=1e-4)
        assert scores[0] == pytest.approx(0.6874, abs=2e-3) and abs(scores[0] - scores[1]) > 0.01
        for gallery in first, second:
            assert gallery.identify(ANN).name == "Ann" and not gallery.identify(BOB)
    with pytest.raises(InputError, match="keeps the matcher"):
        Gallery(places["v1"], matcher=toy)


def test_pictures_and_datasets_use_the_matchers_own_crop(toy, tmp_path):
    matcher = load_matcher(toy)
    own, first = (retrace(ANN, BOB, each).sides[0] for each in (matcher, load_matcher("v1")))
    assert np.array_equal(own.crop.pixels, first.crop.pixels[:, ::-1]) and own.outline[0, 0] == 0.25
    dataset = load_dataset(write_fingers(tmp_path / "set"))
    assert inspect_dataset(dataset, matcher, crops=True).to_dict()["geometry"]["scale"] == 2.5


def test_a_capture_without_a_geometry_is_still_drawn(toy, tmp_path, capsys):
    (black := tmp_path / "black.pgm").write_bytes(b"P5 64 32 255\n" + bytes(64 * 32))
    line = ["explain", black, ANN, "--matcher", toy, "--out", tmp_path / "why.svg", "--json"]
    assert cli.main(list(map(str, line))) == 3 and json.loads(capsys.readouterr().out)["code"] == "toy_pose"
    assert "has no crop" in (tmp_path / "why.svg").read_text("utf-8")


@pytest.mark.parametrize(("table", "key"), [(CROPPERS, TOY), (SCORINGS, ToyMatcher.scoring)])
def test_a_model_of_an_unknown_version_asks_for_an_upgrade(toy, table, key, monkeypatch):
    monkeypatch.delitem(table, key)
    with pytest.raises(InputError, match="upgrade openveinnet"):
        load_matcher(toy)


def test_the_first_model_keeps_its_names(tmp_path, monkeypatch):
    aligned, cosine = (load_matcher(name).identity for name in ("v1", "v1-embedding"))
    assert aligned == Identity(FIRST_WEIGHTS, 1, "aligned", 1)
    assert cosine == replace(aligned, scoring="cosine")

    monkeypatch.chdir(tmp_path)
    Path("v1").mkdir()
    shutil.copy(model_path("v2"), "v1")
    assert load_matcher("v1").identity == aligned
    for own in "./v1", Path("v1"):
        assert (load_matcher(own).name, load_matcher(own).identity) == ("./v1", load_matcher("v2").identity)


def test_a_users_attributes_do_not_get_in_the_way(tmp_path):
    class Own(PixelMatcher):
        def __init__(self):
            for name in "model", "identity", "crop", "cropper", "embeddings", "geometry", "scoring", "align":
                setattr(self, name, "mine")

    root, matcher = write_fingers(tmp_path / "set"), Own()
    assert evaluate(root, matcher).protocols["full"].eer == 0
    assert inspect_dataset(load_dataset(root), matcher, crops=True).geometry.scale == 2
    assert draw(retrace(ANN, BOB, matcher), "svg")


@given(st.integers(1, 3), st.none() | st.floats(1e-3, 1e3))
def test_stored_forms_come_back_and_keep_their_released_shape(crop_version, scale):
    identity, geometry = Identity("ab", crop_version, "aligned", 2), Geometry("crop", "standing", scale)
    listed, fields = json.loads(json.dumps([identity.to_list(), geometry.to_dict()]))
    assert (Identity.from_list(listed), Geometry.from_dict(fields)) == (identity, geometry)
    assert (listed == ["ab", "aligned", 2]) == (crop_version == 1) and ("scale" in fields) == bool(scale)
