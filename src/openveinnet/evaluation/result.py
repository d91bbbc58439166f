"""What an evaluation found."""

from dataclasses import dataclass, field
from typing import Any

from openveinnet.capture import Geometry
from openveinnet.evaluation.extraction import Failure
from openveinnet.evaluation.protocols.identification import SearchRates
from openveinnet.evaluation.protocols.worst import ScoredPair
from openveinnet.evaluation.tsne import Scatter
from openveinnet.metrics import Rates
from openveinnet.metrics.curve import Histogram

RESULTS_VERSION = 1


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
    sessions: dict[str, Rates]
    """`same` and `cross`, if any finger was captured in two sessions."""
    identification: SearchRates | None
    dataset_digest: str = field(repr=False)
    """Equal for evaluations of the same captures, as `matcher_digest` is for those of the same matcher."""
    matcher_digest: str = field(repr=False)
    histogram: Histogram | None = field(repr=False)
    worst_pairs: dict[str, tuple[ScoredPair, ...]] = field(repr=False)
    """`genuine` and `impostor`."""
    tsne: tuple[Scatter, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        return {
            "version": RESULTS_VERSION,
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
            "sessions": {name: rates.to_dict() for name, rates in self.sessions.items()} or None,
            "identification": self.identification and self.identification.to_dict(),
            "worst_pairs": {
                kind: [{"paths": [str(p.first.path), str(p.second.path)], "score": p.score} for p in pairs]
                for kind, pairs in self.worst_pairs.items()
            },
        }
