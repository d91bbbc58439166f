import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openveinnet.metrics import Tally, rates

NAN = float("nan")
SCORE = st.integers(0, 8).map(float) | st.floats(-9, 9) | st.just(NAN)


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"),
    [([1, 1], [1, 1, 1], 0.5), ([3, 4], [1, 2], 0), ([0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6], 0.25)],
)
def test_known_eers_in_any_order(genuine, impostor, eer):
    assert rates(genuine, impostor).eer == rates(genuine[::-1], impostor[::-1]).eer == eer


def test_tar_takes_the_step_at_or_below_the_target():
    # Two of 15 impostors (13%) would pass at 13, so only 13.5 and 14 are accepted at a FAR of 10%.
    assert rates([13, 13.5, 14, 5], range(15)).tar_at_far == {0.001: None, 0.01: None, 0.1: 0.5}


def test_figures_without_pairs_are_not_measurable():
    for result in rates([], [1.0]), rates([1.0], []), rates([1.0], [NAN]):
        assert result.eer is result.auc is result.tar_at_far[0.1] is None


@given(st.lists(SCORE, min_size=1), st.lists(SCORE, min_size=5, max_size=40), st.integers(1, 9))
def test_figures_equal_brute_force(genuine, impostor, batch):
    impostor = [*impostor, 4.0]
    scored = [score for score in impostor if not np.isnan(score)]

    def errors(threshold):
        far = Fraction(sum(score >= threshold for score in scored), len(scored))
        return far, 1 - Fraction(sum(score >= threshold for score in genuine), len(genuine))

    curve = [errors(t) for t in sorted({*scored, *(s for s in genuine if not np.isnan(s)), np.inf})]
    wins = sum((g > i) + (g == i) / 2 for g in genuine for i in scored)
    tar = float(max(1 - frr for far, frr in curve if far <= Fraction(1, 10))) if len(scored) >= 10 else None
    streamed = Tally(genuine, 4.0, batch=batch)
    for score in impostor:
        streamed.add([score])
    for result in rates(genuine, impostor, 4.0), streamed.rates():
        assert result.eer == pytest.approx(sum(min(curve, key=lambda point: abs(point[0] - point[1]))) / 2)
        assert result.auc == pytest.approx(wins / len(genuine) / len(scored))
        assert result.tar_at_far[0.1] == pytest.approx(tar)
        assert (result.fmr, result.fnmr) == pytest.approx(tuple(map(float, errors(4.0))))


@pytest.mark.parametrize("decimals", [1, 7])
def test_thinning_moves_only_the_eer_and_within_its_bound(decimals):
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(2, 1, 12), random.normal(0, 1, 200_000).round(decimals)
    tally = Tally(genuine, 1.0, batch=20_000, keep=0, ranks=1000)
    for piece in np.split(impostor, 40):
        tally.add(piece)
    thinned, exact = tally.rates(), rates(genuine, impostor, 1.0)
    assert thinned.eer == pytest.approx(exact.eer, abs=1 / 1000)
    assert (thinned.auc, thinned.tar_at_far, thinned.fmr) == (exact.auc, exact.tar_at_far, exact.fmr)


def test_362_million_pairs_all_count_in_bounded_memory():
    """At a hundredth of the size, with the tally's sizes scaled alike."""
    sizes = {name: size // 100 for name, size in Tally.__init__.__kwdefaults__.items()}
    block = np.random.default_rng(0).standard_normal(36_200, np.float32)
    genuine = np.random.default_rng(1).normal(3, 1, 500).astype(np.float32)
    tally = Tally(genuine, 4.0, **sizes)
    tracemalloc.start()
    try:
        for number in range(100):
            tally.add(block.copy() if number < 99 else np.append(block[1:], np.float32(9)))
        found = tally.rates()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100 * block.nbytes / 3
    assert (found.impostor, found.fmr) == (3_620_000, (100 * np.sum(block >= 4) + 1) / 3_620_000)
    assert found.eer == pytest.approx(rates(genuine, block).eer, abs=1 / sizes["ranks"])


@pytest.mark.parametrize("keep", [10**9, 0])
def test_the_curve_and_the_histogram_follow_the_scores(keep):
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(3, 1, 3000), random.normal(0, 1, 200_000)
    tally = Tally(genuine, batch=50_000, keep=keep, ranks=10_000)
    for piece in np.split(impostor, 8):
        tally.add(piece)
    curve, histogram, thinning = tally.rates().curve, tally.histogram(), 0 if keep else 1e-4
    assert len(curve.thresholds) < 1500
    for threshold in np.linspace(-5, 8, 200):
        exact = np.mean(impostor >= threshold), np.mean(genuine < threshold)
        assert curve.errors_at(threshold) == pytest.approx(exact, rel=0.02, abs=thinning)
    assert 0.98e-3 - thinning <= np.mean(impostor >= curve.threshold_for(1e-3)) <= 1e-3 + thinning
    assert histogram.genuine == tuple(np.histogram(genuine, histogram.edges)[0])
    assert histogram.impostor == pytest.approx(np.histogram(impostor, histogram.edges)[0], abs=2e5 * thinning)
