"""The figures of a protocol's groups of scores, whether a matcher gave them or a file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from openveinnet.datasets.protocol import DEV, EVAL
from openveinnet.evaluation.provenance import short_digest
from openveinnet.evaluation.result import Evaluation, FusedMatcher, Fusion
from openveinnet.metrics import ScoreList
from openveinnet.metrics.attacks import attack_rates
from openveinnet.metrics.fusion import LinearFusion
from openveinnet.metrics.operating_points import operating_points

log = logging.getLogger(__name__)

Groups = Mapping[str, ScoreList]


def with_groups(
    evaluation: Evaluation, groups: Groups, names: Mapping[str, Sequence[str]], fmr: float | None
) -> Evaluation:
    """`names` has, for each group, what the numbers of its people stand for."""
    protocols = {name: scores.rates(evaluation.threshold) for name, scores in groups.items()}
    points = operating_points(groups[DEV], groups[EVAL], fmr) if DEV in groups else {}
    evaluation = replace(evaluation, protocols=evaluation.protocols | protocols, dev_eval=points)
    people = {name: _people(scores, names[name]) for name, scores in groups.items()}
    if DEV in groups and (both := set(people[DEV]) & set(people[EVAL])):
        log.warning("people who are in both dev and eval: %d, such as %s", len(both), min(both))
    name = evaluation.headline
    return replace(
        evaluation,
        attacks=attack_rates(groups[name].attacks(), evaluation.threshold, protocols[name])
        or evaluation.attacks,
        histogram=evaluation.histogram or groups[name].tally().histogram(),
        people_digest=short_digest(people[name]) if people[name] else None,
    )


def fuse_groups(names: Sequence[str], members: Sequence[Groups]) -> tuple[Groups, Fusion]:
    """Several matchers' scores of the same pairs as one, with weights from the development group alone."""
    fitted = LinearFusion.fit([groups[DEV] for groups in members])
    alone = map(FusedMatcher, names, fitted.weights, (groups[EVAL].rates() for groups in members))
    fused = {name: fitted.apply([groups[name] for groups in members]) for name in members[0]}
    return fused, Fusion(tuple(alone), fitted.bias)


def _people(scores: ScoreList, names: Sequence[str]) -> tuple[str, ...]:
    people = scores.real().people
    return tuple(names[number] for number in np.union1d(*people)) if people else ()
