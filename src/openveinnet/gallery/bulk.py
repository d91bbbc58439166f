"""Enrol a whole dataset. What cannot be enrolled is listed, and the rest goes in."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from openveinnet.capture import ImageSource, Kind, Pose
from openveinnet.datasets import Dataset, load_dataset
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.gallery import Gallery
from openveinnet.gallery.recognition.enrolment import FIRST_LABEL
from openveinnet.gallery.samples import MAX_CAPTURES, sensor_geometry
from openveinnet.progress import progress_bar


@dataclass(frozen=True)
class LeftOut:
    path: str
    name: str
    finger: str
    reason: str


@dataclass
class BulkEnrolment:
    fingers: int = 0
    """Of the dataset's, those that are now enrolled."""
    added: int = 0
    """Captures that were new."""
    refused: list[LeftOut] = field(default_factory=list)


def fingers_by_person(dataset: Dataset) -> Iterator[tuple[str, dict[str, list[Path]]]]:
    """Each name, with its captures under their finger's label: the finger's id without the person's."""
    for name, captures in groupby(dataset.captures, lambda capture: capture.person):
        fingers: dict[str, list[Path]] = {}
        for capture in captures:
            label = capture.finger.removeprefix(name).lstrip("/_") or FIRST_LABEL
            fingers.setdefault(label, []).append(capture.path)
        yield name, fingers


def enroll_dataset(
    gallery: Gallery,
    dataset: Dataset | str | os.PathLike[str],
    *,
    same_people: bool = False,
    keep_images: bool = False,
    kind: Kind | None = None,
    pose: Pose | None = None,
    progress: bool = False,
) -> BulkEnrolment:
    """Enrol each finger of a folder or manifest, by itself and durably. A second call adds nothing twice.

    A name that is taken gets new fingers only if one of the dataset's proves it to be the same person, or
    with `same_people`. Raises `GalleryError`; what was enrolled until then stays.
    """
    from openveinnet.evaluation.extraction import sample_images  # slow to import, for a door

    with gallery.store.records() as records:
        settings, matcher = records.settings, gallery.store.matcher(records)
    if not isinstance(dataset, Dataset):
        crops = (settings.geometry.kind if settings.geometry else kind) == "crop"
        dataset = load_dataset(dataset, prefer_crops=crops)
    geometry = sensor_geometry(matcher, settings, sample_images(dataset.captures), kind, pose)
    enroll = partial(enroll_finger, gallery, keep_images=keep_images, kind=geometry.kind, pose=geometry.pose)
    enrolled = {person.name: {finger.label for finger in person.fingers} for person in gallery.people()}
    result = BulkEnrolment()
    with progress_bar("Enrolling", len(dataset.captures), progress) as advance:
        for name, fingers in fingers_by_person(dataset):
            theirs = enrolled.get(spelt(name), set())
            proven = same_people or not theirs
            for label in sorted(fingers, key=lambda label: spelt(label) not in theirs):
                paths = fingers[label]
                if proven or spelt(label) in theirs:
                    added, reasons = enroll(name, label, paths)
                else:
                    taken = f"{name} is enrolled with other fingers; if this is they, give --same-people"
                    added, reasons = None, dict.fromkeys(range(len(paths)), taken)
                if added is not None:
                    proven, result.fingers, result.added = True, result.fingers + 1, result.added + added
                result.refused += (LeftOut(str(paths[n]), name, label, why) for n, why in reasons.items())
                advance(len(paths))
    return result


def spelt(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def enroll_finger(
    gallery: Gallery,
    name: str,
    label: str,
    images: Sequence[ImageSource],
    *,
    keep_images: bool,
    kind: Kind | None,
    pose: Pose | None,
    by: str | None = None,
) -> tuple[int | None, dict[int, str]]:
    """How many captures were new, or None if the finger stays out; and why each that stays out does."""
    usable: list[int] = []
    reasons: dict[int, str] = {}
    for place, image in enumerate(images):
        if len(usable) == MAX_CAPTURES:
            reasons[place] = f"a finger holds up to {MAX_CAPTURES} captures"
        elif reason := _refusal(gallery, image, kind, pose, by):
            reasons[place] = reason
        else:
            usable.append(place)
    while usable:
        try:
            given = [images[place] for place in usable]
            enrolment = gallery.enroll(
                name, given, label, keep_images=keep_images, kind=kind, pose=pose, by=by
            )
            return enrolment.added, reasons
        except GalleryError:
            raise
        except (InputError, CaptureRefusedError) as error:
            odd = error.captures[:1] if isinstance(error, ConflictError) else ()
            reasons |= dict.fromkeys([usable[place] for place in odd] or usable, str(error))
            usable = [place for place in usable if place not in reasons]
    return None, reasons


def _refusal(
    gallery: Gallery, image: ImageSource, kind: Kind | None, pose: Pose | None, by: str | None
) -> str | None:
    try:
        return gallery.preview(image, kind=kind, pose=pose, by=by).refusal
    except GalleryError:
        raise
    except InputError as error:
        return str(error)
