"""Set two evaluations side by side: two matchers on the same pairs, or one matcher on two datasets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openveinnet.evaluation.result import Evaluation
from openveinnet.metrics import Interval, Rates
from openveinnet.metrics.resampling import Chance, margin, over_people, over_seeds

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
    """A stored evaluation may lack a `content_digest`, and then its `dataset_digest` alone decides."""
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
    return difference_over_runs([one], [other])


def difference_over_runs(
    ones: Sequence[Evaluation], others: Sequence[Evaluation], among: int = 1
) -> Difference | None:
    """Two methods' mean difference over their seeds, with an interval that covers both people and seeds.

    Runs are coupled in order. Where one method has fewer, such as one without seeds, its runs serve again.
    The interval is wide enough for `among` such comparisons to hold all together.
    """
    splits: dict[str | None, list[tuple[Rates, Rates]]] = {}  # each seed may test other people
    for place in range(max(len(ones), len(others))):
        one, other = ones[place % len(ones)], others[place % len(others)]
        first, second = common_rates([one, other])
        if are_paired(one, other) and first.eer is not None and second.eer is not None:
            splits.setdefault(one.people_digest, []).append((first, second))
    return _difference(list(splits.values()), among) if splits else None


def eer_difference(first: Rates, second: Rates, among: int = 1) -> Difference | None:
    """Of two matchers on the same pairs."""
    return None if first.eer is None or second.eer is None else _difference([[(first, second)]], among)


def _difference(splits: Sequence[Sequence[tuple[Rates, Rates]]], among: int) -> Difference:
    """The couples of one split were tested on the same people, and splits may share some."""
    gaps = np.array([(a.eer or 0) - (b.eer or 0) for couples in splits for a, b in couples])
    difference = float(gaps.mean())
    people = [chance for couples in splits if (chance := _over_people(couples))]
    if len(people) < len(splits):
        return Difference(difference, None)
    reach = margin([Chance(*np.mean(people, axis=0).tolist()), over_seeds(gaps)], among)
    reach = max(reach, 1 / splits[0][0][0].genuine)  # an EER is no finer than one genuine pair
    return Difference(difference, (max(difference - reach, -1.0), min(difference + reach, 1.0)))


def _over_people(couples: Sequence[tuple[Rates, Rates]]) -> Chance | None:
    """Each resample of people serves both matchers, so what makes a person hard for both cancels out."""
    spans = [rates.intervals for couple in couples for rates in couple if rates.intervals]
    if len(spans) < 2 * len(couples):
        return None
    eers = np.array([each.resampled_eers for each in spans], np.float64)
    return over_people((eers[0::2] - eers[1::2]).mean(axis=0), spans[0].groups)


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
