"""Intervals over seeds, and tests of paired differences between methods."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from openveinnet.compute.arrays import Doubles
from openveinnet.metrics.quantiles import student_quantile
from openveinnet.metrics.resampling import margin, over_people, over_seeds

_MOST_EXACT = 40  # differences; each half then has a million sums
_RESAMPLES = 2**18


@dataclass(frozen=True)
class Estimate:
    """The mean of some rates, and its 95% interval if there are at least two."""

    mean: float
    interval: tuple[float, float] | None
    count: int


def estimate(rates: Sequence[float]) -> Estimate:
    """Mean ± t·s/√n, with Student's t and the sample deviation, clipped to [0, 1]."""
    count, mean = len(rates), float(np.mean(rates))
    if count < 2:
        return Estimate(mean, None, count)
    reach = student_quantile(count - 1, 0.975) * float(np.std(rates, ddof=1)) / math.sqrt(count)
    return Estimate(mean, (max(mean - reach, 0.0), min(mean + reach, 1.0)), count)


@dataclass(frozen=True)
class Fold:
    """A difference between methods on one test set."""

    by_seed: Doubles
    by_resample: Doubles
    """Its mean over the seeds, in each resample of the people."""
    people: int
    training: Hashable
    """What was trained on. Sets that share it test the same networks, so a lucky seed is lucky on each."""


def over_seeds_and_people(folds: Sequence[Fold], among: int = 1) -> tuple[float, float]:
    """The mean difference over test sets of different people, and half the width of its 95% interval.

    Each set adds a variance over people, and each training one over seeds. See `margin` for `among`.
    """
    chances = [over_people(fold.by_resample, fold.people) for fold in folds]
    for training in dict.fromkeys(fold.training for fold in folds):
        chances.append(over_seeds(np.sum([f.by_seed for f in folds if f.training == training], axis=0)))
    return float(np.mean([fold.by_seed.mean() for fold in folds])), margin(chances, among) / len(folds)


def sign_flip(differences: Sequence[float]) -> float:
    """The two-sided p-value: the share of all ways to flip signs whose sum is as far from zero, or further.

    Exact for up to 40 differences that are not zero; beyond that, from 262,144 seeded draws.
    """
    values = np.array([difference for difference in differences if difference])
    observed = abs(values.sum()) - 1e-9 * np.abs(values).sum()  # equal sums may differ by rounding
    if observed <= 0:
        return 1.0
    if len(values) > _MOST_EXACT:
        random = np.random.default_rng(0)
        sums = sum(value * random.choice((-1, 1), _RESAMPLES) for value in values)
        return (int(np.sum(np.abs(sums) >= observed)) + 1) / (_RESAMPLES + 1)
    left, right = _signed_sums(values[::2]), _signed_sums(values[1::2])
    below = int(np.searchsorted(right, observed - left).sum())
    return 2 * (1 - below / (len(left) * len(right)))


def _signed_sums(values: Doubles) -> Doubles:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums - value, sums + value])
    return np.sort(sums)


def wilcoxon(differences: Sequence[float]) -> float:
    """The two-sided p-value of the signed-rank test. Zeros are dropped, and ties share their rank.

    It is the sign-flip test on ranks, so ties need no normal approximation.
    """
    values = np.round(differences, 12)
    values = values[values != 0]
    _, levels, ties = np.unique(np.abs(values), return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return sign_flip((np.sign(values) * ranks[levels]).tolist())


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding among them is controlled."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]
