import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from openveinnet.studies.tables.statistics import estimate, holm, sign_flip, wilcoxon


@settings(max_examples=50)
@given(st.lists(st.integers(-5, 5), min_size=1, max_size=9))
def test_the_sign_flip_test_counts_every_flip(steps):
    sums = np.array(list(itertools.product((-1, 1), repeat=len(steps)))) @ steps
    assert sign_flip([step / 10 for step in steps]) == pytest.approx(np.mean(abs(sums) >= abs(sum(steps))))


def test_many_differences_are_sampled():
    assert sign_flip([1] * 32 + [-1] * 18) == pytest.approx(stats.binomtest(32, 50).pvalue, abs=0.002)


@pytest.mark.parametrize("count", [1, 5, 20])
def test_wilcoxon_agrees_with_scipy(count):
    differences = np.random.default_rng(count).normal(0.4, 1, count)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences, method="exact").pvalue)


def test_equal_methods_do_not_differ():
    assert sign_flip([0, 0]) == wilcoxon([0, 0]) == 1


def test_holm_never_reverses_the_order_or_passes_one():
    assert holm([0.04, 0.01, 0.011, 0.6, 0.9]) == pytest.approx([0.12, 0.05, 0.05, 1, 1])


def test_intervals_are_clipped_and_need_two_seeds():
    assert estimate([0.1, 0.2, 0.3]).interval == pytest.approx((0, 0.2 + 4.302653 * 0.1 / 3**0.5))
    assert estimate([0.1]).interval is None
