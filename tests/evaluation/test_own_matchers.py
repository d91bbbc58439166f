from itertools import count

import numpy as np
import pytest

from openveinnet import InputError, Matcher, evaluate
from tests.pictures import write_fingers


class Floating(Matcher):
    name = "floating"

    def extract(self, image, geometry):
        return image[0] - image.mean()

    def compare(self, probes, references):
        return probes @ references.T


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.float16])
def test_templates_may_be_floats(tmp_path, kind):
    matcher = Floating()
    matcher.extract = lambda *given: Floating().extract(*given).astype(kind)
    assert evaluate(write_fingers(tmp_path, "abcd"), matcher).protocols["full"].eer == 0


@pytest.mark.parametrize(
    ("method", "stand_in", "message"),
    [
        ("extract", lambda *_, sizes=count(1): np.ones(next(sizes)), "one length and type"),  # noqa: B008
        ("extract", lambda *_: None, "array of numbers"),
        ("compare", lambda *_: 0.5, r"shape \(2, 2\), not \(\)"),
    ],
)
def test_a_broken_contract_is_named(tmp_path, method, stand_in, message):
    matcher = Floating()
    setattr(matcher, method, stand_in)
    with pytest.raises(InputError, match=message):
        evaluate(write_fingers(tmp_path), matcher)
