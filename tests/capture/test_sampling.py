import numpy as np
import pytest
from scipy import ndimage

from openveinnet.capture import sampling


@pytest.mark.parametrize("by_opencv", sorted({False, sampling._REMAP_IS_EXACT}))
def test_places_are_not_rounded_and_the_border_repeats(by_opencv, monkeypatch):
    monkeypatch.setattr(sampling, "_REMAP_IS_EXACT", by_opencv)
    random = np.random.default_rng(0)
    image = random.random((20, 30), np.float32)
    rows, columns = random.uniform(-4, 34, (2, 40, 50)).astype(np.float32)
    expected = ndimage.map_coordinates(image, [rows, columns], order=1, mode="nearest")
    assert np.abs(sampling.sample(image, columns, rows) - expected).max() < 1e-6
