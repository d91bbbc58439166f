import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from openveinnet import InputError, compare, evaluate, load_matcher
from openveinnet.capture import read_capture
from openveinnet.matchers import model_path
from openveinnet.synthetic import Sensor, capture

PINNED = Path(__file__).with_name("pinned")


@pytest.fixture(scope="module")
def matcher():
    return load_matcher("default")


@pytest.mark.parametrize(
    ("name", "first", "second", "score"),
    [
        ("v1", "frame-1a", "frame-1b", 0.6874),
        ("v1", "frame-1a", "frame-2", 0.1811),
        ("v1", "crop-1a", "crop-1b", 0.6748),
        ("v1-embedding", "frame-1a", "frame-1b", 0.7505),
        ("default", "frame-1a", "frame-1b", 0.5828),
        ("default", "frame-1a", "frame-2", 0.1605),
        ("default", "crop-1a", "crop-1b", 0.6578),
        ("embedding", "frame-1a", "frame-1b", 0.578),
    ],
)
def test_scores_stay_as_released(name, first, second, score):
    """Users' templates and thresholds depend on these."""
    found = compare(PINNED / f"{first}.png", PINNED / f"{second}.png", name)
    assert found.score == pytest.approx(score, abs=2e-3)


def test_it_is_small_and_holds_nobody(matcher):
    for model in map(model_path, ["v1", "v2"]):
        assert sum(file.stat().st_size for file in model.parent.iterdir()) <= 8e6
    assert not matcher.trained_on and matcher.model.info.recipe["data"]["source"] == "synthetic"


@pytest.mark.parametrize(("seed", "kind"), list(product(range(3), ["frame", "crop"])))
def test_it_tells_fingers_apart_either_way_round(matcher, seed, kind):
    sensor = Sensor.draw(seed, kind)
    images = [
        read_capture(capture(sensor, seed, person, 1, session, 1))
        for person, session in product((1, 2), (1, 2))
    ]
    for turn in (1, -1):
        templates = np.stack(
            [matcher.extract(image[::turn, ::turn].copy(), sensor.geometry) for image in images]
        )
        assert templates.shape[1] <= 8000
        matches = matcher.compare(templates, templates) >= matcher.threshold()
        assert np.array_equal(matches, np.kron(np.eye(2), np.ones((2, 2))))


@pytest.mark.parametrize("name", ["default", "embedding"])
def test_rarer_false_matches_need_higher_scores(name):
    matcher = load_matcher(name)
    assert (
        matcher.threshold(1e-2) < matcher.threshold() == matcher.threshold(1e-4) < matcher.threshold(1e-6) < 1
    )
    with pytest.raises(InputError, match="has thresholds for"):
        matcher.threshold(1e-13)


def test_an_extrapolated_threshold_comes_with_a_warning():
    files = [str(PINNED / f"frame-1{shot}.png") for shot in "ab"]
    command = [sys.executable, "-m", "openveinnet", "compare", *files, "--fmr"]
    notes = [
        subprocess.run([*command, fmr], capture_output=True, text=True).stderr for fmr in ("1e-6", "1e-7")
    ]
    assert not notes[0] and "extrapolated" in notes[1]


def test_comparing_needs_neither_pytorch_nor_a_compiler():
    files = [str(PINNED / f"frame-1{shot}.png") for shot in "ab"]
    code = f"import sys, openveinnet.cli as c; assert c.main(['compare', *{files}]) == 0; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "numba", "scipy", "matplotlib"} & set(modules.split())


@pytest.mark.parametrize(
    "folder",
    [
        "vera",
        "rigs/posed",
        "rigs/webcam",
        "sensors/mmcbnu",
        "sensors/utfvp",
        "sensors/polyu",
        "sensors/fv-usm",
    ],
)
def test_it_is_right_on_real_sensors(shared, matcher, folder):
    result = evaluate(shared / "data" / folder, matcher).to_dict()
    full = result["protocols"]["full"]
    assert result["failed_to_acquire"] == 0 and full["eer"] <= 0.001
    assert full["at_threshold"]["fmr"] <= 3e-4 and full["at_threshold"]["fnmr"] <= 0.02
