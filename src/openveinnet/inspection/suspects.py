"""Find captures that are unlike their own finger, and the finger that they may belong to.

Only doubtful captures are compared with other fingers, which spares nearly all pairs.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from openveinnet.compute.arrays import Ints
from openveinnet.datasets import Capture
from openveinnet.inspection.scores import REFERENCES_A_FINGER, Scores, evenly
from openveinnet.support.progress import progress_bar

MAX_DOUBTFUL = 320

_SHORTLIST = 256
_RIVAL_FINGERS, _CAPTURES_A_RIVAL = 3, 12
_LEAD = 3.0  # standard deviations of the impostor scores, by which one score is clearly above another

_Matches = dict[int, float]
"""Scores with templates of other fingers, from the highest down."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suspect:
    """`own_score` is the median against its own finger. `resembles` is None if it is like no finger."""

    capture: Capture
    own_score: float
    resembles: Capture | None = None
    score: float | None = None
    instead: Capture | None = None
    """Another capture that may be the wrong one in its place, where no score can tell."""


def find_suspects(scores: Scores, progress: bool = False) -> list[Suspect]:
    """From the lowest own score up.

    A match between two labels shows that one of the two captures is wrong. It is held against the one that
    fits its own finger worse, so that a wrong capture casts no doubt on the right ones that it resembles.
    """
    doubtful = np.argsort(scores.own, kind="stable")[: np.count_nonzero(scores.own < scores.halfway)]
    if len(doubtful) > MAX_DOUBTFUL:
        log.warning(
            "%d captures match their finger poorly; checking the worst %d", len(doubtful), MAX_DOUBTFUL
        )
        doubtful = doubtful[:MAX_DOUBTFUL]
    matches = _matches(scores, doubtful, progress)
    wrong = {
        index: witness
        for index, found in matches.items()
        if (witness := next((each for each in found if _fits_better(scores, each, index)), None)) is not None
    }
    mended = scores.fingers.copy()
    mended[list(wrong)] = scores.fingers[list(wrong.values())]
    judged = (_judge(scores, index, found, wrong, mended) for index, found in matches.items())
    return [suspect for suspect in judged if suspect]


def _judge(
    scores: Scores, index: int, found: _Matches, wrong: Mapping[int, int], mended: Ints
) -> Suspect | None:
    """`mended` has each template's finger, once those that are surely `wrong` are put right."""
    capture, own_score = scores.captures[index], float(scores.own[index])
    if index in wrong:
        return Suspect(capture, own_score, scores.captures[wrong[index]], found[wrong[index]])
    for rival, score in found.items():
        if rival not in wrong and not _fits_better(scores, index, rival):
            return Suspect(capture, own_score, scores.captures[rival], score, scores.captures[rival])
    others = np.setdiff1d(np.flatnonzero(mended == mended[index]), [index])
    if own_score >= scores.strange or not len(others):
        return None
    again = scores.between(np.array([index]), others[evenly(len(others), _CAPTURES_A_RIVAL)])
    if np.quantile(again, 0.5, method="higher") >= scores.strange or again.max() > scores.convincing:
        return None
    return Suspect(capture, own_score, instead=scores.captures[others[0]] if len(others) == 1 else None)


def _fits_better(scores: Scores, one: int, other: int) -> bool:
    """Whether its own finger vouches more for `one` than for `other`. A finger's only capture is trusted."""
    clearly = max(scores.own[other] + _LEAD * scores.spread, scores.strange)
    return bool(np.isnan(scores.own[one]) or scores.own[one] > min(clearly, scores.convincing))


def _matches(scores: Scores, probes: Ints, progress: bool) -> dict[int, _Matches]:
    """For each probe, the templates of other fingers that it matches convincingly, and better than its own.

    A few templates of every finger point to the likeliest fingers, and more of those are then compared.
    """
    members = {int(scores.fingers[each[0]]): each for each in scores.by_finger()}
    few = np.concatenate([each[evenly(len(each), REFERENCES_A_FINGER)] for each in members.values()])
    matches: dict[int, _Matches] = {}
    with progress_bar(f"Checking {len(probes):,} doubtful captures", len(probes), progress) as advance:
        for some, references in scores.searches(probes, few, _SHORTLIST):
            for probe, row in zip(some.tolist(), scores.between(some, references), strict=True):
                ranked = references[np.argsort(-row)[: np.count_nonzero(row > scores.strange)]]
                fingers = dict.fromkeys(scores.fingers[ranked].tolist())
                rivals = [members[finger] for finger in fingers if finger != scores.fingers[probe]]
                matches[probe] = _above_its_own(scores, probe, rivals[:_RIVAL_FINGERS])
            advance(len(some))
    return matches


def _above_its_own(scores: Scores, probe: int, fingers: list[Ints]) -> _Matches:
    if not fingers:
        return {}
    others = np.concatenate([each[evenly(len(each), _CAPTURES_A_RIVAL)] for each in fingers])
    (row,) = scores.between(np.array([probe]), others)
    # Among hundreds of fingers, some impostor score may just reach `convincing`, so ask for a higher one.
    sure = max(scores.convincing, (scores.convincing + scores.halfway) / 2)
    needed = max(sure, scores.own[probe] + _LEAD * scores.spread)
    return {int(others[place]): float(row[place]) for place in np.argsort(-row) if row[place] > needed}
