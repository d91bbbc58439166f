"""Enrol a whole dataset. What cannot be enrolled is listed, and the rest goes in."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from sqlalchemy import select

from openveinnet.capture import ImageSource, Kind, Pose, read_capture
from openveinnet.datasets import Dataset, load_dataset
from openveinnet.datasets.files import is_image
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.gallery import Gallery
from openveinnet.gallery.manifests import listed_in
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.profiles import Changes
from openveinnet.gallery.recognition.enrolment import FIRST_LABEL
from openveinnet.gallery.samples import MAX_CAPTURES, sensor_geometry
from openveinnet.gallery.sensor import signature
from openveinnet.gallery.storage.schema import events
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import ModelMatcher
from openveinnet.support.errors import CaptureRefusedError, InputError
from openveinnet.support.progress import progress_bar

VOTERS = 32
"""So many fingers, spread over a dataset, decide which sensor most of it comes from."""


@dataclass(frozen=True)
class LeftOut:
    path: str
    name: str
    finger: str
    reason: str


@dataclass
class BulkEnrolment:
    fingers: int = 0
    """How many of the dataset's fingers are now enrolled."""
    added: int = 0
    """Captures that were new."""
    refused: list[LeftOut] = field(default_factory=list)
    people_set: int = 0
    """Those whose rules, group or card are now as the manifest says."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class FingerResult:
    added: int | None = None
    """Captures that were new. None if the finger stays out."""
    refused: dict[int, str] = field(default_factory=dict)
    """Why each capture that stays out does, by its place from 0."""
    name_taken: bool = False
    """Whether it stays out only because nothing shows that the enrolled person of this name is the same."""
    settings_applied: bool = False


def fingers_by_person(dataset: Dataset) -> Iterator[tuple[str, dict[str, list[Path]]]]:
    """Each name, with its captures under their finger's label: the finger's id without the person's."""
    for name, captures in groupby(dataset.captures, lambda capture: capture.person):
        fingers: dict[str, list[Path]] = {}
        for capture in captures:
            label = capture.finger.removeprefix(name).lstrip("/_") or FIRST_LABEL
            fingers.setdefault(label, []).append(capture.path)
        yield name, fingers


def unused_files(dataset: Dataset) -> list[LeftOut]:
    """The pictures in its folder that are no captures of it. They have no name and no finger."""
    misplaced, unreadable = "it does not fit the folder's layout", "this format is not read; save it as PNG"
    return [
        LeftOut(str(path), "", "", misplaced if is_image(path.name) else unreadable)
        for path in dataset.left_out
    ]


def enroll_dataset(
    gallery: Gallery,
    dataset: Dataset | str | os.PathLike[str],
    *,
    same_people: bool = False,
    force: bool = False,
    keep_images: bool = False,
    kind: Kind | None = None,
    pose: Pose | None = None,
    progress: bool = False,
) -> BulkEnrolment:
    """Enrol each finger of a folder or manifest, by itself and durably. A second call adds nothing twice.

    A name that is taken gets new fingers only if one of the dataset's proves it to be the same person, or
    with `same_people`. A manifest's rules, groups and cards are checked first, with `force` as in
    `change_person`. Raises `GalleryError`; what was enrolled until then stays.
    """
    from openveinnet.evaluation.extraction import sample_images  # slow to import, for a door

    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, prefer_crops=(gallery.info().kind or kind) == "crop")
    listed = listed_in(dataset, force=force)
    total, unset = (
        BulkEnrolment(warnings=gallery.check_people(listed.people, force=force)),
        dict(listed.people),
    )
    fingers = {
        (name, label): paths for name, own in fingers_by_person(dataset) for label, paths in own.items()
    }
    voters = list(fingers)[:: len(fingers) // VOTERS + 1]
    usual = [voters[place] for place in majority(gallery, [fingers[each][0] for each in voters], kind, pose)]
    usual_paths = {path for each in usual for path in fingers[each]}
    sample = [capture for capture in dataset.captures if not usual or capture.path in usual_paths]
    settings, matcher = _sensor_of(gallery)
    geometry = sensor_geometry(matcher, settings, sample_images(sample), kind, pose)
    proven: set[str] = set()
    results: dict[tuple[str, str], FingerResult] = {}

    def enroll(name: str, label: str) -> None:
        results[name, label] = result = enroll_finger(
            gallery,
            name,
            label,
            fingers[name, label],
            same_person=same_people or name in proven,
            settings=unset.get(name),
            keep_images=keep_images,
            kind=geometry.kind,
            pose=geometry.pose,
        )
        if result.added is not None:
            proven.add(name)
        if result.settings_applied:
            del unset[name]

    with progress_bar("Enrolling", len(dataset.captures), progress) as advance:
        for finger in sorted(fingers, key=lambda finger: finger not in usual):
            enroll(*finger)
            advance(len(fingers[finger]))
        for name, label in fingers:
            if results[name, label].name_taken and name in proven:  # by a later finger
                enroll(name, label)
    total.people_set = len(listed.people) - len(unset)
    total.warnings += (f"the manifest's rules, group and card were not applied to {name}" for name in unset)
    total.warnings += (f"the manifest's column {column!r} is not used" for column in listed.ignored)
    for (name, label), paths in fingers.items():
        if (result := results[name, label]).added is not None:
            total.fingers, total.added = total.fingers + 1, total.added + result.added
        advice = "; if this is they, give --same-people" if result.name_taken else ""
        total.refused += (
            LeftOut(str(paths[n]), name, label, why + advice) for n, why in result.refused.items()
        )
    total.refused += unused_files(dataset)
    return total


def majority(
    gallery: Gallery, images: Sequence[ImageSource], kind: Kind | None, pose: Pose | None
) -> list[int]:
    """The places of the captures that come from the commonest sensor among them, to be enrolled first.

    A gallery's first enrolment decides its sensor. Once that is known, the list is empty.
    """
    settings, matcher = _sensor_of(gallery)
    if settings.signatures:
        return []
    seen = {}
    for place, source in enumerate(images):
        with suppress(InputError, CaptureRefusedError):  # its enrolment will say why
            geometry = sensor_geometry(matcher, settings, [image := read_capture(source)], kind, pose)
            seen[place] = geometry, signature.signature_of(image, geometry)
    groups = [[place for place in seen if signature.alike(*one, *seen[place])] for one in seen.values()]
    return max(groups, key=len, default=[])


def enroll_finger(
    gallery: Gallery,
    name: str,
    label: str,
    images: Sequence[ImageSource],
    *,
    same_person: bool,
    keep_images: bool,
    kind: Kind | None,
    pose: Pose | None,
    settings: Changes | None = None,
    by: str | None = None,
) -> FingerResult:
    """Enrol those of the captures that are usable and agree. A finger that the person has keeps its label.

    `settings`, which `check_people` has passed, are applied first, so that the finger never opens without
    them. Somebody who has this name already gets them only once the finger shows that they are meant.
    """
    result, places = FingerResult(), range(len(images))
    has_fingers, had_fingers = _history(gallery, name)
    if had_fingers and not (has_fingers or same_person):  # an old folder must not bring a leaver back
        why = f"the fingers of {name} were erased"
        return FingerResult(refused=dict.fromkeys(places, why), name_taken=True)
    if settings and (same_person or not has_fingers):
        if reason := _apply(gallery, name, settings, by):
            return FingerResult(refused=dict.fromkeys(places, reason))
        result.settings_applied = True
    usable: list[int] = []
    for place, image in enumerate(images):
        if len(usable) == MAX_CAPTURES:
            result.refused[place] = f"a finger holds up to {MAX_CAPTURES} captures"
        elif reason := _refusal(gallery, image, kind, pose, by):
            result.refused[place] = reason
        else:
            usable.append(place)
    tried = {label}
    while usable and result.added is None:
        given = [images[place] for place in usable]
        try:
            result.added = gallery.enroll(
                name,
                given,
                label,
                keep_images=keep_images,
                same_person=same_person,
                kind=kind,
                pose=pose,
                by=by,
            ).added
        except GalleryError:
            raise
        except (InputError, CaptureRefusedError) as error:
            conflict = error if isinstance(error, ConflictError) else ConflictError()
            if conflict.label and conflict.label not in tried:
                tried.add(label := conflict.label)
                continue
            odd = [usable[place] for place in conflict.captures[:1]]
            result.refused |= dict.fromkeys(odd or usable, str(error))
            result.name_taken = conflict.code == "name_taken"
            usable = [place for place in usable if place not in result.refused]
    if settings and not result.settings_applied and result.added is not None:
        if reason := _apply(gallery, name, settings, by):
            result.refused |= dict.fromkeys(usable, reason)
        result.settings_applied = not reason
    return result


def _history(gallery: Gallery, name: str) -> tuple[bool, bool]:
    """Whether somebody of this name has fingers, and whether the log says that any of theirs were erased."""
    name = unicodedata.normalize("NFC", name.strip())
    erasure = select(events.c.id).filter_by(name=name, action="remove").limit(1)
    with gallery.store.records() as records:
        return bool(records.of_person(name)), records.connection.scalar(erasure) is not None


def _apply(gallery: Gallery, name: str, settings: Changes, by: str | None) -> str | None:
    """Set a person's rules, group and card. Returns the reason if that is refused."""
    try:
        save = gallery.change_person if gallery.profiles([clean_name(name)]) else gallery.add_person
        save(name, force=True, by=by, **settings)
    except GalleryError:
        raise
    except InputError as error:
        return f"the rules, group and card cannot be set: {error}"
    return None


def _sensor_of(gallery: Gallery) -> tuple[Settings, ModelMatcher]:
    with gallery.store.records() as records:
        return records.settings, gallery.store.matcher(records)


def _refusal(
    gallery: Gallery, image: ImageSource, kind: Kind | None, pose: Pose | None, by: str | None
) -> str | None:
    try:
        return gallery.preview(image, kind=kind, pose=pose, by=by).refusal
    except GalleryError:
        raise
    except InputError as error:
        return str(error)
