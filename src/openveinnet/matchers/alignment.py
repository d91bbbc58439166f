"""How a matcher laid one capture on another, in terms that suit any scoring."""

from dataclasses import asdict, dataclass

from openveinnet.compute.arrays import Floats


@dataclass(frozen=True)
class Segment:
    """The probe's point (x, y), for x from `start` to `stop`, lies on the reference's (x − slide, y − roll).

    x is a fraction of the crop's length, and y of its breadth.
    """

    start: float
    stop: float
    slide: float
    roll: float
    agreement: float
    """What this segment adds to the likeness."""


@dataclass(frozen=True)
class Alignment:
    segments: list[Segment]
    """From left to right."""
    agreement: Floats
    """What each cell (rows, columns) of the probe's crop adds. The sum is about the score."""

    def to_list(self) -> list[dict[str, float]]:
        return [asdict(segment) for segment in self.segments]
