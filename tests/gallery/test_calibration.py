from dataclasses import replace

import numpy as np
import onnx
import pytest
from scipy.stats import norm

from benchmarks.common import GEOMETRY, picture
from openveinnet import Gallery, InputError, cli, evaluate, load_dataset, load_matcher
from openveinnet.datasets import person_digests
from openveinnet.gallery.recognition.calibration import fit_thresholds
from openveinnet.matchers.model import METADATA_KEY, Model
from tests.gallery.fixtures import MODEL, cosine_matcher, png


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """16 fingers with 4 captures each, of which one is empty."""
    folder = tmp_path_factory.mktemp("site")
    for finger in range(16):
        (folder / f"finger{finger}").mkdir()
        for shot in range(4):
            data = png(picture(finger, shot)) if finger or shot else b""
            (folder / f"finger{finger}" / f"{shot}.png").write_bytes(data)
    return folder


@pytest.mark.slow
def test_calibration_sets_the_threshold_and_says_how_sure_it_is(gallery, location, site):
    before = gallery.verify("person-2", picture(2)).threshold
    trial = gallery.calibrate(site, 0.01, save=False)
    assert gallery.verify("person-2", picture(2)).threshold == before
    result = gallery.calibrate(site, 0.01)
    assert result == trial and (result.failed_to_acquire, result.genuine, result.impostor) == (1, 96, 1860)
    assert result.fnmr == 3 / 96 and result.fmr_interval[0] < 0.01 < result.fmr_interval[1]
    with Gallery(location) as other:
        one, two = other.verify("person-2", picture(2)), other.verify("person-1", picture(1))
    assert (one.threshold, one.extrapolated) == (result.threshold, False)
    assert two.threshold > one.threshold and two.extrapolated


@pytest.mark.slow
def test_a_restore_keeps_the_later_calibration(gallery, location, site, tmp_path):
    def threshold_after(backup):
        with Gallery(tmp_path / backup, read_only=True) as source:
            source.restore_to(location, replace=True)
        return gallery.verify("person-2", picture(2), fmr=0.01).threshold

    shipped = gallery.verify("person-2", picture(2), fmr=0.01).threshold
    gallery.backup(tmp_path / "plain.db")
    first = gallery.calibrate(site, 0.01).threshold
    assert threshold_after("plain.db") == first != shipped

    gallery.backup(tmp_path / "spare.db")
    dataset = load_dataset(site)
    with Gallery(tmp_path / "spare.db") as spare:
        second = spare.calibrate(dataset.subset(dataset.captures[4:]), 0.01).threshold
    assert threshold_after("spare.db") == second != first


def test_calibration_gives_a_model_its_first_threshold_and_evaluate_agrees(location, site):
    matcher = cosine_matcher()
    with Gallery(location, create=True, matcher=matcher) as gallery:
        result = gallery.calibrate(site, 0.01, **GEOMETRY)
        gallery.enroll("person-1", picture(1))
        assert gallery.verify("person-1", picture(1, 3))
        gallery.migrate(MODEL, drop_missing=True)
        with gallery.store.records() as records:
            assert records.settings.calibration is None
    matcher.threshold = lambda fmr: result.threshold
    assert evaluate(site, matcher, **GEOMETRY).protocols["full"].fmr == 18 / 1860


def test_too_few_captures_or_training_people_are_refused(gallery, site, tmp_path):
    with pytest.raises(InputError, match=r"too few captures .* about 113 fingers.* 0.0055 at best"):
        gallery.calibrate(site)
    dataset = load_dataset(site)
    with pytest.raises(InputError, match="too few people"):
        gallery.calibrate(dataset.subset(replace(c, person="one") for c in dataset.captures), 0.01)
    broken = dataset.subset(replace(c, path=dataset.captures[0].path) for c in dataset.captures[8:])
    with pytest.raises(InputError, match="57 captures could not be used"):
        gallery.calibrate(dataset.subset(dataset.captures[:8] + broken.captures), 0.01)
    model = onnx.load(MODEL)
    (description,) = (entry for entry in model.metadata_props if entry.key == METADATA_KEY)
    description.value = replace(Model.open(MODEL).info, trained_on=person_digests(dataset)).to_json()
    onnx.save(model, tmp_path / "trained.onnx")
    Gallery(tmp_path / "own.db", create=True, matcher=tmp_path / "trained.onnx").close()
    with Gallery(tmp_path / "own.db") as own, pytest.raises(InputError, match="trained on"):
        own.calibrate(site, 0.01)


@pytest.mark.parametrize("seed", range(3))
def test_fitted_thresholds_keep_their_rates(seed):
    scores = np.random.default_rng(seed).standard_normal(100_000, np.float32)
    thresholds = fit_thresholds(scores, 1e-3, 1e-4, None)
    assert (scores >= thresholds.nearest(1e-3)).sum() == 100
    for rate in 1e-4, 1e-6, 1e-9:
        assert norm.sf(thresholds.nearest(rate)) < 3 * rate


def test_a_small_calibration_loosens_no_rate_that_it_cannot_measure(tmp_path, site):
    matcher = load_matcher("default")
    with Gallery(tmp_path / "g.db", create=True, key_file=tmp_path / "key") as gallery:
        gallery.calibrate(site, 0.01)
        gallery.enroll("person-1", picture(1))
        assert gallery.identify(picture(2)).threshold >= matcher.threshold(1e-6)
        for rate in 1e-3, 1e-4, 1e-6, 1e-12:
            assert gallery.verify("person-1", picture(2), fmr=rate).threshold >= matcher.threshold(rate)


def test_calibrate_reports_in_words(gallery, location, site, capsys):
    assert cli.main(["calibrate", str(site), "--fmr", "0.01", "--gallery", location]) == 0
    assert "FMR  1% (95% interval: " in capsys.readouterr().out
