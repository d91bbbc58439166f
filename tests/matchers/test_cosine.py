import numpy as np
import pytest

from openveinnet.matchers.learned import quantise
from openveinnet.matchers.scoring.cosine import cosines
from openveinnet.support.errors import CaptureRefusedError


@pytest.mark.parametrize("size", [256, 4096])
def test_scores_are_symmetric_and_exactly_independent_of_the_batch(size):
    embeddings = np.random.default_rng(0).uniform(0.5, 1, (40, size)).astype(np.float32)
    templates = np.stack([quantise(row) for row in embeddings])
    scores = cosines(templates, templates)
    alone = [[cosines(a[None], b[None])[0, 0] for b in templates] for a in templates]
    assert scores.dtype == np.float32
    assert np.array_equal(scores, alone)
    assert np.array_equal(scores, scores.T)


def test_scores_are_close_to_the_unquantised_cosine():
    embeddings = np.random.default_rng(0).normal(size=(50, 256)).astype(np.float32)
    templates = np.stack([quantise(row) for row in embeddings])
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    assert np.abs(cosines(templates, templates) - units @ units.T).max() < 3e-3


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_an_embedding_without_a_direction_is_refused(value):
    with pytest.raises(CaptureRefusedError):
        quantise(np.full(8, value, np.float32))
