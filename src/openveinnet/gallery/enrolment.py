"""Add captures to a finger, if they agree with each other and belong to nobody else."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.capture import Geometry
from openveinnet.errors import InputError
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.results import Enrolment
from openveinnet.gallery.samples import MAX_CAPTURES, Sample
from openveinnet.gallery.search import SHORTLIST, Index, ranked
from openveinnet.gallery.storage.records import Records, Reference, stacked
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import ModelMatcher
from openveinnet.matchers.thresholds import Thresholds

MAX_FINGERS = 10
FIRST_LABEL = "default"

# How often another finger passes for this one. Lenient, as varied captures make the best references.
_AGREEMENT_FMR = 1e-3
# How often a new finger is mistaken for one of those enrolled. Strict, as a mistake turns a person away.
_DUPLICATE_FPIR = 1e-4


@dataclass(frozen=True)
class NewCapture:
    """A capture to enrol. `title` names it in messages, and `image` is set if it is to be kept."""

    title: str
    template: Bytes
    image: bytes | None

    @classmethod
    def of(cls, sample: Sample, matcher: ModelMatcher, geometry: Geometry, keep_image: bool) -> Self:
        return cls(sample.title, sample.template(matcher, geometry), sample.to_png() if keep_image else None)


def add(
    store: Store,
    index: Index,
    records: Records,
    name: str,
    finger: str | None,
    captures: list[NewCapture],
    force: bool,
) -> Enrolment:
    """Check and store under one write lock, so that two callers cannot enrol one finger under two names."""
    theirs = records.of_person(name)
    label = _choose_label(name, finger, theirs)
    enrolled = [reference for reference in theirs if reference.finger == label]
    new = {capture.template.tobytes(): capture for capture in captures}
    for reference in enrolled:  # a call whose answer was lost can be repeated safely
        if (known := new.pop(reference.template, None)) and known.image:
            records.rewrite(reference, known.image)
    total = len(enrolled) + len(new)
    if total > MAX_CAPTURES:
        raise InputError(f"a finger holds up to {MAX_CAPTURES} captures, and this one would have {total}")
    if new and not force:
        matcher, thresholds = store.matcher(records), store.thresholds(records)
        templates = np.stack([capture.template for capture in new.values()])
        _check_agreement(matcher, thresholds, enrolled, list(new.values()), captures)
        _check_unclaimed(records, index, matcher, thresholds, name, templates)
    if new:
        records.add(name, label, [(template, capture.image) for template, capture in new.items()])
    return Enrolment(name, label, len(new), total)


def _choose_label(name: str, finger: str | None, theirs: list[Reference]) -> str:
    """Without a label, captures join the person's only finger."""
    labels = list(dict.fromkeys(reference.finger for reference in theirs))
    if finger is None and len(labels) > 1:
        raise InputError(f"{name} has several fingers ({', '.join(labels)}); give the label of one")
    label = finger or (labels[0] if labels else FIRST_LABEL)
    if label not in labels and len(labels) >= MAX_FINGERS:
        raise InputError(f"{name} has {MAX_FINGERS} fingers enrolled, which is the limit")
    return label


def _check_agreement(
    matcher: ModelMatcher,
    thresholds: Thresholds,
    enrolled: list[Reference],
    new: list[NewCapture],
    given: list[NewCapture],
) -> None:
    """Each new capture must match an enrolled one, or else the most others, directly or through new ones."""
    known, probes = len(enrolled), np.stack([capture.template for capture in new])
    templates = np.concatenate([stacked(enrolled), probes]) if enrolled else probes
    linked = np.eye(len(templates), dtype=bool)
    linked[:known, :known] = True
    least = thresholds.nearest(_AGREEMENT_FMR / max(len(templates) - 1, 1))
    linked[known:] |= matcher.compare(probes, templates) >= least
    linked = np.linalg.matrix_power(linked | linked.T, len(templates))
    sizes = linked.sum(axis=1)
    anchor = 0 if enrolled else int(sizes.argmax())
    odd = [capture for capture, joined in zip(new, linked[anchor, known:], strict=True) if not joined]
    if not odd:
        return
    strays = {capture.template.tobytes() for capture in odd}
    places = tuple(place for place, capture in enumerate(given) if capture.template.tobytes() in strays)
    if not enrolled:
        tied = (sizes == sizes.max()).sum() > sizes.max()
        raise ConflictError(
            f"{odd[0].title} does not show the same finger as {new[anchor].title}; "
            "enrol one finger at a time",
            captures=() if tied else places,
        )
    raise ConflictError(
        f"{odd[0].title} does not match the finger of {enrolled[0].name} labelled {enrolled[0].finger}; "
        "take it again or, for another finger of the same person, give another label",
        captures=places,
    )


def _check_unclaimed(
    records: Records, index: Index, matcher: ModelMatcher, thresholds: Thresholds, name: str, new: Bytes
) -> None:
    for template in new:
        ids, references = index.shortlist(records, matcher, template, SHORTLIST)
        rival = next((c for c in ranked(records, matcher, template, ids) if c.name != name), None)
        if rival and rival.score >= thresholds.nearest(_DUPLICATE_FPIR / (references * len(new))):
            raise ConflictError(f"this finger is already enrolled for {rival.name}, labelled {rival.finger}")
