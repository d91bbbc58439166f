import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring import aligned_v2, aligned_v3, compiled_pairs, compiled_sweep
from openveinnet.matchers.scoring.search import Maps, all_scores, best_alignment, pair_scores

CASCADES = [version.AlignedMatcher.cascade for version in (aligned_v2, aligned_v3)]
FINE, aligned_scores = CASCADES[-1].fine, CASCADES[-1].scores


def cells(count, seed=0, shape=(40, 32, 3)):
    noise = np.random.default_rng(seed).standard_normal((count, *shape), np.float32)
    return np.array([cv2.GaussianBlur(each, (0, 0), 0.8) for each in noise]).reshape(noise.shape)


def maps(stack):
    return np.stack([quantise(each).view(np.int8) for each in stack])


def moved(slide, roll):
    """Two windows on one larger sheet, as a probe and its reference."""
    sheet = maps(cells(1, shape=(80, 80, 3)))
    return sheet[:, 20 - slide :, 24 - roll :][:, :40, :32], sheet[:, 20:60, 24:56]


@settings(max_examples=20, deadline=None)
@given(st.integers(-FINE.slide, FINE.slide), st.integers(-FINE.roll, FINE.roll))
def test_any_slide_and_roll_in_reach_is_found(slide, roll):
    pair = moved(slide, roll)
    segments = best_alignment(*map(Maps.of, pair), FINE).segments
    # A part with few columns may slip to where it has one more.
    assert {part.roll for part in segments} == {roll / 32}
    assert np.median([part.slide for part in segments]) == slide / 40
    overlap = (1 - abs(slide) / 40) * (1 - abs(roll) / 32)
    shared = pair[0][0, max(slide, 0) : 40 + min(slide, 0), max(roll, 0) : 32 + min(roll, 0)]
    agreement = np.square(shared, dtype=float).sum() / np.prod(list(map(np.linalg.norm, pair)))
    bonus = (1 - abs(roll) / 32) ** -FINE.roll_bonus
    assert aligned_scores(*pair) == pytest.approx(min(bonus * agreement / overlap**0.5, 1), abs=0.01)


@pytest.mark.parametrize("zoom", [(1.12, 1), (1, 1.12), (0.9, 0.9)])
def test_a_change_of_scale_is_followed(zoom):
    [reference] = cells(1)
    matrix = np.array([[zoom[0], 0, 16 * (1 - zoom[0])], [0, zoom[1], 20 * (1 - zoom[1])]])
    probe = maps([cv2.warpAffine(reference, matrix, (32, 40))])
    one, other = Maps.of(probe), Maps.of(maps([reference]))
    unmoved = np.vdot(one.cells * one.gains, other.cells * other.gains)
    second, third = (cascade.scores(probe, maps([reference])).item() for cascade in CASCADES)
    assert second > max(0.75, unmoved + 0.1) and third > max(0.75, unmoved + 0.05)


def test_chance_scores_do_not_grow_as_less_is_usable():
    whole = cells(16)
    short = whole * (abs(np.arange(40) - 20) < 8)[:, None, None]
    pairs = np.arange(16).reshape(2, 8).T
    means = [pair_scores(both, both, pairs, FINE).mean() for both in map(Maps.of, (maps(whole), maps(short)))]
    assert means[1] < means[0] + 0.02 and aligned_scores(maps(short[:1]), maps(whole[:1])).item() > 0.55


@pytest.mark.parametrize(("columns", "rows"), [(40, 32), (16, 32), (40, 20), (10, 24)])
def test_a_copy_scores_one_however_little_it_shows(columns, rows):
    stack = cells(2)
    stack[:, columns:] = stack[:, :, rows:] = 0
    scores = aligned_scores(maps(stack), maps(stack))
    assert scores.diagonal() == pytest.approx(1, abs=1e-4) and scores[0, 1] < 0.35


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_a_score_is_symmetric_and_independent_of_its_batch(seed):
    stack = cells(10, seed) + np.linspace(0, 1, 10)[:, None, None, None] * cells(1, seed + 1)
    stack[3, :11] = 0
    many = maps(stack)
    scores = aligned_scores(many, many)
    assert np.array_equal(scores, scores.T)
    assert np.array_equal(aligned_scores(many[3:], many[5:6]), scores[3:, 5:6])


@pytest.mark.parametrize("shape", [(6, 4, 2), (8, 8, 2), (21, 16, 2)])
def test_small_maps_and_empty_batches_score(shape):
    small = maps(cells(2, shape=shape))
    assert (aligned_scores(small, small).diagonal() >= 0.99).all()
    assert aligned_scores(small[:0], small).shape == (0, 2)


def assert_both_forms_agree(stack, cascade, coarse_stack, rounding=0):
    every = Maps.of(maps(stack))
    pairs = np.indices((len(stack),) * 2).reshape(2, -1).T
    fine = [form(every, every, pairs, cascade.fine) for form in (pair_scores, compiled_pairs.pair_scores)]
    every = Maps.of(maps(coarse_stack))
    coarse = [form(every[:3], every, cascade.coarse) for form in (all_scores, compiled_sweep.all_scores)]
    assert np.array_equal(*fine) and np.allclose(*coarse, rtol=rounding, atol=rounding)


@pytest.mark.parametrize("cascade", CASCADES)
def test_the_compiled_searches_give_the_very_same_scores(cascade):
    stacks = cells(5, shape=(40, 32, 6)), cells(19, shape=(20, 16, 6))
    for stack, search in zip(stacks, (cascade.fine, cascade.coarse), strict=True):
        stack[1] = np.roll(stack[0], (-search.slide, search.roll), (0, 1))
        stack[2, :7] = stack[3, :, 9:] = 0
    assert_both_forms_agree(stacks[0], cascade, stacks[1])


@settings(max_examples=30, deadline=None)
@given(st.tuples(st.integers(1, 50), st.integers(1, 40), st.integers(1, 7)), st.sampled_from(CASCADES))
def test_the_compiled_searches_take_maps_of_any_shape(shape, cascade):
    stack = cells(3, shape=shape)
    stack[0, ::2, 1::3] = 0
    assert_both_forms_agree(stack, cascade, stack, rounding=1e-6)


def test_the_coarse_search_passes_on_a_far_roll_between_its_steps():
    probe, reference = moved(3, 21)
    probe = maps(probe + 0.6 * maps(cells(1, seed=1)))
    second, third = (cascade.scores(probe, reference).item() for cascade in CASCADES)
    assert second < 0.3 and third > 0.5


def test_numba_is_loaded_only_for_many_pairs():
    script = """if True:
        import sys, numpy
        from openveinnet.matchers.scoring.aligned_v3 import AlignedMatcher
        for count in 1, 6, 64:
            AlignedMatcher.cascade.scores(*numpy.ones((2, count, 4, 4, 2), numpy.int8))
            print("numba" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "False",
        "False",
        "True",
    ]
