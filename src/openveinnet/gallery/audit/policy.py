"""What the operator decides about attempts, whichever front end takes them."""

from dataclasses import dataclass

from openveinnet.matchers.thresholds import check_rate


@dataclass(frozen=True)
class AttemptPolicy:
    """The error rates, the limits on failures and the log's span. The help of `serve` explains each."""

    fmr: float | None = None
    fpir: float | None = None
    shortlist: int | None = None
    name_failures: int = 5
    reader_failures: int = 20
    lockout_seconds: int = 300
    log_days: int = 90

    def __post_init__(self) -> None:
        check_rate(self.fmr, "FMR")
        check_rate(self.fpir, "FPIR")
