"""What an evaluation found."""

from dataclasses import dataclass
from typing import Any

from openveinnet.capture import Geometry
from openveinnet.evaluation.extraction import Failure
from openveinnet.evaluation.metrics import Rates


@dataclass(frozen=True)
class Evaluation:
    """One matcher's figures on one dataset. `protocols` has the keys `full` and `half`."""

    dataset: str
    layout: str
    matcher: str
    geometry: Geometry
    threshold: float | None
    people: int
    fingers: int
    captures: int
    training_people: int
    """How many of the `people` the matcher was trained on. Any at all make the figures too good."""
    failures: tuple[Failure, ...]
    protocols: dict[str, Rates]

    def to_dict(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        return {
            "dataset": self.dataset,
            "layout": self.layout,
            "matcher": self.matcher,
            "geometry": {"kind": self.geometry.kind, "pose": self.geometry.pose},
            "threshold": self.threshold,
            "people": self.people,
            "fingers": self.fingers,
            "captures": self.captures,
            "training_people": self.training_people,
            "failed_to_acquire": len(self.failures),
            "failures": [{"path": str(failure.path), "reason": failure.reason} for failure in self.failures],
            "protocols": {name: rates.to_dict() for name, rates in self.protocols.items()},
        }
