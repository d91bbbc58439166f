"""What the operator decides, and no request can change."""

from dataclasses import dataclass

from openveinnet.capture import Kind, Pose
from openveinnet.gallery.thresholds import check_rate


@dataclass(frozen=True)
class Policy:
    """The options of `serve`, whose help explains them."""

    fmr: float | None = None
    fpir: float | None = None
    shortlist: int | None = None
    max_upload_bytes: int = 16 << 20
    name_failures: int = 5
    reader_failures: int = 20
    lockout_seconds: int = 300
    log_days: int = 90
    keep_images: bool = False
    kind: Kind | None = None
    pose: Pose | None = None

    def __post_init__(self) -> None:
        check_rate(self.fmr, "FMR")
        check_rate(self.fpir, "FPIR")
