"""Raise the threshold for a probe that also scores high with fingers that it cannot be.

What is ordinary comes from the table of thresholds, so nothing here is tied to one model's scores.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import bindparam, select, union_all

from openveinnet.arrays import Bytes
from openveinnet.gallery.storage.records import Records, Reference, stacked
from openveinnet.gallery.storage.schema import captures
from openveinnet.matchers import Matcher
from openveinnet.matchers.thresholds import DEFAULT_FMR, Thresholds

SIZE = 6  # the first scoring has a quicker way for up to this many

# A level is high if only this share of impostor scores lie above it. On a clean sensor that happens in
# about one decision of a hundred.
_HIGH_RATE = 0.1
# These two are shares of the way from there to the threshold for `DEFAULT_FMR`.
_STEP = 0.5  # dirt also widens the impostors' spread, which so few scores cannot measure
_LEAD = 0.15  # how far a dirty reference may lift the level of a probe that shows no dirt
_ONSET, _SLOPE = 12.0, 2.0  # a pattern lifts the closest pair more than the typical one

_OWNERS = select(captures.c.id, captures.c.person_id, captures.c.finger).limit(64)
_AROUND = union_all(
    _OWNERS.where(captures.c.id <= bindparam("near")).order_by(captures.c.id.desc()).subquery().select(),
    _OWNERS.where(captures.c.id > bindparam("near")).order_by(captures.c.id).subquery().select(),
)


def cohort_of(records: Records, near: int, finger: tuple[int | None, str]) -> list[Reference]:
    """A capture of each of the other fingers enrolled nearest to capture `near`, so through the same dirt."""
    nearest: dict[tuple[int | None, str], int] = {}
    rows = records.connection.execute(_AROUND, {"near": near})
    for number, person_id, label in sorted(rows, key=lambda row: (abs(row[0] - near), row[0])):
        nearest.setdefault((person_id, label), number)
    nearest.pop(finger, None)
    return records.sound_among(list(nearest.values())[:SIZE])


def rise(
    matcher: Matcher,
    thresholds: Thresholds,
    probe: Bytes,
    reference: Bytes,
    cohort: Sequence[Reference],
    scored: Mapping[int, float] | None = None,
    *,
    unseen: bool = False,
) -> float:
    """What to add to this pair's threshold. `scored` has the probe's known scores, by the capture's id.

    If the window is still `unseen`, a dirty reference is enough: the probe may carry its dirt uncleaned.
    """
    if len(cohort) < 2:
        return 0.0
    if scored and all(other.id in scored for other in cohort):
        level = _level([scored[other.id] for other in cohort])
    else:
        level = _level(matcher.compare(probe[None], stacked(cohort))[0].tolist())
    high = thresholds.nearest(_HIGH_RATE)
    way = thresholds.nearest(DEFAULT_FMR) - high
    ceiling = math.inf if unseen else level + _LEAD * way
    if ceiling <= high:
        return 0.0
    theirs = _level(matcher.compare(reference[None], stacked(cohort))[0].tolist())
    excess = max(min((level + theirs) / 2, ceiling) - high, 0.0)
    return min(_ONSET * excess, _STEP * way + _SLOPE * excess)


def _level(scores: list[float]) -> float:
    """The mean of the upper half, without the highest, which may be the same finger enrolled again."""
    return float(np.mean(sorted(scores)[:-1][-max(len(scores) // 2, 2) :]))
