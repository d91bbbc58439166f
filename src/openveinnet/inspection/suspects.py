"""Find captures that are unlike their own finger, and the finger that they may belong to.

Only doubtful captures are compared with other fingers, which spares nearly all pairs.
"""

import logging
from dataclasses import dataclass

import numpy as np

from openveinnet.arrays import Ints
from openveinnet.datasets import Capture
from openveinnet.inspection.scores import REFERENCES_A_FINGER, Scores, evenly
from openveinnet.progress import progress_bar

MAX_DOUBTFUL = 320

_SHORTLIST = 256
# In standard deviations of the impostor scores:
_STRANGE = 3.0  # below this over their median, a score is like an impostor's
_LEAD = 3.0  # how far another finger's score must lie above the capture's score against its own

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suspect:
    """`own_score` is the median against its own finger. `resembles` is None if it is like no finger."""

    capture: Capture
    own_score: float
    resembles: Capture | None
    score: float | None


def find_suspects(scores: Scores, progress: bool = False) -> list[Suspect]:
    """From the lowest own score up."""
    doubtful = np.argsort(scores.own, kind="stable")[: np.count_nonzero(scores.own < scores.halfway)]
    if len(doubtful) > MAX_DOUBTFUL:
        log.warning(
            "%d captures match their finger poorly; checking the worst %d", len(doubtful), MAX_DOUBTFUL
        )
        doubtful = doubtful[:MAX_DOUBTFUL]

    suspects, sizes = [], np.bincount(scores.fingers)
    for index, (rival, score) in zip(doubtful, _rivals(scores, doubtful, progress), strict=True):
        capture, own_score = scores.captures[index], float(scores.own[index])
        if score > max(scores.convincing, own_score + _LEAD * scores.spread):
            suspects.append(Suspect(capture, own_score, scores.captures[rival], score))
        # Of a finger's two captures, either may be the wrong one.
        elif own_score < scores.centre + _STRANGE * scores.spread and sizes[scores.fingers[index]] > 2:
            suspects.append(Suspect(capture, own_score, None, None))
    return suspects


def _rivals(scores: Scores, probes: Ints, progress: bool) -> list[tuple[int, float]]:
    """Each probe's best match among a few templates of every other finger, and its score."""
    chosen = np.concatenate([each[evenly(len(each), REFERENCES_A_FINGER)] for each in scores.by_finger()])
    rivals: list[tuple[int, float]] = []
    with progress_bar(f"Checking {len(probes):,} doubtful captures", len(probes), progress) as advance:
        for some, references in scores.searches(probes, chosen, _SHORTLIST):
            others = scores.fingers[some, None] != scores.fingers[references]
            found = np.where(others, scores.between(some, references), -np.inf)
            rivals += zip(references[found.argmax(axis=1)].tolist(), found.max(axis=1).tolist(), strict=True)
            advance(len(some))
    return rivals
