"""Digests by which a model knows the people it was trained on, wherever their captures turn up.

A capture has up to three kinds, all short and one-way. Models store them, so the recipes are fixed:
- its published dataset and person id, which survives re-encoding and choosing other captures;
- its file's content, which survives moving and renaming;
- its person id with the content of its folder's first image, which ties together the captures of one
  folder when manifests or prepared parts divide them, yet tells two unrelated folders named `001` apart.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from openveinnet.capture import read_capture
from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.files import is_image
from openveinnet.datasets.folders import PARTS
from openveinnet.datasets.published import recognise
from openveinnet.errors import InputError


def person_digests(dataset: Dataset) -> frozenset[str]:
    """What a model trained on `dataset` stores as `Matcher.trained_on`. Reads every file."""
    return frozenset(digest for _, digest, _ in _digests(dataset))


def known_people(dataset: Dataset, digests: frozenset[str]) -> tuple[str, ...]:
    """The people of `dataset` who bear any of `digests`."""
    if not digests:
        return ()
    people: dict[str, None] = {}
    for capture, digest, witness in _digests(dataset):
        if (
            digest in digests
            and capture.person not in people
            and (witness is None or _shows_something(witness))
        ):
            people[capture.person] = None
    return tuple(people)


def _digests(dataset: Dataset) -> Iterator[tuple[Capture, str, Path | None]]:
    """Each capture's digests, with the file whose content a digest rests on."""
    content, first_images = cache(_content), cache(_first_images)
    for capture in dataset.captures:
        if entry := recognise(capture.path):
            yield capture, _digest(f"person/{entry.layout}/{int(entry.person)}"), None
        if own := content(capture.path):
            yield capture, own, capture.path
        for image in first_images(capture.path.parent):
            if first := content(image):
                yield capture, _digest(f"folder/{first}/{capture.person}"), image


def _first_images(folder: Path) -> list[Path]:
    """The first image of a folder, and of its twin in the other part if these are prepared folders."""
    folders = [folder]
    if folder.parent.name.lower() in PARTS:
        parts = (part for part in folder.parents[1].glob("*") if part.name.lower() in PARTS)
        folders = [part / folder.name for part in parts]
    listings = ([path for path in twin.glob("*") if is_image(path.name)] for twin in folders)
    return [min(images) for images in listings if images]


def _content(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return _digest(hashlib.file_digest(file, "sha256").hexdigest()) if file.peek(1) else None
    except OSError:
        return None


def _shows_something(path: Path) -> bool:
    """Unrelated datasets can share a broken file or a blank frame."""
    try:
        image = read_capture(path)
    except InputError:
        return False
    return bool(image.min() < image.max())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
