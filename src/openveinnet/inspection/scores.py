"""A dataset's own genuine and impostor scores. They judge its labels, so any matcher and sensor will do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from openveinnet.compute.arrays import Bytes, Doubles, Floats, Ints
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation.extraction import Extraction
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs, score_genuine
from openveinnet.matchers import Matcher
from openveinnet.matchers.scoring.cosine import cosines

REFERENCES_A_FINGER = 4

_SAMPLE = 64
_AT_ONCE = 32
_STRANGE, _CONVINCING = 5.0, 7.0  # standard deviations of the impostor scores, over their median


@dataclass(frozen=True)
class Scores:
    """Each array and list has one entry for each template."""

    matcher: Matcher
    templates: Bytes
    captures: list[Capture]
    fingers: Ints
    own: Doubles
    """The median score with its own finger, or NaN."""
    centre: float
    spread: float
    """The median and standard deviation of the impostor scores."""
    halfway: float
    """Between the impostor scores and the genuine ones."""

    @classmethod
    def of(cls, dataset: Dataset, matcher: Matcher, extraction: Extraction) -> Self | None:
        """None if there are no impostor pairs, or no genuine ones."""
        labels, templates = Labels.of(dataset, extraction.acquired), extraction.templates
        fingers = labels.fingers[labels.sources]
        if len(runs(fingers)) in (0, 1, len(fingers)):
            return None
        genuine = score_genuine(matcher, templates, labels)
        own = _own_scores(genuine, len(dataset.captures))[labels.sources]
        centre, spread = _impostor_scores(matcher, templates, fingers)
        halfway = float(centre + np.nanquantile(genuine.scores, 0.75)) / 2
        captures = [dataset.captures[source] for source in labels.sources]
        return cls(matcher, templates, captures, fingers, own, centre, spread, halfway)

    @property
    def strange(self) -> float:
        """A score below this is like an impostor's. It is lower for a matcher whose genuine scores are."""
        return min(self.centre + _STRANGE * self.spread, (self.centre + self.halfway) / 2)

    @property
    def convincing(self) -> float:
        """A score above this is no impostor's."""
        return self.centre + _CONVINCING * self.spread

    def between(self, probes: Ints, references: Ints) -> Floats:
        return self.matcher.compare(self.templates[probes], self.templates[references])

    def by_finger(self) -> list[Ints]:
        return np.split(np.arange(len(self.fingers)), runs(self.fingers)[1:])

    def searches(self, probes: Ints, references: Ints, shortlist: int) -> Iterator[tuple[Ints, Ints]]:
        """Probes with their references. Among many, embeddings pick a shortlist, which bounds the cost."""
        embeddings = self.matcher.embeddings_in(self.templates)
        for start in range(0, len(probes), _AT_ONCE):
            some = probes[start : start + _AT_ONCE]
            if embeddings is None or len(references) <= 2 * shortlist:
                yield some, references
                continue
            for probe, likeness in zip(some, cosines(embeddings[some], embeddings[references]), strict=True):
                yield np.array([probe]), references[np.argpartition(-likeness, shortlist)[:shortlist]]


def evenly(length: int, count: int) -> Ints:
    """At most `count` indices, spread over `length`."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(np.int64))


def _own_scores(genuine: GenuinePairs, captures: int) -> Doubles:
    """Each capture's median genuine score, or NaN. Of two middle scores it is the higher."""
    scored = ~np.isnan(genuine.scores)
    owners, scores = np.r_[genuine.first[scored], genuine.second[scored]], np.tile(genuine.scores[scored], 2)
    counts = np.bincount(owners, minlength=captures)
    middles = (np.cumsum(counts) - (counts + 1) // 2).clip(max=len(scores) - 1)
    return np.where(counts > 0, scores[np.lexsort((scores, owners))][middles].astype(np.float64), np.nan)


def _impostor_scores(matcher: Matcher, templates: Bytes, fingers: Ints) -> tuple[float, float]:
    """Their median and standard deviation, from a sample and unmoved by a few wrong labels in it."""
    chosen = evenly(len(fingers), _SAMPLE)
    scores: Floats = matcher.compare(templates[chosen], templates[chosen])[
        fingers[chosen, None] < fingers[chosen]
    ]
    centre = float(np.median(scores))
    return centre, 1.4826 * float(np.median(np.abs(scores - centre)))
