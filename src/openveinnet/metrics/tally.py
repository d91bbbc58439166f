"""Error rates from scores. Higher is more alike, and a pair is accepted at score ≥ threshold.

NaN stands for a pair that could not be compared: a genuine one is rejected at every threshold, and an
impostor one is left out of every rate.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from openveinnet.compute.arrays import Doubles, Ints
from openveinnet.metrics.curve import Curve, Histogram, spaced_ranks
from openveinnet.metrics.figures import Rates

FARS = (0.001, 0.01, 0.1)
_HISTOGRAM_BINS = 80

Scores = NDArray[np.floating[Any]]


def rates(genuine: ArrayLike, impostor: ArrayLike, threshold: float | None = None) -> Rates:
    """The exact figures of two arrays of scores.

    EER is (FAR + FRR) / 2 at the threshold where |FAR − FRR| is least, the lower one if two are. AUC counts
    a tie as half. TAR is taken at the step at or below each FAR, and needs at least 1 / FAR impostor scores.
    """
    tally = Tally(genuine, threshold)
    tally.add(impostor)  # the first batch is never thinned, whatever its size
    return tally.rates()


class Tally:
    """Takes all genuine scores at once and impostor scores piece by piece, in little memory.

    Impostor scores are counted against each distinct genuine score, which settles every figure exactly
    but one: the EER's threshold may lie between two genuine scores. To find it, the first `keep` impostor
    scores are kept, and then evenly spaced ranks of each sorted batch: `ranks` of them, so that the FAR
    there is off by at most 1 / `ranks`.
    """

    def __init__(
        self,
        genuine: ArrayLike,
        threshold: float | None = None,
        *,
        batch: int = 2**24,
        keep: int = 2**25,
        ranks: int = 2**18,
    ) -> None:
        scores = _flat(genuine)
        self._genuine = scores.size
        self._levels, self._weights = np.unique(scores[~np.isnan(scores)], return_counts=True)
        self._threshold = threshold
        self._batch, self._keep, self._ranks = batch, keep, ranks
        self._pending: list[Scores] = []
        self._pending_size = 0
        self._impostor = self._scored = self._false_matches = 0
        self._below = np.zeros(self._levels.size, np.int64)
        self._not_above = np.zeros(self._levels.size, np.int64)
        self._kept: list[tuple[Scores, int]] = []

    def add(self, impostor: ArrayLike) -> None:
        """Count more impostor scores. The caller must not change the array afterwards."""
        scores = _flat(impostor)
        self._pending.append(scores)
        self._pending_size += scores.size
        if self._pending_size >= self._batch:
            self._flush()

    def add_failures(self, impostor_pairs: int) -> None:
        """Count impostor pairs that have no score."""
        self._impostor += impostor_pairs

    def rates(self, genuine: ArrayLike | None = None, fars: Sequence[float] = FARS) -> Rates:
        """The figures of all scores so far, or of some of the `genuine` ones against all impostor scores."""
        self._flush()
        weights, total, scored = self._weights, self._genuine, self._scored
        if genuine is not None:
            scores = _flat(genuine)
            levels = np.searchsorted(self._levels, scores[~np.isnan(scores)])
            weights, total = np.bincount(levels, minlength=self._levels.size), scores.size
        # Accepted pairs at each distinct genuine score, and at a last threshold above every score.
        true = np.append(np.cumsum(weights[::-1])[::-1], 0)
        false = np.append(scored - self._below, 0)
        measurable = total > 0 and scored > 0
        fmr = fnmr = None
        if self._threshold is not None:
            matches = int(weights[self._levels >= np.float64(self._threshold)].sum())
            fmr = self._false_matches / scored if scored else None
            fnmr = (total - matches) / total if total else None
        wins = float(weights @ ((self._below + self._not_above) / 2))
        return Rates(
            genuine=total,
            impostor=self._impostor,
            failed_genuine=total - int(true[0]),
            failed_impostor=self._impostor - scored,
            eer=self._eer(false, total - true) if measurable else None,
            auc=wins / (total * scored) if measurable else None,
            tar_at_far={far: self._tar(far, false, true, total) for far in fars},
            fmr=fmr,
            fnmr=fnmr,
            curve=self._curve(weights, total - true) if measurable else None,
        )

    def histogram(self) -> Histogram | None:
        """Of all scores so far, if they span a finite range."""
        self._flush()
        batches = [self._levels, *(scores for scores, _ in self._kept)]
        ends = [float(scores[end]) for scores in batches if scores.size for end in (0, -1)]
        if not ends or not 0 < max(ends) - min(ends) < np.inf:
            return None
        edges = np.linspace(min(ends), max(ends), _HISTOGRAM_BINS + 1)
        genuine, _ = np.histogram(self._levels.astype(np.float64), edges, weights=self._weights)
        impostor = -np.diff(self._accepted(edges[:-1].astype(self._levels.dtype)), append=0)
        return Histogram(*(tuple(column.tolist()) for column in (edges, genuine, impostor)))

    def _flush(self) -> None:
        if not self._pending:
            return
        scores = np.concatenate(self._pending)
        self._pending, self._pending_size = [], 0
        self._impostor += scores.size
        scores.sort()
        scores = scores[: np.searchsorted(scores, scores.dtype.type("nan"))]  # NaN sorts last
        self._below += np.searchsorted(scores, self._levels, "left")
        self._not_above += np.searchsorted(scores, self._levels, "right")
        if self._threshold is not None:
            self._false_matches += int(np.count_nonzero(scores >= np.float64(self._threshold)))
        step = 1 if self._scored < self._keep else max(1, scores.size // self._ranks)
        self._kept.append((scores if step == 1 else scores[step // 2 :: step].copy(), step))
        self._scored += scores.size

    def _eer(self, false: Ints, rejected: Ints) -> float:
        genuine = rejected[-1]
        # Cross-multiplied counts compare FAR with FRR without rounding.
        crossed = int(np.argmax(false * genuine <= rejected * self._scored))
        between = false[crossed] + self._accepted_below(crossed)
        previous = slice(max(crossed - 1, 0), crossed)
        accepts = np.concatenate([false[previous], between, [false[crossed]]])
        rejects = np.concatenate([rejected[previous], np.full(between.size + 1, rejected[crossed])])
        best = np.argmin(np.abs(accepts * genuine - rejects * self._scored))
        return float(accepts[best] / self._scored + rejects[best] / genuine) / 2

    def _accepted_below(self, level: int) -> Ints:
        """At each impostor score between two genuine levels, how many more pass than at the upper one."""
        values, weights = [], []
        for scores, step in self._kept:
            start = np.searchsorted(scores, self._levels[level - 1], "right") if level else 0
            stop = np.searchsorted(scores, self._levels[level]) if level < self._levels.size else scores.size
            values.append(scores[start:stop])
            weights.append(np.full(stop - start, step, np.int32))
        merged = np.concatenate(values)
        order = np.argsort(merged, kind="stable")
        merged = merged[order]
        accepted = np.cumsum(np.concatenate(weights)[order][::-1], dtype=np.int64)[::-1]
        distinct = np.ones(merged.size, bool)
        distinct[1:] = merged[1:] != merged[:-1]
        upper = self._below[level] if level < self._levels.size else self._scored
        capacity = int(upper - (self._not_above[level - 1] if level else 0))
        return np.minimum(accepted[distinct], capacity)

    def _tar(self, far: float, false: Ints, true: Ints, genuine: int) -> float | None:
        allowed = math.floor(Fraction(str(far)) * self._scored)
        if not allowed or not genuine:
            return None
        return int(true[np.argmax(false <= allowed)]) / genuine

    def _accepted(self, thresholds: Scores) -> Ints:
        """How many impostor scores pass at each threshold."""
        counts = np.zeros(thresholds.size, np.int64)
        for scores, step in self._kept:
            counts += step * (scores.size - np.searchsorted(scores, thresholds))
        return np.minimum(counts, self._scored)

    def _curve(self, weights: Ints, rejected: Ints) -> Curve:
        lowest = np.searchsorted(np.cumsum(weights), spaced_ranks(int(weights.sum())), "right")
        highest = [scores[-1 - spaced_ranks(scores.size)] for scores, _ in self._kept]
        points = np.unique(np.concatenate([self._levels[lowest], *highest]))
        thresholds: Doubles = points.astype(np.float64)
        rejections = rejected[np.searchsorted(self._levels, points)]
        return Curve.thinned(thresholds, self._accepted(points), rejections, (self._scored, rejected[-1]))


def _flat(scores: ArrayLike) -> Scores:
    array = np.ravel(scores)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
