from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet.gallery.recognition import embeddings, scan


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([3, 32, 256, 512]), st.sampled_from([0, 1000]))
def test_the_shortlist_holds_the_highest_cosines_in_order(seed, size, compiled_from):
    rng = np.random.default_rng(seed)
    vectors = (rng.integers(-127, 128, (210, size)) * rng.random((210, 1))).astype(np.int8)
    probe = rng.integers(1, 128, size).astype(np.int8)
    page = [SimpleNamespace(id=n, person_id=n, template=row.tobytes()) for n, row in enumerate(vectors)]
    matcher = SimpleNamespace(model=SimpleNamespace(embedding_size=size), embeddings_in=lambda rows: rows)
    index = embeddings.Embeddings(matcher)
    index.append(page[140:])
    index.append(page[:140])
    index.drop(range(200, 210))
    with patch.object(embeddings, "_WORTH_COMPILING", compiled_from), patch.object(scan, "_ROWS_AT_ONCE", 64):
        ids = index.nearest(probe.view(np.uint8), 20)
    cosines = (vectors @ probe.astype(float) / np.linalg.norm(vectors, axis=1).clip(1))[:200]
    assert (len(ids), index.size) == (20, 200) and np.diff(cosines[ids]).max() < 1e-2
    assert cosines[ids].min() >= np.delete(cosines, ids).max() - 1e-2
