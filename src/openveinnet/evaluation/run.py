"""Evaluate a matcher on a dataset: image → template → score → figures."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import comb
from pathlib import Path

from openveinnet.capture import Geometry, Kind, Pose
from openveinnet.datasets import Dataset, known_people, load_dataset
from openveinnet.datasets.protocol import DEV
from openveinnet.evaluation.all_pairs import check_all_pairs, with_all_pairs
from openveinnet.evaluation.extraction import Extraction, extract_all, sample_images
from openveinnet.evaluation.listed_pairs import choose_protocol, narrowed, with_attacks, with_listed_pairs
from openveinnet.evaluation.out_folder import drafts_in, publish
from openveinnet.evaluation.protocols.listed import ListScorer
from openveinnet.evaluation.protocols.subgroups import find_subgroups
from openveinnet.evaluation.provenance import Provenance, matcher_digest
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.scorefiles.exports import Export, group_suffix, write_embeddings
from openveinnet.matchers import Matcher, load_matcher
from openveinnet.support.errors import InputError
from openveinnet.support.progress import progress_bar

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
    pairs: str | os.PathLike[str] | None = None,
    by: str | Sequence[str] = (),
    fuse: str | Sequence[Matcher | str | os.PathLike[str]] = (),
    fuse_fingers: int = 1,
) -> Evaluation:
    """Score every pair of a dataset (a folder or a CSV manifest); measure verification and identification.

    `fmr` picks the threshold at which FMR and FNMR are measured, and `fpir` a further rate at which FNIR is.
    `kind` and `pose` override the detected geometry. `tsne` lays out a model's embeddings for the report,
    which takes seconds to a minute. A capture that is unreadable or refused is counted as a failure, and the
    run goes on. Raises `InputError`, also for people whom the matcher was trained on unless they are allowed.

    `pairs` is a list of the only pairs to score, and `by` names columns of a manifest for whose values to
    give figures. `fuse` names further matchers, whose scores are fused with the first one's by weights from
    the development group. `fuse_fingers` also measures attempts with that many fingers of a person.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, prefer_crops=kind == "crop")
    if fpir is not None and not 0 < fpir < 1:
        raise InputError(f"fpir must be a fraction between 0 and 1, not {fpir:g}")
    if fmr is not None and not 0 < fmr < 1:
        raise InputError(f"fmr must be a fraction between 0 and 1, not {fmr:g}")
    protocol = choose_protocol(dataset, None if pairs is None else Path(pairs), bool(fuse), fuse_fingers)
    whole, all_pairs = dataset, pairs is None and not fuse
    if protocol and not all_pairs:
        dataset = narrowed(whole, protocol)
    else:
        check_all_pairs(dataset)
    subgroups = find_subgroups(dataset, [by] if isinstance(by, str) else by)
    named = [matcher, *([fuse] if isinstance(fuse, str) else fuse)]
    matchers = [each if isinstance(each, Matcher) else load_matcher(os.fspath(each)) for each in named]
    # A rate that the matcher cannot promise is refused before the long work.
    threshold = None if fuse else matchers[0].threshold(fmr)
    if fmr is not None and threshold is None and DEV not in (protocol or {}):
        raise InputError(f"{matchers[0].name} has no threshold, so an FMR (--fmr) needs a development group")
    if fpir is not None and not all_pairs:
        raise InputError("an FPIR (--fpir) is for searches, which are not measured with --pairs or --fuse")
    if export:
        sizes = {group_suffix(name, all_pairs): len(listed) for name, listed in (protocol or {}).items()}
        export.check(
            dataset, matchers[0], sizes | ({"": comb(len(dataset.captures), 2)} if all_pairs else {})
        )
    training_people = _training_people(dataset, matchers, allow_training_people)

    # The whole dataset decides the geometry, so that a pair has one score in every protocol.
    sample, captures = sample_images(whole.captures), (*dataset.captures, *dataset.fakes)
    geometries = [each.detect_geometry(sample, kind, pose) for each in matchers]
    with progress_bar(
        f"Reading {len(captures):,} captures", len(captures) * len(matchers), progress
    ) as advance:
        extractions = [
            extract_all(captures, each, geometry, lambda: advance(1))
            for each, geometry in zip(matchers, geometries, strict=True)
        ]
    scorers = [ListScorer(each, dataset, found) for each, found in zip(matchers, extractions, strict=True)]
    real = [extraction.first(len(dataset.captures)) for extraction in extractions]

    def measure(draft: Export | None) -> Evaluation:
        found = _unmeasured(dataset, matchers[0], real, geometries[0], threshold, fmr)
        if all_pairs:
            found = with_all_pairs(
                found,
                dataset,
                matchers[0],
                real[0],
                fpir=fpir,
                subgroups={} if protocol else subgroups,
                tsne=tsne,
                export=draft,
                progress=progress,
            )
        if all_pairs and dataset.fakes:
            found = with_attacks(found, dataset, scorers[0], draft)
        if protocol:
            found = with_listed_pairs(
                found,
                dataset,
                scorers,
                protocol,
                fmr=fmr,
                subgroups=subgroups,
                export=draft,
                progress=progress,
            )
        if draft:
            write_embeddings(draft, dataset, matchers[0], real[0])
        return replace(found, training_people=training_people)

    return _exporting(export, measure)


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
    """All pairs of templates that are at hand, such as embeddings from a file. Decodes no capture."""
    check_all_pairs(dataset)

    def measure(draft: Export | None) -> Evaluation:
        if draft:
            write_embeddings(draft, dataset, matcher, extraction)
        found = _unmeasured(dataset, matcher, [extraction], geometry, matcher.threshold(fmr), fmr)
        return with_all_pairs(
            found,
            dataset,
            matcher,
            extraction,
            fpir=fpir,
            subgroups={},
            tsne=tsne,
            export=draft,
            progress=progress,
        )

    return _exporting(export, measure)


def _unmeasured(
    dataset: Dataset,
    matcher: Matcher,
    extractions: Sequence[Extraction],
    geometry: Geometry,
    threshold: float | None,
    fmr: float | None,
) -> Evaluation:
    failures = {failure.path: failure for extraction in extractions for failure in extraction.failures}
    return Evaluation(
        dataset=dataset.name,
        layout=dataset.layout,
        matcher=matcher.name,
        geometry=geometry,
        threshold=threshold,
        people=len(dataset.people),
        fingers_as_people=dataset.fingers_as_people,
        fingers=len(dataset.fingers),
        captures=len(dataset.captures),
        failures=tuple(failures.values()),
        dataset_digest=dataset.digest(),
        content_digest=dataset.content_digest(),
        matcher_digest=matcher_digest(matcher),
        provenance=Provenance.of(matcher, None if threshold is None else fmr),
    )


def _exporting(export: Export | None, measure: Callable[[Export | None], Evaluation]) -> Evaluation:
    """The files take their places only once they are all whole."""
    if not export:
        return measure(None)
    with drafts_in(Path(export.folder)) as drafts:
        evaluation = measure(replace(export, folder=drafts))
        publish(
            Path(export.folder), {path.name: path for path in drafts.iterdir()}, evaluation.scores_digest()
        )
    return evaluation


def _training_people(dataset: Dataset, matchers: Sequence[Matcher], allowed: bool) -> int:
    everyone: set[str] = set()
    for matcher in matchers:
        if people := known_people(dataset, matcher.trained_on):
            overlap = (
                f"{matcher.name} was trained on {len(people)} of the {len(dataset.people)} people in "
                f"{dataset.name}, such as {people[0]}, so the figures would be too good"
            )
            if not allowed:
                raise InputError(f"{overlap}; use other people, or insist with --allow-training-people")
            log.warning("%s", overlap)
            everyone.update(people)
    return len(everyone)
