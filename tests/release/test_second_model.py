"""`default` now means another crop, model and scoring, and what was written for the first goes on."""

from pathlib import Path

import pytest

from openveinnet import Matcher, compare, load_matcher
from tests.release.scenarios import ADA, COMMANDS, JOSE, STRANGER
from tests.release.stored import assert_kept, done, pinned, run

FIRST_ADA = "frames/0001_1/1_1.png"


def test_a_gallery_moves_to_the_newest_model_and_back():
    before, people = done("gallery info"), done("gallery list")
    assert done("gallery migrate")["captures"] == 3
    newest = load_matcher("default").underlying_model().digest
    assert newest != before["model_sha256"]
    assert_kept(before | {"model_sha256": newest, "calibrated_fmr": None}, done("gallery info"))
    assert done("gallery list") == people
    assert [run(f"identify {image}")["json"]["name"] for image in (ADA, STRANGER)] == ["ada", None]
    assert run(f"enroll ada {ADA} --matcher v1")["status"] == 2

    done("gallery migrate --matcher v1")
    line = f"verify 'José/指 2' {JOSE} --finger default --fmr 0.001"
    released = pinned("answers")["gallery"][COMMANDS["gallery"].index(line)]["json"]
    assert_kept({"score": released["score"]}, run(line)["json"])


@pytest.mark.parametrize("pair", [(FIRST_ADA, ADA), ("b/0001_1/1_1.png", "b/0001_1/2_1.png")])
def test_a_users_matcher_around_the_default_scores_as_it_does(pair):
    """It is handed the first crop's geometry, which has no scale."""

    class Around(Matcher):
        name, inner = "around", load_matcher("default")

        def extract(self, image, geometry):
            return self.inner.extract(image, geometry)

        def compare(self, probes, references):
            return self.inner.compare(probes, references)

    assert compare(*pair, Around()).score == pytest.approx(compare(*pair).score, abs=1e-4)


@pytest.mark.parametrize("name", ["default", "embedding"])
def test_every_rate_that_had_a_threshold_still_has_one(name):
    matcher = load_matcher(name)
    assert matcher.threshold(1e-9) > matcher.threshold(0.1)


def test_an_old_evaluation_is_another_matchers_and_its_folder_can_be_used_again():
    (against,) = done("evaluate b/manifest.csv --against evaluation")["against"]
    assert against["paired"]
    old = Path("evaluation/scores.csv").read_bytes()
    done("evaluate b/manifest.csv --out evaluation --no-tsne --export bob-csv")
    assert Path("evaluation/scores.csv").read_bytes() != old
