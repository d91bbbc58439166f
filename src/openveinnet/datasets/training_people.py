"""Digests by which a model knows the people it was trained on, wherever their captures turn up.

A capture has up to three kinds, all short and one-way. Models store them, so the recipes are fixed:
- its published dataset and person id, which survives re-encoding and choosing other captures;
- its file's content, which survives moving and renaming;
- its person id with the content of its folder's first image, which ties together the captures of one
  folder when manifests or prepared parts divide them, yet tells two unrelated folders named `001` apart.
  In a folder of several people the id may be only a manifest's own numbering, so file names must bear it out.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from openveinnet.capture import read_capture
from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.files import is_image
from openveinnet.datasets.folders import PARTS
from openveinnet.datasets.published import recognise
from openveinnet.support.errors import InputError


def person_digests(dataset: Dataset) -> frozenset[str]:
    """What a model trained on `dataset` stores as `Matcher.trained_on`. Reads every file."""
    return frozenset(digest for _, digest, _ in _digests(dataset))


def known_people(dataset: Dataset, digests: frozenset[str]) -> tuple[str, ...]:
    """The people of `dataset` who bear any of `digests`."""
    if not digests:
        return ()
    people: dict[str, None] = {}
    for capture, digest, holds in _digests(dataset, digests):
        if digest in digests and capture.person not in people and holds():
            people[capture.person] = None
    return tuple(people)


def _digests(
    dataset: Dataset, known: frozenset[str] = frozenset()
) -> Iterator[tuple[Capture, str, Callable[[], bool]]]:
    """Each capture's digests, each with a check that finding it among the `known` is no accident."""
    content, first_images = cache(_content), cache(_first_images)

    @cache
    def owners() -> dict[tuple[Path, str], set[str]]:
        found = defaultdict(set)
        for capture in dataset.captures:
            for stem in _stems(capture.path):
                found[stem].add(capture.person)
        return found

    @cache
    def trained_stems(folder: Path) -> set[tuple[Path, str]]:
        images = (path for path in folder.glob("*") if is_image(path.name))
        return {stem for path in images if content(path) in known for stem in _stems(path)}

    def is_same_person(capture: Capture, first_image: Path) -> bool:
        """Has the person the folder alone, or a name for an id, or files named like some trained on?"""
        own = next((stem for stem in _stems(capture.path) if len(owners()[stem]) == 1), None)
        numbered = any(map(str.isdigit, capture.person))
        if numbered and own != (capture.path.parent, "") and own not in trained_stems(capture.path.parent):
            return False
        return _shows_something(first_image)

    for capture in dataset.captures:
        if entry := recognise(capture.path):
            yield capture, _digest(f"person/{entry.layout}/{int(entry.person)}"), lambda: True
        if own := content(capture.path):
            yield capture, own, partial(_shows_something, capture.path)
        for image in first_images(capture.path.parent):
            if first := content(image):
                digest = _digest(f"folder/{first}/{capture.person}")
                yield capture, digest, partial(is_same_person, capture, image)


def _stems(path: Path) -> list[tuple[Path, str]]:
    """The folder with each start of the file's name, from none of it on, in whole words and numbers."""
    ends = [0, *(match.end() for match in re.finditer(r"\d+|[^\W\d_]+", path.stem))]
    return [(path.parent, path.stem[:end]) for end in ends]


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
    """Whether the file is readable and not blank. Unrelated datasets may share a file that is not."""
    try:
        image = read_capture(path)
    except InputError:
        return False
    return bool(image.min() < image.max())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
