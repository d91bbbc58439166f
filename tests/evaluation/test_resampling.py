from dataclasses import replace

import numpy as np
import pytest

from benchmarks.evaluation.intervals import coverage, simulate
from openveinnet.evaluation.contrasts import paired_difference, transfer
from openveinnet.metrics import ScoreList, rates, resampling
from openveinnet.metrics.resampling import Resampler
from tests.evaluation.made_up import make_dataset, make_templates, measure
from tests.pictures import PixelMatcher


@pytest.mark.slow
def test_intervals_cover_the_true_eer_where_independent_pairs_would_not(monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLES", 100)
    assert 0.90 <= coverage(people=40, captures=5, trials=150) <= 0.99
    assert coverage(people=40, captures=5, trials=50, independent=True) < 0.85


def test_a_resample_is_the_pairs_of_the_people_drawn():
    scores = simulate(people=12, captures=7, seed=0)
    first, second = scores.people
    resampled = scores.rates().intervals.resampled_eers
    for draws, eer in zip(Resampler(12, np.ones(1))._draws.astype(int)[:20], resampled, strict=False):
        copies = np.where(first == second, draws[first], draws[first] * draws[second])
        values, genuine = scores.scores.repeat(copies), scores.is_genuine.repeat(copies)
        assert eer == pytest.approx(rates(values[genuine], values[~genuine]).eer, abs=0.01)


def test_the_compiled_count_equals_numpys(monkeypatch):
    random = np.random.default_rng(0)
    scores = random.normal(size=(200, 300)).round(2).astype(np.float32)
    scores[0, :3] = np.nan, np.inf, -np.inf
    counts = []
    for compiled_from in 10**9, 0:
        monkeypatch.setattr(resampling, "_COMPILED_FROM", compiled_from)
        resampler = Resampler(300, scores[1:].ravel(), 0.123)
        resampler.add_block(np.arange(200), np.arange(300), scores)
        counts.append(resampler._counts)
    assert np.array_equal(*counts) and counts[0].sum() == scores.size - 1


def test_no_errors_is_no_certainty():
    scores = simulate(people=20, captures=2, seed=0)
    perfect = ScoreList(scores.is_genuine + scores.scores / 100, scores.is_genuine, scores.people).rates(0.5)
    assert perfect.eer == 0
    assert perfect.intervals.eer == perfect.intervals.fnmr == pytest.approx((0, 0.1684), abs=1e-4)
    assert perfect.intervals.tar_at_far[0.001] is None


def test_pairs_without_a_score_count_in_every_interval():
    scores = simulate(people=60, captures=4, seed=0)
    scores.scores[scores.people[0] % 3 == 0] = np.nan
    found = scores.rates(1.5)
    for rate, (low, high) in (
        (found.eer, found.intervals.eer),
        (found.fnmr, found.intervals.fnmr),
        (1 - found.auc, 1 - np.flip(found.intervals.auc)),
    ):
        assert 0.2 < low < rate < high < 0.52 and high - low > 0.2


def test_too_few_people_give_no_interval():
    assert simulate(people=7, captures=3, seed=0).rates().to_dict()["intervals"] is None


def test_pairing_tells_matchers_apart_whose_own_intervals_overlap():
    dataset = make_dataset([4] * 60)
    good, poor = (measure(dataset, make_templates(dataset, noise)) for noise in (0.8, 0.9))
    assert good.protocols["full"].intervals.eer[1] > poor.protocols["full"].intervals.eer[0]
    difference = paired_difference(good, poor)
    assert difference.interval[0] < difference.eer < difference.interval[1] < 0
    assert paired_difference(good, good).interval == (-1 / 360, 1 / 360)
    assert paired_difference(good, replace(poor, dataset_digest="other")) is None


def test_a_threshold_from_one_dataset_gives_these_errors_on_another():
    dataset = make_dataset([4] * 30)
    templates = make_templates(dataset, noise=1.0, seed=1)
    source, target = measure(dataset, make_templates(dataset, noise=0.5)), measure(dataset, templates)
    first, second = np.triu_indices(len(templates), 1)
    scores, genuine = PixelMatcher().compare(templates, templates)[first, second], first // 4 == second // 4
    moved = transfer(source, target)
    for outcome in moved.at_eer, moved.at_fmr:
        exact = rates(scores[genuine], scores[~genuine], outcome.threshold)
        assert (outcome.fmr, outcome.fnmr) == pytest.approx((exact.fmr, exact.fnmr), rel=0.02)
    assert 1 - transfer(source, source).at_fmr.fnmr == pytest.approx(
        source.protocols["full"].tar_at_far[0.001]
    )
    assert transfer(source, replace(target, matcher_digest="other")) is None
