"""Set two evaluations side by side: two matchers on the same pairs, or one matcher on two datasets."""

from dataclasses import dataclass

import numpy as np

from openveinnet.evaluation.result import Evaluation
from openveinnet.metrics import Interval
from openveinnet.metrics.resampling import margin

TRANSFERRED_FMR = 0.001


@dataclass(frozen=True)
class Difference:
    """One matcher's full-protocol EER minus another's, and its 95% interval."""

    eer: float
    interval: Interval | None


@dataclass(frozen=True)
class Outcome:
    """The error rates that a threshold gives."""

    threshold: float
    fmr: float
    fnmr: float


@dataclass(frozen=True)
class Transfer:
    """What the thresholds for one dataset's EER and for its FMR of 0.1% give on another."""

    at_eer: Outcome
    at_fmr: Outcome | None


def paired_difference(one: Evaluation, other: Evaluation) -> Difference | None:
    """Each resample of people serves both matchers, so what makes a person hard for both cancels out.

    None unless both measured an EER on the same captures.
    """
    first, second = one.protocols["full"], other.protocols["full"]
    if one.dataset_digest != other.dataset_digest or first.eer is None or second.eer is None:
        return None
    difference = first.eer - second.eer
    if not first.intervals or not second.intervals:
        return Difference(difference, None)
    eers = np.array([first.intervals.resampled_eers, second.intervals.resampled_eers], np.float64)
    # An EER is no finer than one genuine pair.
    reach = max(margin(eers[0] - eers[1], first.intervals.groups), 1 / first.genuine)
    return Difference(difference, (difference - reach, difference + reach))


def transfer(source: Evaluation, target: Evaluation) -> Transfer | None:
    """None unless the same matcher measured an EER on both."""
    origin, curve = source.protocols["full"], target.protocols["full"].curve
    if source.matcher_digest != target.matcher_digest or not origin.curve or not curve:
        return None
    balanced = origin.curve.eer_threshold()
    measurable = origin.tar_at_far[TRANSFERRED_FMR] is not None
    strict = origin.curve.threshold_for(TRANSFERRED_FMR) if measurable else None
    return Transfer(
        Outcome(balanced, *curve.errors_at(balanced)),
        None if strict is None else Outcome(strict, *curve.errors_at(strict)),
    )
