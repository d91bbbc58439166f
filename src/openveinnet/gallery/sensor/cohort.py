"""Raise the threshold for a probe that also scores high with fingers that it cannot be.

What is ordinary comes from the table of thresholds, so nothing here is tied to one model's scores.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.matchers import Matcher
from openveinnet.matchers.thresholds import DEFAULT_FMR, Thresholds

SIZE = 6  # the first scoring has a quicker way for up to this many

# A level is high if only this share of impostor scores lie above it. On a clean sensor that happens in
# about one decision of a hundred.
_HIGH_RATE = 0.1
# Two enrolled fingers that score between these hint at dirt: rare by chance, yet low for one finger.
_ODD_RATES = 5e-3, 1e-5
_ONSET, _SLOPE = 12.0, 2.0  # a pattern lifts the closest pair more than the typical one
_ENOUGH = 3  # impostors, for a level to be trusted
# These are shares of the way from a high level to the threshold for `DEFAULT_FMR`.
_STEP = 0.5  # dirt also widens the impostors' spread, which so few scores cannot measure
_LEAD = 0.15  # how far a dirty reference may lift the level of a probe that shows no dirt
_TRACE, _RESIDUE = 0.15, 0.5  # for what cleaning leaves: against a clean reference, and against any other
_BLIND, _BLIND_UNCLEANED = 1.3, 2.2  # for a pattern, while too few impostors show what it does


@dataclass(frozen=True)
class Window:
    """What is known of the dirt that a probe was taken through."""

    unseen: bool = False
    """Too few fingers are remembered to take a pattern out, if there is one."""
    suspect: bool = False
    """The probe shares a pattern with another finger, if only with too few to be cleaned."""
    cleaned: bool = False
    passers_by: Sequence[Bytes] = ()
    """The templates of other fingers' attempts through that pattern, the latest first."""


def rise(
    matcher: Matcher,
    thresholds: Thresholds,
    probe: Bytes,
    reference: Bytes,
    cohort: Sequence[Bytes],
    scored: Sequence[float] | None = None,
    window: Window | None = None,
) -> float:
    """What to add to this pair's threshold. `scored` has the probe's scores with the cohort, if known."""
    window, high = window or Window(), thresholds.nearest(_HIGH_RATE)
    way = thresholds.nearest(DEFAULT_FMR) - high
    needed, theirs = 0.0, []
    if len(cohort) > 1:
        own = _level(list(scored or _scores(matcher, probe, np.stack(cohort))))
        # Through an unseen window a dirty reference is enough: the probe may carry its dirt uncleaned.
        ceiling = math.inf if window.unseen else own + _LEAD * way
        if ceiling > high or window.suspect:
            theirs = _scores(matcher, reference, np.stack(cohort))
            needed = _rise_for(min((own + _level(theirs)) / 2, ceiling) - high, way)
    elif cohort and window.unseen:
        theirs = _scores(matcher, reference, np.stack(cohort))
    odd, twin = map(thresholds.nearest, _ODD_RATES)
    if window.unseen and any(odd <= score < twin for score in theirs):
        needed = max(needed, _BLIND * way)
    if not window.suspect:
        return needed

    blind = way * (_BLIND if window.cleaned else _BLIND_UNCLEANED)
    if max(len(cohort), len(window.passers_by)) < _ENOUGH:
        return max(needed, blind)
    passing = _passing_level(matcher, probe, reference, window.passers_by[:SIZE], high, way)
    needed = max(needed, min(_rise_for(passing - high, way), blind))
    if len(cohort) < _ENOUGH or _level(theirs) > high:
        return max(needed, _RESIDUE * way)
    return max(needed, _TRACE * way) if window.cleaned else needed


def _passing_level(
    matcher: Matcher, probe: Bytes, reference: Bytes, passers_by: Sequence[Bytes], high: float, way: float
) -> float:
    """The reference's level with them. One that matches the probe may be the owner's own failed attempt."""
    if len(passers_by) < _ENOUGH:
        return -math.inf
    scores = _scores(matcher, reference, others := np.stack(passers_by))
    if _level(scores) > high:
        likeness = _scores(matcher, probe, others)
        scores = [score for score, alike in zip(scores, likeness, strict=True) if alike < high + way]
    return _level(scores) if len(scores) > 1 else -math.inf


def _scores(matcher: Matcher, template: Bytes, others: Bytes) -> list[float]:
    return list(matcher.compare(template[None], others)[0].tolist())


def _rise_for(excess: float, way: float) -> float:
    return max(min(_ONSET * excess, _STEP * way + _SLOPE * excess), 0.0)


def _level(scores: list[float]) -> float:
    """The mean of the upper half, without the highest, which may be the same finger enrolled again."""
    return float(np.mean(sorted(scores)[:-1][-(len(scores) // 2) :]))
