"""An evaluation of scores that another tool computed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from openveinnet.datasets.protocol import DEV, EVAL, LISTED
from openveinnet.evaluation.groups import Groups, fuse_groups, with_groups
from openveinnet.evaluation.provenance import Provenance, short_digest
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.scorefiles import FileScores, read_scores
from openveinnet.evaluation.scorefiles.detection import ScoreFormat
from openveinnet.metrics import ScoreList
from openveinnet.metrics.attacks import Acceptance
from openveinnet.metrics.curve import Histogram
from openveinnet.support.errors import InputError


def evaluate_files(
    files: Sequence[Path],
    *,
    dev: Sequence[Path] = (),
    form: ScoreFormat | None = None,
    distance: bool = False,
    threshold: float | None = None,
    fmr: float | None = None,
    fuse: bool = False,
    name: str | None = None,
) -> Evaluation:
    """`files` are pooled, as are those in `dev`. With `fuse`, each is one matcher's instead.

    With `distance`, lower is more alike, and a pair is accepted at or below a threshold.
    """
    if fuse and not len(dev) == len(files) > 1:
        raise InputError("--fuse needs two or more matchers' files, and a --dev file for each, in that order")
    paths = {DEV: dev, EVAL: files} if dev else {LISTED: files}
    read = {
        group: [read_scores(some, form) for some in ([[path] for path in listed] if fuse else [listed])]
        for group, listed in paths.items()
    }
    aligned = {group: _aligned(found, paths[group]) for group, found in read.items()}
    members = [
        {
            group: scores.negated() if distance else scores
            for group, scores in zip(aligned, member, strict=True)
        }
        for member in zip(*aligned.values(), strict=True)
    ]
    groups: Groups = members[0]
    fusion = None
    if fuse:
        groups, fusion = fuse_groups([str(path) for path in files], members)
    flipped = distance and not fuse
    # Strip the prefix that our exports add, so that the ids equal those of the evaluation that wrote them.
    people = {
        group: [unquote(person.removeprefix("person:")) for person in found[0].person_ids]
        for group, found in read.items()
    }
    digest = short_digest(*(scores.scores.tobytes() for scores in groups.values()))
    evaluation = Evaluation(
        dataset="score files",
        layout="scores",
        matcher=name or (" + ".join(map(str, files)) if fuse else str(files[0])),
        geometry=None,
        threshold=-threshold if flipped and threshold is not None else threshold,
        people=len({person for names in people.values() for person in names}),
        fingers_as_people=any(found[0].fingers_as_people for found in read.values()),
        fingers=sum(found[0].fingers for found in read.values()),
        captures=0,
        dataset_digest=digest,
        matcher_digest=digest,
        content_digest=digest,
        fusion=fusion,
        provenance=Provenance.of(),
    )
    evaluation = with_groups(evaluation, groups, people, fmr)
    if distance and fusion:
        matchers = tuple(replace(each, weight=-each.weight) for each in fusion.matchers)
        return replace(evaluation, fusion=replace(fusion, matchers=matchers))
    return _as_distances(evaluation) if flipped else evaluation


def _aligned(members: list[FileScores], paths: Sequence[Path]) -> list[ScoreList]:
    """Each matcher's scores in one order of pairs. Rows that do not name their pair keep their order."""
    if len(members) == 1:
        return list(members)
    keys = [np.zeros(0, np.int64) if member.keys is None else member.keys for member in members]
    orders = [np.argsort(key, kind="stable") for key in keys]
    for path, key, order in zip(paths, keys, orders, strict=True):
        if not np.array_equal(key[order], keys[0][orders[0]]):
            raise InputError(
                f"{path} and {paths[0]} must list the same pairs, under the same ids, to be fused"
            )
    as_first = np.argsort(orders[0])
    return [member.only(order[as_first]) for member, order in zip(members, orders, strict=True)]


def _as_distances(found: Evaluation) -> Evaluation:
    """Everything was measured on negated scores; give the user back the thresholds in their own terms."""

    def flipped(accepted: Acceptance | None) -> Acceptance | None:
        return accepted and replace(accepted, threshold=-accepted.threshold)

    attacks, bars = found.attacks, found.histogram
    return replace(
        found,
        threshold=None if found.threshold is None else -found.threshold,
        dev_eval={name: p and replace(p, threshold=-p.threshold) for name, p in found.dev_eval.items()},
        attacks=attacks
        and replace(attacks, at_threshold=flipped(attacks.at_threshold), at_eer=flipped(attacks.at_eer)),
        histogram=bars
        and Histogram(tuple(-edge for edge in bars.edges[::-1]), bars.genuine[::-1], bars.impostor[::-1]),
    )
