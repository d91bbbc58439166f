import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import cli, load_dataset
from openveinnet.synthetic import Sensor, capture
from openveinnet.synthetic.anatomy import grow_finger
from openveinnet.synthetic.camera import draw_camera
from openveinnet.synthetic.crops import draw_window, render_crop
from openveinnet.synthetic.decoys import render_decoy, render_empty
from openveinnet.synthetic.dirt import draw_unrolled_pattern
from openveinnet.synthetic.pairs import _coarse, _partners, render_pair
from openveinnet.synthetic.scenes import expose, render_scene

FINGER = grow_finger(np.random.default_rng(0))


@pytest.mark.parametrize("kind", ["frame", "crop"])
def test_each_number_decides_the_capture(kind):
    sensor, numbers = Sensor.draw(2, kind), np.ones(5, int)
    image = capture(sensor, *numbers)
    assert np.array_equal(capture(Sensor.draw(2, kind), *numbers), image)
    assert not any(np.array_equal(capture(sensor, *numbers + step), image) for step in np.eye(5, dtype=int))


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.booleans())
def test_training_pictures_are_always_valid(seed, unrolled):
    rng = np.random.default_rng(seed)
    window, dirt = draw_window(rng, unrolled).for_finger(rng), draw_unrolled_pattern(rng, (64, 160))
    pair = render_pair(rng, FINGER, window, (64, 160), (32, 40), 0.5, (dirt, None))
    for image in (*pair.pixels, render_decoy(rng, (64, 160), FINGER), render_empty(rng, (64, 160), dirt)):
        assert image.shape == (64, 160) and image.dtype == np.float32
        assert 0 <= image.min() <= image.max() <= 1 + 1e-6
    assert -1 <= pair.partners.min() <= pair.partners.max() < 32 * 40


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_a_scenes_finger_lies_between_its_edges(seed):
    rng = np.random.default_rng(seed)
    scene, rows = render_scene(rng, FINGER, (96, 64)), (np.arange(96)[:, None] + 0.5) / 96
    outside = (rows < scene.edges[0] - 0.05) | (rows > scene.edges[1] + 0.05)
    assert (scene.cover * outside).sum() <= 0.02 * scene.cover.sum()
    pixels = expose(rng, scene.light)
    assert 0 <= pixels.min() <= pixels.max() <= 1


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.booleans())
def test_partners_show_the_same_skin(seed, unrolled):
    rng = np.random.default_rng(seed)
    window = draw_window(rng, unrolled).for_finger(rng)
    first, second = (render_crop(rng, FINGER, window, draw_camera(rng), (64, 160), 0.7)[1] for _ in range(2))
    partners = _partners(first, second, grid=(32, 40))
    for axis, cell in ("columns", 5.7), ("rows", 2.4):
        wanted, shown = (_coarse(getattr(placement, axis), (32, 40)) for placement in (first, second))
        assert np.median(abs(wanted - shown.ravel()[partners])[partners >= 0]) < cell / 2


def test_synth_writes_people_fingers_and_sessions(tmp_path, capsys):
    command = ["synth", "--out", str(tmp_path / "set"), "--people", "2", "--captures", "1", "--json"]
    assert cli.main(command) == 0
    assert (
        json.loads(capsys.readouterr().out)["captures"] == len(load_dataset(tmp_path / "set").captures) == 8
    )
    dataset = load_dataset(tmp_path / "set" / "manifest.csv")
    assert len(dataset.people) == len({each.session for each in dataset.captures}) == 2
    assert cli.main(command) == 2
    assert "not an empty folder" in capsys.readouterr().err


def test_synth_refuses_too_many_before_it_writes(tmp_path):
    assert cli.main(["synth", "--out", str(tmp_path / "set"), "--people", "1000000"]) == 2
    assert not (tmp_path / "set").exists()


@pytest.mark.slow
def test_the_demo_shows_both_decisions_and_says_that_it_is_synthetic(tmp_path, capsys):
    assert cli.main(["demo", "--out", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    assert "twice: match" in out and "fingers: no match" in out and "These fingers are synthetic" in out
    assert (tmp_path / "report.html").exists()
    assert "Ada: the door opens for Ada" in out and "(denied)" in out and "(unknown)" in out
