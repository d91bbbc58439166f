"""What an evaluation found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from openveinnet.capture import Geometry
from openveinnet.datasets.protocol import EVAL, LISTED
from openveinnet.evaluation.extraction import Failure
from openveinnet.evaluation.protocols.identification import SearchRates
from openveinnet.evaluation.protocols.worst import ScoredPair
from openveinnet.evaluation.provenance import Provenance, short_digest
from openveinnet.evaluation.tsne import Scatter
from openveinnet.metrics import Rates
from openveinnet.metrics.attacks import AttackRates
from openveinnet.metrics.curve import Histogram
from openveinnet.metrics.operating_points import OperatingPoint

RESULTS_VERSION = 1


@dataclass(frozen=True)
class FusedMatcher:
    """One of the matchers that were fused, with its own figures on the evaluation group."""

    name: str
    weight: float
    rates: Rates


@dataclass(frozen=True)
class Fusion:
    """A fused score is `bias` plus each matcher's score times its weight."""

    matchers: tuple[FusedMatcher, ...]
    bias: float

    def to_dict(self) -> dict[str, Any]:
        matchers = [{"name": m.name, "weight": m.weight, EVAL: m.rates.to_dict()} for m in self.matchers]
        return {"matchers": matchers, "bias": self.bias}


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One matcher's figures on one dataset. Stored evaluations may lack any field that has a default."""

    dataset: str
    layout: str
    matcher: str
    geometry: Geometry | None
    """None for scores that came from files."""
    threshold: float | None
    people: int
    fingers: int
    captures: int
    training_people: int = 0
    """How many of the `people` the matcher was trained on. Any at all make the figures too good."""
    fingers_as_people: bool = False
    """The people are not known, so each finger counts as one."""
    failures: tuple[Failure, ...] = ()
    protocols: dict[str, Rates] = field(default_factory=dict)
    """`full` and `half` of all pairs; `listed`, and its groups `dev` and `eval`, of a protocol."""
    sessions: dict[str, Rates] = field(default_factory=dict)
    """`same` and `cross`, if any finger was captured in two sessions."""
    identification: SearchRates | None = None
    dataset_digest: str = field(repr=False)
    """Equal for evaluations of the same captures, as `matcher_digest` is for those of the same matcher."""
    matcher_digest: str = field(repr=False)
    histogram: Histogram | None = field(default=None, repr=False)
    worst_pairs: dict[str, tuple[ScoredPair, ...]] = field(default_factory=dict, repr=False)
    """`genuine` and `impostor`."""
    tsne: tuple[Scatter, ...] = field(default=(), repr=False)
    dev_eval: dict[str, OperatingPoint | None] = field(default_factory=dict)
    """What thresholds that are fixed on `dev` give there and on `eval`."""
    by: dict[str, dict[str, Rates]] = field(default_factory=dict)
    """Of the `headline` protocol at `fixed_threshold`, by column and value."""
    attacks: AttackRates | None = None
    fusion: Fusion | None = None
    fused_fingers: int = 1
    """How many fingers each side of a `listed` pair has."""
    content_digest: str | None = field(default=None, repr=False)
    """Of every file, where `dataset_digest` is of a few."""
    protocol_digest: str | None = field(default=None, repr=False)
    """Of the `listed` pairs."""
    people_digest: str | None = field(default=None, repr=False)
    """Of the names of the people in the `headline` protocol."""
    provenance: Provenance | None = field(default=None, repr=False)

    @property
    def headline(self) -> str:
        """The protocol that the evaluation is about."""
        return next((name for name in (EVAL, LISTED) if name in self.protocols), "full")

    @property
    def fixed_threshold(self) -> float | None:
        """The matcher's, or else that of the development group's EER."""
        balanced = self.dev_eval.get("eer")
        return balanced.threshold if balanced and self.threshold is None else self.threshold

    def scores_digest(self) -> str:
        """Equal for evaluations that rest on the same scores, whatever their thresholds."""
        curves = [rates.curve for rates in self.protocols.values()]
        return short_digest(self.matcher_digest, self.content_digest, self.protocol_digest, curves)

    def further_figures(self) -> dict[str, Any]:
        """The parts of `results.json` that only some evaluations have."""
        figures = {
            "dev_eval": {name: point and point.to_dict() for name, point in self.dev_eval.items()},
            "by": {
                name: {v: rates.to_dict() for v, rates in values.items()} for name, values in self.by.items()
            },
            "attacks": self.attacks and asdict(self.attacks),
            "fusion": self.fusion and self.fusion.to_dict(),
            "fused_fingers": self.fused_fingers > 1 and self.fused_fingers,
        }
        return {name: content for name, content in figures.items() if content}

    def to_dict(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        origin = self.provenance
        return {
            "version": RESULTS_VERSION,
            "dataset": self.dataset,
            "layout": self.layout,
            "matcher": self.matcher,
            "geometry": self.geometry and self.geometry.to_dict(),
            "threshold": self.threshold,
            "people": self.people,
            "fingers_as_people": self.fingers_as_people,
            "fingers": self.fingers,
            "captures": self.captures,
            "training_people": self.training_people,
            "failed_to_acquire": len(self.failures),
            "failures": [{"path": str(failure.path), "reason": failure.reason} for failure in self.failures],
            "protocols": {name: rates.to_dict() for name, rates in self.protocols.items()},
            **self.further_figures(),
            "sessions": {name: rates.to_dict() for name, rates in self.sessions.items()} or None,
            "identification": self.identification and self.identification.to_dict(),
            "worst_pairs": {
                kind: [{"paths": [str(p.first.path), str(p.second.path)], "score": p.score} for p in pairs]
                for kind, pairs in self.worst_pairs.items()
            },
            "provenance": origin
            and {
                "openveinnet": origin.version,
                "identity": origin.identity and asdict(origin.identity),
                "dataset_digest": self.content_digest,
            },
        }
