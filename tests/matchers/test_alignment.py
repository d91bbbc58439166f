import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet.matchers.scoring import search_v1 as alignment
from openveinnet.matchers.scoring.aligned_v1 import distinctive
from openveinnet.matchers.scoring.search_v1 import ROLL, SLIDE, agreement, aligned_scores, best_shifts


def maps(count, seed=0, shape=(40, 32, 3)):
    cells = np.random.default_rng(seed).standard_normal((count, *shape), np.float32)
    return cells / np.sqrt(np.square(cells).sum(axis=(1, 2, 3), keepdims=True))


@settings(max_examples=20)
@given(st.integers(-SLIDE, SLIDE), st.integers(-ROLL, ROLL))
def test_any_slide_and_roll_in_reach_is_found(slide, roll):
    [reference] = maps(1)
    probe = np.roll(reference, (slide, roll), (0, 1))
    parts = best_shifts(probe, reference)
    assert {(part.slide, part.roll) for part in parts} == {(slide, roll)}
    overlap = (1 - abs(slide) / 40) * (1 - abs(roll) / 32)
    assert aligned_scores(probe[None], reference[None]) == pytest.approx(overlap**0.5, abs=0.04)


def test_parts_slip_by_themselves():
    [reference] = maps(1)
    probe = np.concatenate([reference[:20], np.roll(reference[20:], 1, 1)])
    assert [part.roll for part in best_shifts(probe, reference)] == [0, 0, 0, 1, 1, 1]
    assert aligned_scores(probe[None], reference[None]) > 0.95


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_score_is_the_plain_sum_over_its_alignment(seed):
    probe, reference = maps(2, seed)
    parts = best_shifts(probe, reference)
    total = 0
    for part in parts:
        overlap = (1 - abs(part.slide) / 40) * (1 - abs(part.roll) / 32)
        total += agreement(probe, reference, [part]).sum() / overlap**0.5
    slips = abs(np.diff([(part.slide, part.roll) for part in parts], axis=0)).sum()
    expected = total - alignment._SLIP_COST * slips
    assert aligned_scores(probe[None], reference[None]) == pytest.approx(expected, abs=1e-5)


def test_a_score_is_symmetric_and_independent_of_its_batch():
    many = maps(40)
    scores = aligned_scores(many, many)
    assert np.allclose(scores, scores.T, atol=1e-5)
    assert np.allclose(aligned_scores(many[3:], many[35:36]), scores[3:, 35:36], atol=1e-5)


def test_small_maps_and_empty_batches_score():
    small = maps(2, shape=(6, 4, 2))
    assert np.isfinite(aligned_scores(small, small)).all()
    assert aligned_scores(small[:0], small).shape == (0, 2)


def test_what_is_not_usable_does_not_count():
    features, usable = maps(1, shape=(6, 32, 40))[0], np.ones((64, 160), bool)
    usable[:, :40] = False
    spoilt = features.copy()
    spoilt[..., :10] = 5
    assert np.array_equal(distinctive(spoilt, usable), distinctive(features, usable))
    assert not distinctive(features, usable)[:10].any()


def test_a_few_pairs_score_as_they_do_among_many():
    many = maps(9)
    assert np.allclose(aligned_scores(many[:2], many[2:5]), aligned_scores(many, many)[:2, 2:5], atol=1e-6)
