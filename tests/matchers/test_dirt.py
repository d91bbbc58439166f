from functools import cache

import numpy as np
import pytest

from benchmarks.matching.patterns import through
from openveinnet import load_matcher
from openveinnet.capture import Geometry, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.synthetic import Sensor, capture

SENSOR, FRAME = Sensor.draw(1, "frame"), Geometry("frame", "lying")


@cache
def frame(person, shot):
    return lay_down(read_capture(capture(SENSOR, 5, person, 1, 1, shot)), SENSOR.geometry.pose)


@pytest.mark.parametrize("pattern", ["scratches", "banding", "shadow", "noise"])
def test_a_pattern_that_different_fingers_share_earns_no_score(pattern):
    matcher = load_matcher("default")
    images = [[read_capture(through(pattern, frame(person, shot))) for person in range(8)] for shot in (1, 2)]
    scores = matcher.compare(*(np.stack([matcher.extract(each, FRAME) for each in side]) for side in images))
    matches = scores >= matcher.threshold()
    assert matches.sum() == matches.trace() > len(matches) / 2


def test_a_capture_that_shows_less_has_less_quality():
    matcher, whole = load_matcher("default"), frame(0, 1)
    noisy = whole + np.random.default_rng(0).normal(0, 0.15 * whole.mean(), whole.shape).astype(np.float32)
    images = whole, whole[:, : whole.shape[1] // 2], noisy.clip(0, 1)
    best, *worse = (matcher.capture_quality(matcher.extract(image, FRAME)) for image in images)
    assert 1 > best > max(worse) > 0
