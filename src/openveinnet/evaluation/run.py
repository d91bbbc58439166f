"""Evaluate a matcher on a dataset: image → template → score → figures."""

import hashlib
import logging
import os
from contextlib import ExitStack
from dataclasses import replace
from math import comb

import numpy as np

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Geometry, Kind, Pose, detect_geometry
from openveinnet.datasets import Dataset, known_people, load_dataset
from openveinnet.errors import InputError
from openveinnet.evaluation.extraction import Extraction, extract_all, sample_images
from openveinnet.evaluation.protocols.identification import FPIRS, Searches
from openveinnet.evaluation.protocols.labels import Labels, count_genuine, score_genuine
from openveinnet.evaluation.protocols.pairs import impostor_blocks
from openveinnet.evaluation.protocols.verification import Protocols
from openveinnet.evaluation.protocols.worst import WorstImpostors, worst_genuine
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.scorefiles.exports import Export, write_embeddings
from openveinnet.evaluation.scorefiles.writing import writing_scores
from openveinnet.evaluation.tsne import lay_out
from openveinnet.matchers import Matcher, ModelMatcher, load_matcher
from openveinnet.progress import progress_bar

log = logging.getLogger(__name__)


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    matcher: Matcher | str | os.PathLike[str] = "default",
    *,
    fmr: float | None = None,
    fpir: float | None = None,
    kind: Kind | None = None,
    pose: Pose | None = None,
    allow_training_people: bool = False,
    tsne: bool = False,
    export: Export | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score every pair of a dataset (a folder or a CSV manifest); measure both protocols and identification.

    `fmr` picks the threshold at which FMR and FNMR are measured, and `fpir` a further rate at which FNIR is.
    `kind` and `pose` override the detected geometry. `tsne` lays out a model's embeddings for the report,
    which takes seconds to a minute. A capture that is unreadable or refused is counted as a failure, and the
    run goes on. Raises `InputError`, also for people whom the matcher was trained on unless they are allowed.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, prefer_crops=kind == "crop")
    _check_pairs(dataset)
    if fpir is not None and not 0 < fpir < 1:
        raise InputError(f"fpir must be a fraction between 0 and 1, not {fpir:g}")
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    matcher.threshold(fmr)  # a rate that it cannot promise is refused before the long work
    if export:
        export.check(dataset, matcher)
    training_people = _training_people(dataset, matcher, allow_training_people)
    geometry = detect_geometry(sample_images(dataset.captures), kind=kind, pose=pose)

    count = len(dataset.captures)
    with progress_bar(f"Reading {count:,} captures", count, progress) as advance:
        extraction = extract_all(dataset.captures, matcher, geometry, lambda: advance(1))
    result = evaluate_templates(
        dataset,
        matcher,
        extraction,
        geometry,
        fmr=fmr,
        fpir=fpir,
        tsne=tsne,
        export=export,
        progress=progress,
    )
    return replace(result, training_people=training_people)


def evaluate_templates(
    dataset: Dataset,
    matcher: Matcher,
    extraction: Extraction,
    geometry: Geometry,
    *,
    fmr: float | None = None,
    fpir: float | None = None,
    tsne: bool = False,
    export: Export | None = None,
    progress: bool = False,
) -> Evaluation:
    """`evaluate`, for templates that are at hand, such as embeddings from a file. Decodes no capture."""
    _check_pairs(dataset)
    threshold, templates = matcher.threshold(fmr), extraction.templates
    labels = Labels.of(dataset, extraction.acquired)
    genuine = score_genuine(matcher, templates, labels)
    protocols, searches = Protocols(labels, genuine, threshold), Searches(labels, genuine)
    impostors = WorstImpostors(dataset.captures, labels)

    with ExitStack() as stack:
        accumulators = [protocols.add, searches.add, impostors.add]
        if export and export.score_formats:
            accumulators.append(stack.enter_context(writing_scores(export, dataset, labels, genuine)).add)
        pairs = comb(len(templates), 2)
        advance = stack.enter_context(progress_bar(f"Scoring {pairs:,} pairs", pairs, progress))
        for block in impostor_blocks(matcher, templates, labels.fingers[labels.sources]):
            for add in accumulators:
                add(block)
            advance(block.pairs)

    embeddings = _unit_embeddings(matcher, templates) if tsne or export else None
    if embeddings is not None and export and "embeddings" in export.formats:
        write_embeddings(export.folder, dataset, labels, embeddings)
    return Evaluation(
        dataset=dataset.name,
        layout=dataset.layout,
        matcher=matcher.name,
        geometry=geometry,
        threshold=threshold,
        people=len(dataset.people),
        fingers=len(dataset.fingers),
        captures=len(dataset.captures),
        training_people=0,
        failures=extraction.failures,
        protocols=protocols.rates(),
        sessions=protocols.by_session(),
        identification=searches.figures(sorted({*FPIRS, fpir or FPIRS[0]})),
        dataset_digest=dataset.digest(),
        matcher_digest=_digest(matcher),
        histogram=protocols.histogram(),
        worst_pairs={
            "genuine": tuple(worst_genuine(dataset.captures, labels, genuine)),
            "impostor": tuple(impostors.pairs),
        },
        tsne=lay_out(embeddings, labels, genuine) if tsne and embeddings is not None else (),
    )


def _check_pairs(dataset: Dataset) -> None:
    if len(dataset.fingers) < 2:
        raise InputError(f"{dataset.name} has only one finger; impostor pairs need at least two")
    if not count_genuine(dataset):
        raise InputError(f"{dataset.name} has one capture of each finger; genuine pairs need at least two")


def _unit_embeddings(matcher: Matcher, templates: Bytes) -> Floats | None:
    if not isinstance(matcher, ModelMatcher):
        return None
    embeddings = matcher.embeddings_in(templates).view(np.int8).astype(np.float32)
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))


def _digest(matcher: Matcher) -> str:
    """A model is known by its weights and scoring, wherever it lies, and any other matcher by its name."""
    if not isinstance(matcher, ModelMatcher):
        return matcher.name
    return hashlib.sha256(repr(matcher.scoring).encode() + matcher.model.data).hexdigest()[:16]


def _training_people(dataset: Dataset, matcher: Matcher, allowed: bool) -> int:
    people = known_people(dataset, matcher.trained_on)
    if people:
        overlap = (
            f"{matcher.name} was trained on {len(people)} of the {len(dataset.people)} people in "
            f"{dataset.name}, such as {people[0]}, so the figures would be too good"
        )
        if not allowed:
            raise InputError(f"{overlap}; use other people, or insist with --allow-training-people")
        log.warning("%s", overlap)
    return len(people)
