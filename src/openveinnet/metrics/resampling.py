"""Intervals from resampling people. Pairs that share a person are not independent, but people are.

A resample draws as many people as there are, with replacement. A pair within one person then counts as often
as that person was drawn, and a pair of two people as the product. Scores are counted once, by their two
people and a bin, so that a resample is a matrix product instead of a pass over all pairs.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from openveinnet.compute.arrays import Bools, Doubles, Floats, Ints
from openveinnet.metrics.figures import Interval, Intervals, Rates
from openveinnet.metrics.quantiles import beta_quantile, normal_quantile, student_quantile
from openveinnet.metrics.tally import Scores

MIN_PEOPLE = 8
MAX_GROUPS = 128  # more people are drawn in groups, which is as valid and bounds the memory
RESAMPLES = 500

_TAIL = 0.025
_LEVELS = 255
_RESAMPLES_AT_ONCE = 100
_COMPILED_FROM = 2**22  # scores; fewer are counted sooner than the loop is compiled


class Resampler:
    """Counts impostor scores by people, and then adds intervals to `Rates`. People are numbered from 0."""

    def __init__(self, people: int, genuine: Scores, threshold: float | None = None) -> None:
        self._groups = min(people, MAX_GROUPS)
        self._group_of = np.arange(people) * self._groups // people
        self._threshold = threshold
        self._levels = _levels(genuine, threshold)
        self._counts = np.zeros((self._groups, self._groups, self._levels.size + 1), np.int64)
        self._seen = 0

    def add_pairs(self, first: Ints, second: Ints, scores: Scores) -> None:
        """Count impostor scores, given the two people of each. NaN is left out."""
        scored = ~np.isnan(scores)
        one, other = (self._group_of[people[scored]] for people in (first, second))
        np.add.at(self._counts, (one, other, self._bins(scores[scored])), 1)

    def add_block(self, rows: Ints, columns: Ints, scores: Floats) -> None:
        """The same for a matrix of scores, given the person of each row and of each column."""
        self._seen += scores.size
        if self._seen < _COMPILED_FROM:
            first, second = np.broadcast_arrays(rows[:, None], columns)
            self.add_pairs(first, second, scores)
            return
        from openveinnet.metrics.binning import count_block

        count_block(self._counts, self._levels, self._group_of[rows], self._group_of[columns], scores)

    def with_intervals(self, rates: Rates, genuine: Scores, owners: Ints) -> Rates:
        """`rates` are those of `genuine`, the scores of the people `owners`. Add no scores afterwards."""
        if self._groups < MIN_PEOPLE or rates.eer is None:
            return rates
        counts = np.zeros(self._counts.shape[1:])
        np.add.at(counts, (self._group_of[owners], np.where(np.isnan(genuine), 0, self._bins(genuine))), 1)
        fmr, fnmr = 1 - _shares_below(self._resampled_impostors), _shares_below(self._draws @ counts)
        eers = _crossing(fmr - fnmr, fnmr)
        aucs = -(np.diff(fmr) * (1 - (fnmr[:, 1:] + fnmr[:, :-1]) / 2)).sum(axis=1)
        # The lowest bin's genuine pairs have no score, so they lose to its impostor pairs instead of tying.
        aucs -= (1 - fmr[:, 1]) * fnmr[:, 1] / 2
        at = 0 if self._threshold is None else 1 + int(np.searchsorted(self._levels, self._threshold))
        unscored = self._resampled_share(np.isnan(genuine), owners)
        with np.errstate(invalid="ignore", divide="ignore"):
            fnmr_scored = np.where(unscored < 1, (fnmr[:, at] - unscored) / (1 - unscored), np.nan)
        scored = rates.genuine - rates.failed_genuine
        intervals = Intervals(
            eer=self._interval(eers, rates.eer, rates.genuine),
            auc=self._interval(aucs, rates.auc, rates.genuine),
            tar_at_far={
                far: self._interval(1 - _crossing(fmr - far, fnmr), tar, rates.genuine)
                for far, tar in rates.tar_at_far.items()
            },
            fmr=self._interval(fmr[:, at], rates.fmr, rates.impostor - rates.failed_impostor),
            fnmr=self._interval(fnmr[:, at], rates.fnmr, rates.genuine),
            groups=self._groups,
            resampled_eers=tuple(None if np.isnan(eer) else round(eer, 9) for eer in eers.tolist()),
            fnmr_scored=self._interval(fnmr_scored, rates.fnmr_scored, scored),
            hter=self._interval((fmr[:, at] + fnmr_scored) / 2, rates.hter, scored),
        )
        return replace(rates, intervals=intervals)

    def share_interval(self, hits: Bools, owners: Ints) -> Interval | None:
        """For the share of some trials that are `hits`, given the one person whom each is about."""
        if self._groups < MIN_PEOPLE:
            return None
        return self._interval(self._resampled_share(hits, owners), float(hits.mean()), hits.size)

    def _resampled_share(self, hits: Bools, owners: Ints) -> Doubles:
        some, every = (np.bincount(self._group_of[owners], w, self._groups) for w in (hits, None))
        with np.errstate(invalid="ignore"):
            return np.asarray((self._draws @ some) / (self._draws @ every))

    def _interval(self, resampled: Doubles, rate: float | None, pairs: int) -> Interval | None:
        """Korn and Graubard's: the exact binomial interval of as many independent pairs as would vary alike.

        Unlike percentiles, it allows that a sample with few errors also seems to vary little.
        """
        if rate is None:
            return None
        spread = margin([over_people(resampled, self._groups)]) / float(normal_quantile(1 - _TAIL))
        size = rate * (1 - rate) / spread**2 if 0 < rate < 1 and spread > 1e-9 else pairs
        low = beta_quantile(rate * size, (1 - rate) * size + 1, _TAIL) if rate > 0 else 0.0
        high = beta_quantile(rate * size + 1, (1 - rate) * size, 1 - _TAIL) if rate < 1 else 1.0
        # Widen the interval to the rate that this many pairs could miss: resamples cannot show new errors.
        unseen = 1 - _TAIL ** (1 / pairs)
        return min(low, 1 - unseen), max(high, unseen)

    def _bins(self, scores: Scores) -> Ints:
        return np.searchsorted(self._levels, scores, "right")

    @cached_property
    def _draws(self) -> Doubles:
        """How often each resample draws each group. NumPy promises never to change this generator."""
        drawn = np.random.RandomState(0).randint(self._groups, size=(RESAMPLES, self._groups, 1), dtype="i4")
        return np.asarray((drawn == np.arange(self._groups)).sum(axis=1), np.float64)

    @cached_property
    def _resampled_impostors(self) -> Doubles:
        """Each resample's count in each bin."""
        groups, own = self._groups, np.arange(self._groups)
        between = self._counts.astype(np.float32)
        between[own, own] = 0
        counts = self._draws @ self._counts[own, own]
        for start in range(0, RESAMPLES, _RESAMPLES_AT_ONCE):
            draws = self._draws[start : start + _RESAMPLES_AT_ONCE].astype(np.float32)
            halfway = (draws @ between.reshape(groups, -1)).reshape(len(draws), groups, -1)
            counts[start : start + len(draws)] += (draws[:, None] @ halfway)[:, 0]
        return np.asarray(counts, np.float64)


class Chance(NamedTuple):
    """What one source of chance adds to a figure's variance, and the degrees of freedom of that estimate."""

    variance: float
    freedom: float


def over_people(resampled: Doubles, groups: int) -> Chance:
    """A few people make most of the errors, so the variance has only half the usual degrees of freedom."""
    return Chance(groups / (groups - 1) * float(np.nanvar(resampled)), (groups - 1) / 2)


def over_seeds(figures: Doubles) -> Chance:
    """For the mean of the seeds' figures. A single seed adds nothing."""
    seeds = len(figures)
    return Chance(float(np.var(figures, ddof=1)) / seeds, seeds - 1) if seeds > 1 else Chance(0, 1)


def margin(chances: Sequence[Chance], among: int = 1) -> float:
    """Half the width of a 95% interval by Student's t, with Satterthwaite's degrees of freedom.

    It widens so that as many intervals as `among` hold all together (Bonferroni's correction).
    """
    total = sum(each.variance for each in chances)
    if not total > 0:
        return total
    freedom = 1 / sum((each.variance / total) ** 2 / each.freedom for each in chances)
    return student_quantile(freedom, 1 - _TAIL / among) * math.sqrt(total)


def _levels(genuine: Scores, threshold: float | None) -> Doubles:
    """The edges of the bins: genuine scores, spaced in proportion to the sampling error of their FNMR."""
    scores = np.sort(genuine[~np.isnan(genuine)]).astype(np.float64)
    shares = np.sin(np.linspace(0, np.pi / 2, _LEVELS - 1)) ** 2
    chosen = scores[np.rint(shares * (scores.size - 1)).astype(int)] if scores.size else np.zeros(1)
    return np.unique(chosen if threshold is None else np.append(chosen, threshold))


def _shares_below(counts: Doubles) -> Doubles:
    """For each resample, the share below each edge, from 0 to 1. NaN if it drew no pair at all."""
    below = np.cumsum(np.pad(counts, ((0, 0), (1, 0))), axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(below / below[:, -1:])


def _crossing(gaps: Doubles, values: Doubles) -> Doubles:
    """For each resample, `values` where the falling `gaps` reach zero."""
    rows, after = np.arange(len(gaps)), np.argmax(gaps <= 0, axis=1)
    share = gaps[rows, after] / (gaps[rows, after] - gaps[rows, after - 1])
    # Pairs without a score are rejected from the very start, not gradually across the first bin.
    before = values[rows, np.maximum(after - 1, 1)]
    return np.asarray(values[rows, after] + share * (before - values[rows, after]))
