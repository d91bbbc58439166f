"""Lay out DET curves on probit axes, in percent of the plot's side from its top left."""

from dataclasses import dataclass
from statistics import NormalDist

from openveinnet.evaluation import Rates

_TICKS = (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.999)
_USUAL_TOP = 0.5
_probit = NormalDist().inv_cdf


@dataclass(frozen=True)
class DetPlot:
    """Both axes run from `low` to `high`. Rates beyond, such as zero, are drawn on the border."""

    low: float
    high: float

    @classmethod
    def fitting(cls, protocols: list[Rates]) -> "DetPlot":
        """Axes that reach the least measurable FMR and the worst EER."""
        least = min(1 / max(rates.impostor for rates in protocols), 0.01)
        worst = max(rates.eer or 0 for rates in protocols)
        low = max((tick for tick in _TICKS if tick <= least), default=_TICKS[0])
        high = min((tick for tick in _TICKS if tick >= max(1.5 * worst, _USUAL_TOP)), default=_TICKS[-1])
        return cls(low, high)

    def x(self, rate: float) -> float:
        start, stop = _probit(self.low), _probit(self.high)
        return round(100 * (_probit(min(max(rate, self.low), self.high)) - start) / (stop - start), 2)

    def y(self, rate: float) -> float:
        return round(100 - self.x(rate), 2)

    def ticks(self) -> dict[str, float]:
        return {f"{100 * tick:g}": tick for tick in _TICKS if self.low <= tick <= self.high}

    def path(self, rates: Rates) -> str:
        """An SVG path. FMR falls between two genuine scores and FNMR rises at one, hence the steps."""
        (fmr, fnmr), *rest = rates.det
        steps = (f"V{self.y(fnmr)}H{self.x(fmr)}" for fmr, fnmr in rest)
        return f"M100 {self.y(fnmr)}H{self.x(fmr)}{''.join(steps)}"
