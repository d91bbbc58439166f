"""Find captures that are unlike their own finger, and the finger that they may belong to.

Scores are judged against the dataset's own genuine and impostor scores, so any matcher and sensor will do.
Only doubtful captures are compared with other fingers, which spares nearly all pairs.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from openveinnet.arrays import Bytes, Doubles, Floats, Ints
from openveinnet.datasets import Capture
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs, score_genuine
from openveinnet.matchers import Matcher
from openveinnet.matchers.scoring.cosine import cosines
from openveinnet.progress import progress_bar

MAX_DOUBTFUL = 320

_SAMPLE = 64
_REFERENCES_A_FINGER = 4
_SHORTLIST = 256
_AT_ONCE = 32
# In standard deviations of the impostor scores:
_STRANGE = 3.0  # below this over their median, a score is like an impostor's
_CONVINCING = 7.0  # how far another finger's score must lie above that median
_LEAD = 3.0  # and above the capture's score against its own finger

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suspect:
    """`own_score` is the median against its own finger. `resembles` is None if it is like no finger."""

    capture: Capture
    own_score: float
    resembles: Capture | None
    score: float | None


def find_suspects(
    captures: Sequence[Capture], matcher: Matcher, templates: Bytes, labels: Labels, progress: bool = False
) -> list[Suspect]:
    """From the lowest own score up."""
    fingers, sources = labels.fingers[labels.sources], labels.sources
    if len(runs(fingers)) in (0, 1, len(fingers)):
        return []  # there are no impostor pairs, or no genuine ones
    genuine = score_genuine(matcher, templates, labels)
    own = _own_scores(genuine, len(captures))[sources]
    centre, spread = _impostor_scores(matcher, templates, fingers)
    halfway = (centre + np.nanquantile(genuine.scores, 0.75)) / 2
    doubtful = np.argsort(own, kind="stable")[: np.count_nonzero(own < halfway)]
    if len(doubtful) > MAX_DOUBTFUL:
        log.warning(
            "%d captures match their finger poorly; checking the worst %d", len(doubtful), MAX_DOUBTFUL
        )
        doubtful = doubtful[:MAX_DOUBTFUL]

    suspects, sizes = [], np.bincount(fingers)
    rivals = _rivals(matcher, templates, fingers, doubtful, progress)
    for index, (rival, score) in zip(doubtful, rivals, strict=True):
        capture, own_score = captures[sources[index]], float(own[index])
        if score > max(centre + _CONVINCING * spread, own_score + _LEAD * spread):
            suspects.append(Suspect(capture, own_score, captures[sources[rival]], score))
        # Of a finger's two captures, either may be the wrong one.
        elif own_score < centre + _STRANGE * spread and sizes[fingers[index]] > 2:
            suspects.append(Suspect(capture, own_score, None, None))
    return suspects


def _own_scores(genuine: GenuinePairs, captures: int) -> Doubles:
    """Each capture's median genuine score, or NaN. Of two middle scores it is the higher."""
    scored = ~np.isnan(genuine.scores)
    owners, scores = np.r_[genuine.first[scored], genuine.second[scored]], np.tile(genuine.scores[scored], 2)
    counts = np.bincount(owners, minlength=captures)
    middles = (np.cumsum(counts) - (counts + 1) // 2).clip(max=len(scores) - 1)
    return np.where(counts > 0, scores[np.lexsort((scores, owners))][middles].astype(np.float64), np.nan)


def _impostor_scores(matcher: Matcher, templates: Bytes, fingers: Ints) -> tuple[float, float]:
    """Their median and standard deviation, from a sample and unmoved by a few wrong labels in it."""
    chosen = _evenly(0, len(fingers), _SAMPLE)
    scores: Floats = matcher.compare(templates[chosen], templates[chosen])[
        fingers[chosen, None] < fingers[chosen]
    ]
    centre = float(np.median(scores))
    return centre, 1.4826 * float(np.median(np.abs(scores - centre)))


def _rivals(
    matcher: Matcher, templates: Bytes, fingers: Ints, probes: Ints, progress: bool
) -> list[tuple[int, float]]:
    """Each probe's best match among a few templates of every other finger, and its score."""
    bounds = pairwise([*runs(fingers).tolist(), len(fingers)])
    chosen = np.concatenate([_evenly(start, stop, _REFERENCES_A_FINGER) for start, stop in bounds])
    rivals: list[tuple[int, float]] = []
    with progress_bar(f"Checking {len(probes):,} doubtful captures", len(probes), progress) as advance:
        for some, references in _searches(matcher, templates, probes, chosen):
            scores = matcher.compare(templates[some], templates[references])
            scores = np.where(fingers[some, None] != fingers[references], scores, -np.inf)
            best = references[scores.argmax(axis=1)]
            rivals += zip(best.tolist(), scores.max(axis=1).tolist(), strict=True)
            advance(len(some))
    return rivals


def _searches(
    matcher: Matcher, templates: Bytes, probes: Ints, references: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Probes with their references. Among many, embeddings pick a shortlist, which bounds the cost."""
    embeddings = matcher.embeddings_in(templates)
    if embeddings is not None and len(references) > 2 * _SHORTLIST:
        for probe, likeness in zip(probes, cosines(embeddings[probes], embeddings[references]), strict=True):
            yield np.array([probe]), references[np.argpartition(-likeness, _SHORTLIST)[:_SHORTLIST]]
    else:
        for start in range(0, len(probes), _AT_ONCE):
            yield probes[start : start + _AT_ONCE], references


def _evenly(start: int, stop: int, count: int) -> Ints:
    return np.unique(np.linspace(start, stop - 1, count).round().astype(np.int64))
