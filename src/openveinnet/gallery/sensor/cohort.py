"""Raise the threshold for a probe that also scores high with fingers that it cannot be, as dirt makes it do.

The rule: take the probe's scores with a few other enrolled fingers, and raise the threshold by three times
as much as the mean of the higher half lies above chance.
"""

from collections.abc import Sequence
from statistics import fmean

from openveinnet.matchers.thresholds import DEFAULT_FMR, Thresholds

SIZE = 6  # the first scoring has a quicker way for up to this many

_FACTOR = 3  # dirt lifts the closest stranger further than the typical one
_ENOUGH = 3
# Scores are named by their FMR in the model's table, so that the rule suits any model.
_CHANCE, _HIGH = 0.05, 0.002


def rise(thresholds: Thresholds, scores: Sequence[float], *, suspect: bool = False) -> float:
    """What to add to the threshold, given the probe's scores with the other fingers.

    Where a gallery has too few other fingers, each missing score counts as chance. It counts as high if the
    probe is `suspect`, which means that it shares a pattern with another finger.
    """
    chance, high, match = map(thresholds.nearest, (_CHANCE, _HIGH, DEFAULT_FMR))
    counted = [min(score, match) for score in scores]  # one may be the same finger, enrolled again
    counted += [high if suspect else chance] * (_ENOUGH - len(counted))
    return _FACTOR * max(fmean(score - chance for score in sorted(counted)[len(counted) // 2 :]), 0.0)
