import pytest

from openveinnet import Matcher, compare, load_matcher
from tests.release.stored import ADA, STORED


@pytest.mark.parametrize("pair", [("frames/0001_1/1_1.png", ADA), ("b/0001_1/1_1.png", "b/0001_1/2_1.png")])
def test_a_users_matcher_around_the_default_scores_as_it_does(pair):
    class Around(Matcher):
        name, inner = "around", load_matcher("default")

        def extract(self, image, geometry):
            return self.inner.extract(image, geometry)

        def compare(self, probes, references):
            return self.inner.compare(probes, references)

    paths = [STORED / name for name in pair]
    assert compare(*paths, Around()).score == pytest.approx(compare(*paths).score, abs=1e-4)
