"""What the operator decides about attempts, whichever front end takes them."""

from dataclasses import dataclass

from openveinnet.matchers.thresholds import check_rate
from openveinnet.support.errors import InputError

CLAIM_FMR = 1e-6
"""For a claim that names no rate, in a gallery that is not calibrated."""
SEARCH_FPIR = 1e-4
"""For a search that names no rate. It then asks of each person at least what `CLAIM_FMR` would."""


@dataclass(frozen=True)
class AttemptPolicy:
    """The error rates and the limits on failures. The help of `serve` explains each."""

    fmr: float | None = None
    fpir: float | None = None
    shortlist: int | None = None
    name_failures: int = 5
    reader_failures: int = 20
    lockout_seconds: int = 300

    def __post_init__(self) -> None:
        check_rate(self.fmr, "FMR")
        check_rate(self.fpir, "FPIR")
        if self.shortlist is not None and self.shortlist < 1:
            raise InputError(f"the shortlist needs at least one place, not {self.shortlist}")

    def check_used(self, *, claims: bool) -> None:
        """For a door that only verifies `claims`, or only searches: refuses what it would ignore."""
        if claims and (self.fpir or self.shortlist):
            raise InputError("an FPIR or a shortlist is for a search; the rate of a claim is its FMR (--fmr)")
        if not claims and self.fmr:
            raise InputError("an FMR is for a claim to a name; the rate of a search is its FPIR (--fpir)")
