"""Both error rates against the threshold, in few enough points to store and draw."""

from dataclasses import dataclass

import numpy as np

from openveinnet.compute.arrays import Doubles, Ints

_STEP = 0.01  # counts are told apart by ratio, as rare errors matter as much as common ones


def spaced_ranks(count: int) -> Ints:
    """Ranks below `count`: each of the first hundred, then one for every further 1%, and the last."""
    ranks = np.expm1(np.arange(0, np.log1p(count) + _STEP, _STEP)).astype(np.int64)
    return np.unique(ranks.clip(max=count - 1)) if count else ranks[:0]


@dataclass(frozen=True)
class Curve:
    """FMR and FNMR at rising thresholds. A rate read from it is off by at most 2% of itself."""

    thresholds: tuple[float, ...]
    fmr: tuple[float, ...]
    fnmr: tuple[float, ...]

    @classmethod
    def thinned(cls, thresholds: Doubles, false: Ints, rejected: Ints, totals: tuple[int, int]) -> "Curve":
        """From counts of false matches and rejections, out of `totals` impostor and genuine pairs."""
        steps = np.log1p([false, rejected]) // _STEP
        last = np.append(np.diff(steps).any(axis=0), True)
        columns = thresholds, false / totals[0], rejected / totals[1]
        return cls(*(tuple(column[last].tolist()) for column in columns))

    def errors_at(self, threshold: float) -> tuple[float, float]:
        """FMR and FNMR."""
        index = int(np.searchsorted(self.thresholds, threshold))
        return (self.fmr[index], self.fnmr[index]) if index < len(self.thresholds) else (0.0, 1.0)

    def threshold_for(self, fmr: float) -> float | None:
        """The lowest threshold that keeps to `fmr`, if any does."""
        return next((t for t, rate in zip(self.thresholds, self.fmr, strict=True) if rate <= fmr), None)

    def eer_threshold(self) -> float:
        """Midway between the two scores at which FMR and FNMR differ least.

        Any threshold between them gives the same errors here, but on other data the middle is the safest.
        """
        best = int(np.abs(np.subtract(self.fmr, self.fnmr)).argmin())
        return self.thresholds[max(best - 1, 0)] / 2 + self.thresholds[best] / 2


@dataclass(frozen=True)
class Histogram:
    """How many scores lie between each two `edges`."""

    edges: tuple[float, ...]
    genuine: tuple[int, ...]
    impostor: tuple[int, ...]
