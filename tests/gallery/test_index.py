from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet.gallery.recognition import scan, search


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([3, 32, 256, 512]), st.sampled_from([0, 1000]))
def test_the_shortlist_holds_the_highest_cosines(seed, size, compiled_from):
    rng = np.random.default_rng(seed)
    vectors = (rng.integers(-127, 128, (200, size)) * rng.random((200, 1))).astype(np.int8)
    probe = rng.integers(1, 128, size).astype(np.int8)
    page = [SimpleNamespace(id=n, person_id=n, template=row.tobytes()) for n, row in enumerate(vectors)]
    matcher = SimpleNamespace(model=SimpleNamespace(embedding_size=size), embeddings_in=lambda rows: rows)
    records = SimpleNamespace(
        settings=SimpleNamespace(edition="1"),
        connection=SimpleNamespace(execute=lambda *_: SimpleNamespace(first=lambda: None)),
        count=lambda _: 0,
        pages=lambda: [page[:70], page[70:]],
    )
    with patch.object(search, "_WORTH_COMPILING", compiled_from), patch.object(scan, "_ROWS_AT_ONCE", 64):
        ids, count = search.Index().shortlist(records, matcher, probe.view(np.uint8), 20)
    cosines = vectors @ probe.astype(float) / np.linalg.norm(vectors, axis=1).clip(1)
    assert (len(ids), count) == (20, 200)
    assert cosines[ids].min() >= np.delete(cosines, ids).max() - 1e-2
