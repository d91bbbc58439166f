import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openveinnet import InputError
from openveinnet.metrics import ScoreList
from openveinnet.metrics.fusion import LinearFusion
from openveinnet.metrics.operating_points import eer_threshold, fmr_threshold

SCORES = st.lists(st.integers(0, 12), min_size=1, max_size=30).map(lambda scores: np.sort(scores) / 4)


@given(SCORES, SCORES)
def test_no_threshold_balances_the_errors_better(genuine, impostor):
    def imbalance(threshold):
        return abs(np.mean(impostor >= threshold) - np.mean(genuine < threshold))

    best = min(map(imbalance, np.arange(14) / 4))
    assert imbalance(eer_threshold(genuine, impostor)) == pytest.approx(best)


@given(SCORES, st.sampled_from([0.1, 0.25, 0.9]))
def test_a_threshold_is_the_lowest_score_that_keeps_to_its_rate(impostor, fmr):
    keeping = [score for score in impostor if np.mean(impostor >= score) <= fmr]
    expected = min(keeping, default=np.nextafter(impostor.max(), np.inf))
    assert fmr_threshold(impostor, fmr) == (expected if len(impostor) * fmr >= 1 else None)


def test_fusion_finds_the_likelihood_ratio_of_normal_scores():
    random, genuine = np.random.default_rng(0), np.arange(60_000) < 10_000
    good, distance, useless = (
        random.normal(shift * genuine, spread) for shift, spread in ((2, 1), (-10, 10), (0, 1))
    )
    good[0] = np.nan
    members = [ScoreList(scores, genuine) for scores in (good, distance, useless, np.ones(60_000))]
    fusion = LinearFusion.fit(members)
    assert (*fusion.weights, fusion.bias) == pytest.approx((2, -0.1, 0, 0, -2.5), rel=0.05, abs=0.05)
    assert np.isnan(fusion.apply(members).scores).tolist()[:2] == [True, False]


def test_fusion_of_scores_without_errors_stays_finite_and_needs_both_kinds():
    scores = ScoreList(np.array([0.9, 0.8, 0.1, 0.2]), np.array([True, True, False, False]))
    assert LinearFusion.fit([scores, scores]).apply([scores, scores]).rates(0).hter == 0
    with pytest.raises(InputError, match="genuine and impostor"):
        LinearFusion.fit([scores.only(scores.is_genuine)] * 2)
