"""From the error rate that is allowed to the score that keeps it."""

from dataclasses import dataclass

import numpy as np

from openveinnet.support.errors import InputError

DEFAULT_FMR = 1e-4

Table = tuple[tuple[float, float], ...]
"""(FMR, threshold) by rising FMR."""


@dataclass(frozen=True)
class Thresholds:
    """A model's own, or those that a gallery measured on its sensor."""

    table: Table
    measured_fmr: float
    """Thresholds for smaller rates are extrapolated."""
    fmr: float = DEFAULT_FMR
    """For a verification that names no rate."""

    def nearest(self, rate: float) -> float:
        """The threshold for one comparison, interpolated in log FMR, or the table's nearest end."""
        rates, scores = zip(*self.table, strict=True)
        return float(np.interp(np.log(rate), np.log(rates), scores))

    def for_pair(self, fmr: float) -> tuple[float, bool]:
        """The threshold for a rate within the table, and whether it is extrapolated."""
        least, most = self.table[0][0], self.table[-1][0]
        if not least <= fmr <= most:
            raise InputError(f"this model has thresholds for an FMR of {least:g} to {most:g}, not {fmr:g}")
        return self.nearest(fmr), fmr < self.measured_fmr

    def for_attempt(self, rate: float, references: int, what: str) -> tuple[float, bool]:
        """The threshold that admits strangers at `rate` at most, and whether it is extrapolated.

        Each comparison gets an equal share of the rate, which holds however their scores are correlated.
        A share below the table is refused, as the strictest threshold known would not keep the promise.
        """
        check_rate(rate, what)
        share = rate / references
        generous = share * (1 + 1e-9)  # rounding must not push a share off the table's end
        if generous < (least := self.table[0][0]):
            raise InputError(
                f"an {what} of {rate:g} cannot be promised over {references:,} references: thresholds end at "
                f"{least:g} a comparison, so the least is {least * references:g}"
            )
        return self.nearest(share), generous < self.measured_fmr


def check_rate(rate: float | None, what: str) -> None:
    if rate is not None and not 0 < rate < 1:
        raise InputError(f"the {what} must be a fraction between 0 and 1, not {rate:g}")
