"""Measure every pair of a dataset, in one pass over blocks of scores."""

from contextlib import ExitStack
from dataclasses import replace
from math import comb

import numpy as np

from openveinnet.datasets import Dataset
from openveinnet.evaluation.extraction import Extraction
from openveinnet.evaluation.protocols.identification import FPIRS, Searches
from openveinnet.evaluation.protocols.labels import Labels, count_genuine, score_genuine
from openveinnet.evaluation.protocols.pairs import impostor_blocks
from openveinnet.evaluation.protocols.subgroups import SubgroupPairs, Subgroups
from openveinnet.evaluation.protocols.verification import Protocols
from openveinnet.evaluation.protocols.worst import WorstImpostors, worst_genuine
from openveinnet.evaluation.provenance import short_digest
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.scorefiles.exports import Export, unit_embeddings
from openveinnet.evaluation.scorefiles.writing import writing_scores
from openveinnet.evaluation.tsne import lay_out
from openveinnet.matchers import Matcher
from openveinnet.support.errors import InputError
from openveinnet.support.progress import progress_bar


def check_all_pairs(dataset: Dataset) -> None:
    if len(dataset.fingers) < 2:
        raise InputError(f"{dataset.name} has only one finger; impostor pairs need at least two")
    if not count_genuine(dataset):
        raise InputError(f"{dataset.name} has one capture of each finger; genuine pairs need at least two")


def with_all_pairs(
    evaluation: Evaluation,
    dataset: Dataset,
    matcher: Matcher,
    extraction: Extraction,
    *,
    fpir: float | None,
    subgroups: Subgroups,
    tsne: bool,
    export: Export | None,
    progress: bool,
) -> Evaluation:
    threshold, templates = evaluation.threshold, extraction.templates
    labels = Labels.of(dataset, extraction.acquired)
    genuine = score_genuine(matcher, templates, labels)
    protocols, searches = Protocols(labels, genuine, threshold), Searches(labels, genuine)
    impostors = WorstImpostors(dataset.captures, labels)
    within = {
        column: {
            value: SubgroupPairs(
                np.array([c.path in paths for c in dataset.captures]), labels, genuine, threshold
            )
            for value, paths in values.items()
        }
        for column, values in subgroups.items()
    }
    with ExitStack() as stack:
        accumulators = [protocols.add, searches.add, impostors.add]
        accumulators += [each.add for values in within.values() for each in values.values()]
        if export and export.score_formats:
            accumulators.append(stack.enter_context(writing_scores(export, dataset, labels, genuine)).add)
        pairs = comb(len(templates), 2)
        advance = stack.enter_context(progress_bar(f"Scoring {pairs:,} pairs", pairs, progress))
        for block in impostor_blocks(matcher, templates, labels.fingers[labels.sources]):
            for add in accumulators:
                add(block)
            advance(block.pairs)

    embeddings = unit_embeddings(matcher, templates) if tsne else None
    return replace(
        evaluation,
        protocols=protocols.rates(),
        sessions=protocols.by_session(),
        identification=searches.figures(sorted({*FPIRS, fpir or FPIRS[0]})),
        by={column: {v: each.rates() for v, each in values.items()} for column, values in within.items()},
        histogram=protocols.histogram(),
        worst_pairs={
            "genuine": tuple(worst_genuine(dataset.captures, labels, genuine)),
            "impostor": tuple(impostors.pairs),
        },
        tsne=() if embeddings is None else lay_out(embeddings, labels, genuine),
        people_digest=short_digest(dataset.people),
    )
