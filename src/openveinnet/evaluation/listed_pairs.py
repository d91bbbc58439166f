"""Measure the pairs of a protocol, and a dataset's attacks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from openveinnet.datasets import Dataset
from openveinnet.datasets.pair_lists import read_protocol
from openveinnet.datasets.protocol import DEV, LISTED, Protocol, attack_pairs, halves, manifest_protocol
from openveinnet.datasets.several_fingers import same_position_pairs, with_fingers
from openveinnet.evaluation.groups import Groups, fuse_groups, with_groups
from openveinnet.evaluation.protocols.listed import ListScorer
from openveinnet.evaluation.protocols.subgroups import Subgroups, listed_rates
from openveinnet.evaluation.provenance import Provenance, matcher_digest, short_digest
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.scorefiles.exports import Export, group_suffix
from openveinnet.evaluation.scorefiles.writing import write_listed
from openveinnet.metrics import ScoreList
from openveinnet.metrics.attacks import attack_rates
from openveinnet.support.errors import InputError
from openveinnet.support.progress import progress_bar

log = logging.getLogger(__name__)


def choose_protocol(dataset: Dataset, pairs: Path | None, fusing: bool, fingers: int) -> Protocol | None:
    """None if there is nothing to measure but all pairs. Raises `InputError`."""
    if fingers < 1:
        raise InputError(f"cannot fuse {fingers} fingers; give 2 or more")
    protocol = read_protocol(pairs, dataset) if pairs else manifest_protocol(dataset)
    if fusing and not protocol:
        log.info("fitting the fusion on the first half of the people, and measuring it on the rest")
        protocol = halves(dataset)
    if fusing and protocol and DEV not in protocol:
        raise InputError("fusion is fitted on a development group; give the pairs the groups dev and eval")
    for name, listed in (protocol or {}).items():
        if listed.is_attack.all():
            raise InputError(f"the protocol's group '{name}' has no pair of a real probe and a reference")
    if fingers > 1:
        protocol = protocol or {LISTED: same_position_pairs(dataset)}
        protocol = {name: with_fingers(listed, fingers) for name, listed in protocol.items()}
    return protocol


def narrowed(dataset: Dataset, protocol: Protocol) -> Dataset:
    """Only what the protocol uses."""
    used = {capture for pairs in protocol.values() for side in pairs.sides for capture in side.captures}
    imitated = {fake.finger for fake in dataset.fakes if fake in used}
    real = [capture for capture in dataset.captures if capture in used]
    if lacking := imitated - {capture.finger for capture in real}:
        raise InputError(f"the protocol has a fake of {min(lacking)}, but no real capture of that finger")
    return replace(dataset, captures=tuple(real), fakes=tuple(fake for fake in dataset.fakes if fake in used))


def with_listed_pairs(
    evaluation: Evaluation,
    dataset: Dataset,
    scorers: Sequence[ListScorer],
    protocol: Protocol,
    *,
    fmr: float | None,
    subgroups: Subgroups,
    export: Export | None,
    progress: bool,
) -> Evaluation:
    """With several `scorers`, of their fused scores."""
    fingers = len(next(iter(protocol.values())).sides[0].fingers)
    total = sum(map(len, protocol.values())) * len(scorers) * fingers
    with progress_bar(f"Scoring {total:,} listed pairs", total, progress) as advance:
        members = [{name: each.score(pairs, advance) for name, pairs in protocol.items()} for each in scorers]
    groups: Groups = members[0]
    if len(scorers) > 1:
        names = [scorer.matcher.name for scorer in scorers]
        groups, fusion = fuse_groups(names, members)
        digest = short_digest([matcher_digest(scorer.matcher) for scorer in scorers], fusion.bias)
        first, *further = (Provenance.of(scorer.matcher) for scorer in scorers)
        origin = replace(first, fused_options=tuple(each.option for each in further))
        evaluation = replace(
            evaluation,
            matcher=" + ".join(names),
            matcher_digest=digest,
            threshold=None,
            fusion=fusion,
            provenance=origin,
        )
    if export:
        for name, pairs in protocol.items():
            write_listed(
                export, group_suffix(name, "full" in evaluation.protocols), dataset, pairs, groups[name]
            )

    everything = {LISTED: ScoreList.joined(list(groups.values())), **groups}
    evaluation = with_groups(evaluation, everything, dict.fromkeys(everything, dataset.people), fmr)
    pairs, scores = protocol[evaluation.headline], groups[evaluation.headline]
    threshold = evaluation.fixed_threshold
    return replace(
        evaluation,
        by={
            column: {value: listed_rates(paths, pairs, scores, threshold) for value, paths in values.items()}
            for column, values in subgroups.items()
        },
        worst_pairs=evaluation.worst_pairs or scorers[0].worst(pairs, scores),
        fused_fingers=fingers,
        protocol_digest=_digest(dataset, protocol),
    )


def with_attacks(
    evaluation: Evaluation, dataset: Dataset, scorer: ListScorer, export: Export | None
) -> Evaluation:
    """Each fake against each real capture of its finger, beside the full protocol."""
    pairs = attack_pairs(dataset.captures, dataset.fakes)
    scores = scorer.score(pairs)
    if export:
        write_listed(export, "", dataset, pairs, scores)
    return replace(
        evaluation, attacks=attack_rates(scores, evaluation.threshold, evaluation.protocols["full"])
    )


def _digest(dataset: Dataset, protocol: Protocol) -> str:
    """A digest of the pairs that does not depend on their order."""
    places = {capture: place for place, capture in enumerate((*dataset.captures, *dataset.fakes))}
    parts: list[object] = []
    for name, pairs in protocol.items():
        sides = [tuple(sorted(places[capture] for capture in side.captures)) for side in pairs.sides]
        ranks = {side: rank for rank, side in enumerate(sorted(set(sides)))}
        ranked = np.array([ranks[side] for side in sides], np.int64)
        low, high = np.sort([ranked[pairs.probes], ranked[pairs.references]], axis=0)
        parts += [name, list(ranks), np.sort(low * len(ranks) + high).tobytes()]
    return short_digest(*parts)
