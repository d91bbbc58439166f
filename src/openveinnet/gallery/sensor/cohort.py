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
from openveinnet.matchers.thresholds import Thresholds

SIZE = 6

# Shares of impostor scores that lie above: the probe's cohort level must pass the first, and its mean with
# the reference's own level the second. A clean sensor does that in a few decisions of a hundred.
_PROBE_RATE, _PAIR_RATE = 0.35, 0.2
_SLOPE = 3.0  # a pattern lifts the closest pair far more than the typical one
_THIRD_RATE, _THIRD_SLOPE = 0.02, 2.0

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
    if not unseen and level <= thresholds.ordinary(_PROBE_RATE):
        return 0.0
    theirs = _level(matcher.compare(reference[None], stacked(cohort))[0].tolist())
    if (level + theirs) / 2 <= thresholds.ordinary(_PAIR_RATE):
        return 0.0
    return _SLOPE * ((max(level, theirs) if unseen else level) - thresholds.ordinary(0.5))


def rise_in_search(thresholds: Thresholds, third: float, references: int) -> float:
    """From the third person's score, which shows dirt that only a few of many share.

    The second may have the same finger. By chance, two of the others pass the limit at `_THIRD_RATE`.
    """
    limit = thresholds.ordinary(math.sqrt(_THIRD_RATE / math.comb(max(references - 1, 2), 2)))
    return _THIRD_SLOPE * max(third - limit, 0.0)


def _level(scores: list[float]) -> float:
    """Without the highest, which may be the same finger enrolled again."""
    return float(np.median(sorted(scores)[:-1]))
