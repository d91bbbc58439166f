"""Quantiles of three distributions. SciPy has them too, but would take the install to its limit of 900 MB."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from openveinnet.compute.arrays import Doubles

_POINTS = 20_001


def normal_quantile(shares: ArrayLike) -> Doubles:
    return np.asarray(np.vectorize(NormalDist().inv_cdf, otypes=[float])(shares))


def beta_quantile(a: float, b: float, share: float) -> float:
    return math.exp(-np.logaddexp(0, -_beta_log_odds(a, b, share)))


@lru_cache
def student_quantile(freedom: float, share: float) -> float:
    """For a share above one half. t²/freedom is the odds of a beta variable."""
    return math.sqrt(freedom * math.exp(_beta_log_odds(0.5, freedom / 2, 2 * share - 1)))


def _beta_log_odds(a: float, b: float, share: float) -> float:
    """Integrates the density of the log odds, which is smooth, on a grid that widens away from its mode."""
    variance = 1 / a + 1 / b
    unit = min(math.sqrt(variance), 1)
    steps = np.linspace(-1, 1, _POINTS) * math.asinh(30 * (math.sqrt(variance) + variance) / unit)
    log_odds = math.log(a / b) + unit * np.sinh(steps)
    log_density = -a * np.logaddexp(0, -log_odds) - b * np.logaddexp(0, log_odds)
    masses = np.exp(log_density - log_density.max()) * np.cosh(steps)
    return float(np.interp(share, (np.cumsum(masses) - masses / 2) / masses.sum(), log_odds))
