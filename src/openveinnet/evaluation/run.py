"""Evaluate a matcher on a dataset: image → template → score → figures."""

import logging
import os
from collections import Counter
from dataclasses import replace
from math import comb

import numpy as np

from openveinnet.capture import Geometry, Kind, Pose, detect_geometry
from openveinnet.datasets import Dataset, load_dataset, marked_people
from openveinnet.errors import InputError
from openveinnet.evaluation.extraction import Extraction, extract_all, sample_images
from openveinnet.evaluation.progress import progress_bar
from openveinnet.evaluation.protocols import run_protocols
from openveinnet.evaluation.result import Evaluation
from openveinnet.matchers import Matcher, load_matcher

log = logging.getLogger(__name__)


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    matcher: Matcher | str | os.PathLike[str] = "default",
    *,
    fmr: float | None = None,
    kind: Kind | None = None,
    pose: Pose | None = None,
    allow_training_people: bool = False,
    tsne: bool = False,
    progress: bool = False,
) -> Evaluation:
    """Score every pair of a dataset (a folder or a CSV manifest) and measure both protocols.

    `fmr` picks the threshold at which FMR and FNMR are measured; `kind` and `pose` override the detected
    geometry. A capture that is unreadable or refused is counted as a failure, and the run goes on.
    `tsne` lays out a model's embeddings for the report, which takes seconds to a minute.
    Raises `InputError`, also for people whom the matcher was trained on unless they are allowed.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, prefer_crops=kind == "crop")
    _captures_per_finger(dataset)
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    matcher.threshold(fmr)  # a rate that it cannot promise is refused before the long work
    training_people = _training_people(dataset, matcher, allow_training_people)
    geometry = detect_geometry(sample_images(dataset.captures), kind=kind, pose=pose)

    with progress_bar(
        f"Reading {len(dataset.captures):,} captures", len(dataset.captures), progress
    ) as advance:
        extraction = extract_all(dataset.captures, matcher, geometry, lambda: advance(1))
    result = evaluate_templates(dataset, matcher, extraction, geometry, fmr=fmr, tsne=tsne, progress=progress)
    return replace(result, training_people=training_people)


def evaluate_templates(
    dataset: Dataset,
    matcher: Matcher,
    extraction: Extraction,
    geometry: Geometry,
    *,
    fmr: float | None = None,
    tsne: bool = False,
    progress: bool = False,
) -> Evaluation:
    """`evaluate`, for templates that are at hand, such as embeddings from a file. Opens no capture."""
    sizes = _captures_per_finger(dataset)
    threshold = matcher.threshold(fmr)
    fingers = np.repeat(np.arange(len(sizes)), sizes)[extraction.acquired]
    pairs = comb(len(fingers), 2)
    with progress_bar(f"Scoring {pairs:,} pairs", pairs, progress) as advance:
        protocols = run_protocols(
            matcher, extraction.templates, fingers, np.array(sizes), threshold, lambda b: advance(b.pairs)
        )
    return Evaluation(
        dataset=dataset.name,
        layout=dataset.layout,
        matcher=matcher.name,
        geometry=geometry,
        threshold=threshold,
        people=len(dataset.people),
        fingers=len(sizes),
        captures=len(dataset.captures),
        training_people=0,
        failures=extraction.failures,
        protocols=protocols,
    )


def _captures_per_finger(dataset: Dataset) -> list[int]:
    sizes = list(Counter(capture.finger for capture in dataset.captures).values())
    if len(sizes) < 2:
        raise InputError(f"{dataset.name} has only one finger; impostor pairs need at least two")
    if max(sizes) < 2:
        raise InputError(f"{dataset.name} has one capture of each finger; genuine pairs need at least two")
    return sizes


def _training_people(dataset: Dataset, matcher: Matcher, allowed: bool) -> int:
    people = marked_people(dataset, matcher.trained_on)
    if people:
        overlap = (
            f"{matcher.name} was trained on {len(people)} of the {len(dataset.people)} people in "
            f"{dataset.name}, such as {people[0]}, so the figures would be too good"
        )
        if not allowed:
            raise InputError(f"{overlap}; use other people, or insist with --allow-training-people")
        log.warning("%s", overlap)
    return len(people)
