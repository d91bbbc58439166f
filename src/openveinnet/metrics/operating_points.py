"""Fix a threshold on development scores, and measure it on evaluation scores.

The thresholds are chosen as bob.measure chooses them, from the pairs that have a score, so that published
figures can be compared.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from openveinnet.compute.arrays import Doubles
from openveinnet.metrics.attacks import acceptance
from openveinnet.metrics.figures import Interval
from openveinnet.metrics.score_list import ScoreList

FMRS = (0.01, 0.001)


@dataclass(frozen=True)
class Errors:
    """`fmr`, `fnmr`, `fnmr_scored` and `hter` as in `Rates`, and `iapar` if there are attacks."""

    rates: dict[str, float | None]
    intervals: dict[str, Interval | None]

    @classmethod
    def of(cls, scores: ScoreList, threshold: float) -> "Errors":
        found, names = scores.rates(threshold), ("fmr", "fnmr", "fnmr_scored", "hter")
        rates = {name: getattr(found, name) for name in names}
        intervals = {name: getattr(found.intervals, name, None) for name in names}
        if (attacks := scores.attacks()).scores.size:
            accepted = acceptance(attacks, threshold)
            rates["iapar"], intervals["iapar"] = accepted.iapar, accepted.interval
        return cls(rates, intervals)

    def to_dict(self) -> dict[str, Any]:
        return {**self.rates, "intervals": self.intervals}


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    dev: Errors
    eval: Errors

    def to_dict(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "dev": self.dev.to_dict(), "eval": self.eval.to_dict()}


def operating_points(
    development: ScoreList, evaluation: ScoreList, fmr: float | None = None
) -> dict[str, OperatingPoint | None]:
    """Under `eer`, and under each of `FMRS` and `fmr`. None where the development scores are too few."""
    genuine, impostor = (np.sort(scores[~np.isnan(scores)]) for scores in development.split())
    targets = sorted({*FMRS, fmr or FMRS[0]}, reverse=True)
    thresholds = {"eer": eer_threshold(genuine, impostor)}
    thresholds |= {str(target): fmr_threshold(impostor, target) for target in targets}
    return {
        name: None
        if threshold is None
        else OperatingPoint(threshold, Errors.of(development, threshold), Errors.of(evaluation, threshold))
        for name, threshold in thresholds.items()
    }


def eer_threshold(genuine: Doubles, impostor: Doubles) -> float | None:
    """Midway between the two sorted scores at which FMR and FNMR differ least; the higher place on a tie."""
    if not genuine.size or not impostor.size:
        return None
    levels = np.union1d(genuine, impostor)
    false, rejected = impostor.size - np.searchsorted(impostor, levels), np.searchsorted(genuine, levels)
    gaps = np.abs(false * genuine.size - rejected * impostor.size)
    best = np.flatnonzero(gaps == gaps.min())[-1]
    return float(levels[max(best - 1, 0)] / 2 + levels[best] / 2)


def fmr_threshold(impostor: Doubles, fmr: float) -> float | None:
    """The lowest of the sorted scores that keeps to `fmr`, or just above them all. Needs 1 / `fmr` scores."""
    if not (allowed := math.floor(Fraction(str(fmr)) * impostor.size)):
        return None
    place = np.searchsorted(impostor, impostor[-allowed - 1], "right")
    return float(impostor[place] if place < impostor.size else np.nextafter(impostor[-1], np.inf))
