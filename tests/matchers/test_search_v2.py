import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet.matchers.scoring.search_v2 import FINE, Maps, aligned_scores, best_alignment, fine_scores


def cells(count, seed=0, shape=(40, 32, 3)):
    noise = np.random.default_rng(seed).standard_normal((count, *shape), np.float32)
    return np.array([cv2.GaussianBlur(each, (0, 0), 0.8) for each in noise]).reshape(noise.shape)


def maps(stack):
    stack = np.asarray(stack, np.float32)
    return Maps.scaled(stack, stack.any(axis=-1).mean(axis=2, dtype=np.float32))


@settings(max_examples=20)
@given(st.integers(-FINE.slide, FINE.slide), st.integers(-FINE.roll, FINE.roll))
def test_any_slide_and_roll_in_reach_is_found(slide, roll):
    reference = cells(1)
    pair = maps(np.roll(reference, (slide, roll), (1, 2))), maps(reference)
    assert {(part.slide, part.roll) for part in best_alignment(*pair).segments} == {(slide / 40, roll / 32)}
    overlap = (1 - abs(slide) / 40) * (1 - abs(roll) / 32)
    assert aligned_scores(*pair) == pytest.approx(overlap**0.5, abs=0.06)


@pytest.mark.parametrize("zoom", [(1.12, 1), (1, 1.12), (0.9, 0.9)])
def test_a_change_of_scale_is_followed(zoom):
    [reference] = cells(1)
    matrix = np.array([[zoom[0], 0, 16 * (1 - zoom[0])], [0, zoom[1], 20 * (1 - zoom[1])]])
    probe = maps([cv2.warpAffine(reference, matrix, (32, 40))])
    unmoved = np.vdot(probe.cells, maps([reference]).cells)
    assert aligned_scores(probe, maps([reference])).item() > max(0.75, unmoved + 0.1)


def test_chance_scores_do_not_grow_as_less_is_usable():
    whole = cells(16)
    short = whole * (abs(np.arange(40) - 20) < 8)[:, None, None]
    means = [fine_scores(maps(each[:8]), maps(each[8:])).mean() for each in (whole, short)]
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
    assert np.allclose(scores, scores.T, atol=1e-4)
    assert np.allclose(aligned_scores(many[3:], many[5:6]), scores[3:, 5:6], atol=1e-4)


@pytest.mark.parametrize("shape", [(6, 4, 2), (8, 8, 2), (21, 16, 2)])
def test_small_maps_and_empty_batches_score(shape):
    small = maps(cells(2, shape=shape))
    assert (aligned_scores(small, small).diagonal() >= 0.99).all()
    assert aligned_scores(small[:0], small).shape == (0, 2)
