"""Every accumulator against a plain loop over the matrix of all scores."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import InputError, evaluate
from openveinnet.evaluation import rates
from openveinnet.evaluation.protocols import pairs
from tests.evaluation.made_up import make_dataset, make_templates, measure
from tests.pictures import PixelMatcher

ACQUIRED = st.lists(
    st.lists(st.sampled_from([True, True, False]), min_size=1, max_size=6), min_size=2, max_size=10
).filter(lambda fingers: max(map(len, fingers)) > 1)


def evaluated(acquired):
    """The captures, all their scores, and their evaluation in tiny blocks."""
    dataset, usable = make_dataset(map(len, acquired)), np.concatenate(acquired)
    templates = make_templates(dataset)
    templates[-1] = templates[0]  # for ties
    scores = np.where(usable[:, None] & usable, PixelMatcher().compare(templates, templates), np.nan)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "_EMBEDDING_SIDE", 5)
        patch.setattr(pairs, "_DIAGONAL_SIDE", 3)
        return dataset.captures, scores, measure(dataset, templates, usable, fpir=0.25)


@settings(max_examples=50)
@given(ACQUIRED)
def test_protocols_sessions_and_worst_pairs(acquired):
    captures, scores, found = evaluated(acquired)
    genuine, impostor = [], []
    for (i, a), (j, b) in combinations(enumerate(captures), 2):
        (genuine if a.finger == b.finger else impostor).append((a, b, scores[i, j]))

    def expected(keeps_genuine, keeps_impostor=lambda a, b: True):
        kept = (
            [s for a, b, s in genuine if keeps_genuine(a, b)],
            [s for a, b, s in impostor if keeps_impostor(a, b)],
        )
        return replace(rates(*kept, 0.5), curve=None)

    cut = len(acquired) // 2
    assert {name: replace(r, curve=None) for name, r in (found.protocols | found.sessions).items()} == {
        "full": expected(lambda a, b: True),
        "half": expected(lambda a, b: int(a.finger) < cut, lambda a, b: int(a.finger) < cut <= int(b.finger)),
        "same": expected(lambda a, b: a.session == b.session),
        "cross": expected(lambda a, b: a.session != b.session),
    }
    for kind, listed, sign in ("genuine", genuine, 1), ("impostor", impostor, -1):
        worst = {}
        for a, b, score in sorted(
            (pair for pair in listed if not np.isnan(pair[2])), key=lambda p: sign * p[2]
        ):
            worst.setdefault((a.finger, b.finger), score)
        assert [pair.score for pair in found.worst_pairs[kind]] == list(worst.values())[:6]
        assert all((pair.first, pair.second, pair.score) in listed for pair in found.worst_pairs[kind])


@settings(max_examples=50)
@given(ACQUIRED)
def test_identification(acquired):
    captures, scores, found = evaluated(acquired)
    known = [int(capture.person) < found.people // 2 for capture in captures]
    usable, gallery = ~np.isnan(scores.diagonal()), {}
    for index in np.flatnonzero(known & usable):
        gallery.setdefault(captures[index].finger, index)
    searches = []
    for probe in set(np.flatnonzero(known)) - set(gallery.values()):
        own = scores[probe, gallery[captures[probe].finger]] if usable[probe] else np.nan
        searches.append((sum(scores[probe, list(gallery.values())] >= own) if usable[probe] else np.inf, own))
    if not gallery or not searches:
        assert found.identification is None
        return
    strangers = [scores[i, list(gallery.values())].max() for i in np.flatnonzero(usable) if not known[i]]
    ranks = np.array([rank for rank, _ in searches])
    assert found.identification.cmc == tuple(np.mean(ranks <= n + 1) for n in range(len(gallery)))
    assert (found.identification.mated, found.identification.non_mated) == (len(searches), len(strangers))
    fnir = None
    if len(strangers) >= 4:
        barred = sorted(strangers, reverse=True)[len(strangers) // 4]
        fnir = pytest.approx(np.mean([not (rank == 1 and own > barred) for rank, own in searches]))
    assert found.identification.fnir_at_fpir[0.25] == fnir


def test_too_many_genuine_pairs_are_refused_before_any_capture_is_read():
    with pytest.raises(InputError, match="the limit is 20,000,000"):
        evaluate(make_dataset([6400, 1]), PixelMatcher())


def test_sessions_are_reported_only_where_a_finger_has_two():
    dataset = make_dataset([2, 2])
    one_each = dataset.subset(replace(capture, session=capture.finger) for capture in dataset.captures)
    assert measure(one_each, make_templates(dataset)).to_dict()["sessions"] is None
