"""The figures of one protocol, and their intervals."""

from dataclasses import dataclass, field
from typing import Any

from openveinnet.metrics.curve import Curve

Interval = tuple[float, float]


@dataclass(frozen=True)
class Intervals:
    """95% intervals from resampling people. One is None where its figure is."""

    eer: Interval | None
    auc: Interval | None
    tar_at_far: dict[float, Interval | None]
    fmr: Interval | None
    fnmr: Interval | None
    groups: int
    """How many people, or groups of people, were drawn from."""
    resampled_eers: tuple[float | None, ...] = field(repr=False)
    """The draws depend on `groups` alone, so two matchers' EERs on one dataset pair up."""
    fnmr_scored: Interval | None = None
    hter: Interval | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "eer": self.eer,
            "auc": self.auc,
            "tar_at_far": {str(far): interval for far, interval in self.tar_at_far.items()},
            "at_threshold": {"fmr": self.fmr, "fnmr": self.fnmr, "fnmr_scored": self.fnmr_scored},
        }


@dataclass(frozen=True)
class Rates:
    """The figures of one protocol, as fractions. One that cannot be measured is None."""

    genuine: int
    impostor: int
    failed_genuine: int
    """How many of the `genuine` pairs had no score."""
    failed_impostor: int
    """How many of the `impostor` pairs had no score."""
    eer: float | None
    auc: float | None
    tar_at_far: dict[float, float | None]
    fmr: float | None
    """At the matcher's threshold, as is `fnmr`."""
    fnmr: float | None
    """Counts a genuine pair with no score as rejected, so it is what ISO/IEC 19795-1 calls FRR."""
    curve: Curve | None = field(repr=False)
    intervals: Intervals | None = field(default=None, repr=False)
    """None where the people are unknown or too few."""

    @property
    def fnmr_scored(self) -> float | None:
        """Of the genuine pairs that have a score: the FNMR of ISO/IEC 19795-1."""
        if self.fnmr is None or self.failed_genuine == self.genuine:
            return None
        return (round(self.fnmr * self.genuine) - self.failed_genuine) / (self.genuine - self.failed_genuine)

    @property
    def hter(self) -> float | None:
        """The mean of `fmr` and `fnmr_scored`."""
        return None if self.fmr is None or self.fnmr_scored is None else (self.fmr + self.fnmr_scored) / 2

    def to_dict(self) -> dict[str, Any]:
        """One protocol's object in `results.json`."""
        measured = self.fmr is not None or self.fnmr is not None
        errors = {"fmr": self.fmr, "fnmr": self.fnmr, "fnmr_scored": self.fnmr_scored}
        return {
            "genuine": self.genuine,
            "impostor": self.impostor,
            "failed_genuine": self.failed_genuine,
            "failed_impostor": self.failed_impostor,
            "eer": self.eer,
            "auc": self.auc,
            "tar_at_far": {str(far): tar for far, tar in self.tar_at_far.items()},
            "at_threshold": errors if measured else None,
            "intervals": self.intervals and self.intervals.to_dict(),
        }
