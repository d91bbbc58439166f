"""Set two evaluations side by side: two matchers on the same pairs, or one matcher on two datasets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openveinnet.evaluation.result import Evaluation
from openveinnet.metrics import Interval, Rates
from openveinnet.metrics.resampling import margin

TRANSFERRED_FMR = 0.001


@dataclass(frozen=True)
class Difference:
    """One matcher's EER minus another's, and its 95% interval."""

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


def same_captures(one: Evaluation, other: Evaluation) -> bool:
    """The oldest stored evaluations know the contents of only a few files."""
    contents = {one.content_digest, other.content_digest} - {None}
    return one.dataset_digest == other.dataset_digest and len(contents) <= 1


def same_pairs(one: Evaluation, other: Evaluation) -> bool:
    """Whether they share a protocol on the same captures."""
    shared = one.protocol_digest == other.protocol_digest or (
        "full" in one.protocols and "full" in other.protocols
    )
    return shared and same_captures(one, other)


def common_rates(evaluations: Sequence[Evaluation]) -> list[Rates]:
    """Each one's headline figures or, if they list different pairs, those of all pairs."""
    listed = {each.protocol_digest for each in evaluations if each.geometry}
    return [
        each.protocols["full" if len(listed) > 1 and "full" in each.protocols else each.headline]
        for each in evaluations
    ]


def are_paired(one: Evaluation, other: Evaluation) -> bool:
    """Of score files, all that can be known is that they have the same people and as many pairs."""
    if one.geometry and other.geometry:
        return same_pairs(one, other)
    sizes = {(rates.genuine, rates.impostor) for rates in common_rates([one, other])}
    return one.people_digest is not None and one.people_digest == other.people_digest and len(sizes) == 1


def paired_difference(one: Evaluation, other: Evaluation) -> Difference | None:
    """None unless both measured an EER on the same pairs."""
    first, second = common_rates([one, other])
    return eer_difference(first, second) if are_paired(one, other) else None


def eer_difference(first: Rates, second: Rates, among: int = 1) -> Difference | None:
    """Each resample of people serves both matchers, so what makes a person hard for both cancels out.

    The interval is wide enough for `among` such comparisons to hold all together.
    """
    if first.eer is None or second.eer is None:
        return None
    difference = first.eer - second.eer
    if not first.intervals or not second.intervals:
        return Difference(difference, None)
    eers = np.array([first.intervals.resampled_eers, second.intervals.resampled_eers], np.float64)
    # An EER is no finer than one genuine pair.
    reach = max(margin(eers[0] - eers[1], first.intervals.groups, among), 1 / first.genuine)
    return Difference(difference, (difference - reach, difference + reach))


def transfer(source: Evaluation, target: Evaluation) -> Transfer | None:
    """None unless the same matcher measured an EER on both."""
    origin, destination = common_rates([source, target])
    curve = destination.curve
    if source.matcher_digest != target.matcher_digest or not origin.curve or not curve:
        return None
    balanced = origin.curve.eer_threshold()
    measurable = origin.tar_at_far[TRANSFERRED_FMR] is not None
    strict = origin.curve.threshold_for(TRANSFERRED_FMR) if measurable else None
    return Transfer(
        Outcome(balanced, *curve.errors_at(balanced)),
        None if strict is None else Outcome(strict, *curve.errors_at(strict)),
    )
