"""Released matchers give the scores that they gave, as users' thresholds and templates rest on them."""

import json
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from openveinnet import CaptureRefusedError, compare, load_matcher
from tests.release.stored import ADA, STORED, STRANGER, assert_kept, done, run

SCORES = json.loads((STORED / "scores.json").read_bytes())
FRAMES = ["frames/0001_1/1_1.png", ADA, STRANGER]
CROPS = ["b/0001_1/1_1.png", "b/0001_1/2_1.png", "b/0002_1/1_1.png", "b/0002_1/2_1.png"]


def score(probe, reference, matcher):
    try:
        return compare(probe, reference, matcher).score
    except CaptureRefusedError:
        return "refused"


@pytest.mark.parametrize("name", SCORES)
def test_scores_are_as_released(name):
    matcher = load_matcher(name)
    matcher.crop_version = 1
    sets = {"standing": FRAMES, "lying": [np.asarray(Image.open(each)).T for each in FRAMES], "crops": CROPS}
    for form, images in sets.items():
        now = [score(*pair, matcher) for pair in combinations(images, 2)]
        assert_kept(SCORES[name][form], now, form, key="score")


@pytest.mark.slow
def test_a_trained_model_scores_as_it_did_and_knows_its_people():
    assert_kept({"score": 0.668846}, done(f"compare {FRAMES[0]} {ADA} --matcher model"))
    assert_kept({"score": 0.075339}, done(f"compare {CROPS[0]} {CROPS[2]} --matcher model/model.onnx"))
    assert run("evaluate a/manifest.csv --matcher model")["status"] == 2
