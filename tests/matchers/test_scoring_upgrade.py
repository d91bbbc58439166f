"""Galleries made with the second scoring, or with the tables in the models' own files."""

# ruff: noqa: F811

from dataclasses import replace
from pathlib import Path

import pytest

from openveinnet import Gallery, compare, load_matcher
from openveinnet.datasets import load_dataset
from openveinnet.gallery.recognition import calibration
from openveinnet.matchers import model_matcher
from openveinnet.matchers.thresholds import Thresholds
from tests.gallery.fixtures import keys, location, postgres  # noqa: F401
from tests.pictures import write_fingers

PINNED = Path(__file__).parents[1] / "matchers" / "pinned"
ANN, ANN_AGAIN = PINNED / "frame-1a.png", PINNED / "frame-1b.png"
CALIBRATION = Thresholds(((1e-12, 0.5), (0.1, 0.2)), 1e-3, 1e-3)


def second_scoring():
    return model_matcher(load_matcher("v2").model, "default", ("aligned", 2))


def store_with_second_scoring(location, calibrated):
    with Gallery(location, create=True, matcher="v2") as gallery:
        gallery.enroll("Ann", ANN)
        with gallery.store.records(write=True) as records:
            identity = second_scoring().identity
            records.save_settings(replace(records.settings, matcher=identity, calibration=calibrated))


@pytest.mark.parametrize("read_only", [False, True])
def test_a_gallery_moves_to_the_third_scoring_without_images(location, read_only):
    store_with_second_scoring(location, None)
    with Gallery(location, matcher="default", read_only=read_only) as gallery:
        answer = gallery.verify("Ann", ANN_AGAIN)
    third, second = (compare(ANN, ANN_AGAIN, each).score for each in ("v2", second_scoring()))
    assert answer.score == pytest.approx(third, abs=1e-4) != second
    assert answer.threshold == pytest.approx(load_matcher("v2").threshold(1e-6)) and not answer.extrapolated


def test_a_calibrated_gallery_keeps_its_scoring_until_it_is_calibrated_again(location, tmp_path, monkeypatch):
    store_with_second_scoring(location, CALIBRATION)
    measured_with = []

    def measure(dataset, matcher, *rest):
        measured_with.append(matcher.scoring)
        return None, CALIBRATION

    monkeypatch.setattr(calibration, "check_dataset", lambda *given: None)
    monkeypatch.setattr(calibration, "measure", measure)
    with Gallery(location, matcher="default") as gallery:
        for matcher in second_scoring(), "v2":
            score = gallery.verify("Ann", ANN_AGAIN).score
            assert score == pytest.approx(compare(ANN, ANN_AGAIN, matcher).score, abs=1e-4)
            gallery.calibrate(load_dataset(write_fingers(tmp_path / str(len(measured_with)))))
    assert measured_with == [("aligned", 3)] * 2


@pytest.mark.parametrize(
    ("first", "second", "score"),
    [("frame-1a", "frame-1b", 0.5828), ("frame-1a", "frame-2", 0.1396), ("crop-1a", "crop-1b", 0.6616)],
)
def test_the_second_scoring_keeps_its_scores_and_its_table(first, second, score):
    found = compare(PINNED / f"{first}.png", PINNED / f"{second}.png", second_scoring())
    assert found.score == pytest.approx(score, abs=2e-3) and found.threshold == pytest.approx(0.36)


@pytest.mark.parametrize("name", ["v1", "v1-embedding", "v2", "v2-embedding"])
def test_every_shipped_model_gives_a_gallery_the_measured_table(location, name):
    with Gallery(location, create=True, matcher=name) as gallery:
        gallery.enroll("Ann", ANN)
        measured, beyond = (gallery.verify("Ann", ANN, fmr=rate) for rate in (None, 1e-12))
    assert not measured.extrapolated and beyond.extrapolated and measured.threshold < beyond.threshold
