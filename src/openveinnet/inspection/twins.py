"""Find one finger that lies under two labels."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from openveinnet.datasets import Capture
from openveinnet.inspection.scores import REFERENCES_A_FINGER, Scores, evenly
from openveinnet.matchers import ModelMatcher
from openveinnet.support.progress import progress_bar

MAX_WITHOUT_EMBEDDINGS = 1000

_SHORTLIST = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Twins:
    """Two labels, and the median score between their captures."""

    fingers: tuple[str, str]
    score: float


def find_twins(scores: Scores, suspects: Collection[Capture], progress: bool = False) -> list[Twins]:
    """From the highest score down. Each finger's most typical capture searches, and several then confirm."""
    sound = np.array([capture not in suspects for capture in scores.captures])
    groups = (each[sound[each]] for each in scores.by_finger())
    members = {int(each[np.nan_to_num(scores.own[each]).argmax()]): each for each in groups if len(each)}
    typical = np.array(list(members), np.int64)
    if len(typical) > MAX_WITHOUT_EMBEDDINGS and not isinstance(scores.matcher, ModelMatcher):
        log.warning("among so many fingers, only a model can look for one that has two labels")
        return []

    candidates: set[tuple[int, int]] = set()
    with progress_bar(f"Comparing {len(typical):,} fingers", len(typical), progress) as advance:
        for some, references in scores.searches(typical, typical, _SHORTLIST):
            # A shortlist may hold a pair one way round only, but a full list holds it both ways.
            others = references[references > some[0] if references is typical else references != some[0]]
            if len(others):
                rows, columns = np.nonzero(scores.between(some, others) > scores.convincing)
                pairs = zip(some[rows].tolist(), others[columns].tolist(), strict=True)
                candidates |= {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
            advance(len(some))

    twins = []
    for one, other in sorted(candidates):
        few = (members[index][evenly(len(members[index]), REFERENCES_A_FINGER)] for index in (one, other))
        score = float(np.median(scores.between(*few)))
        if score > max(scores.convincing, scores.halfway):
            twins.append(Twins((scores.captures[one].finger, scores.captures[other].finger), score))
    return sorted(twins, key=lambda each: -each.score)
