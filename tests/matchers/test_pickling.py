import multiprocessing
import pickle
from pathlib import Path

import pytest

from openveinnet import compare, load_matcher
from openveinnet.matchers import HANDCRAFTED, SHIPPED

PAIR = [Path(__file__).with_name("pinned") / f"frame-1{shot}.png" for shot in "ab"]


@pytest.mark.parametrize("name", SHIPPED + HANDCRAFTED)
def test_a_pickled_matcher_scores_the_same(name):
    matcher = load_matcher(name)
    copy = pickle.loads(pickle.dumps(matcher))
    assert (copy.name, getattr(copy, "identity", None)) == (name, getattr(matcher, "identity", None))
    assert compare(*PAIR, copy) == compare(*PAIR, matcher)


def test_a_matcher_works_in_another_process():
    matcher = load_matcher("default")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(compare, (*PAIR, matcher)) == compare(*PAIR, matcher)
