"""Find the image files under a folder, leaving out what operating systems and archivers add."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

from openveinnet.capture import IMAGE_SUFFIXES
from openveinnet.support.errors import InputError

MAX_ENTRIES = 1_000_000  # files and folders
MAX_DEPTH = 32

INSPECTION_FILE = "inspection.json"
CONTACT_SHEET = re.compile(r"sheet-\d{3,}\.png")

_OTHER_PICTURE = re.compile(
    r".*\.(hei[cf]|hif|avif|jxl|jp2|jfif|dng|raw|cr[23]|nef|arw|mov|mp4)", re.IGNORECASE
)


def is_image(name: str) -> bool:
    return not _is_clutter(name) and name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def is_picture(name: str) -> bool:
    """An image, or what a phone or a camera saves in a format that is not read here."""
    return is_image(name) or (not _is_clutter(name) and bool(_OTHER_PICTURE.fullmatch(name)))


def find_images(root: Path, wanted: Callable[[str], bool] = is_image) -> list[Path]:
    """Every image below `root`. Links are followed, except back into a folder above. Raises `InputError`."""
    seen = count(1)

    def walk(folder: str, above: frozenset[str]) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in above:
            return
        if len(above) > MAX_DEPTH:
            raise InputError(f"{root} has folders deeper than the limit of {MAX_DEPTH} levels")
        for entry in _entries(folder):
            if next(seen) > MAX_ENTRIES:
                raise InputError(f"{root} holds more than the limit of {MAX_ENTRIES:,} files and folders")
            if _is_folder(entry):
                if not _is_clutter(entry.name):
                    yield from walk(entry.path, above | {real})
            elif wanted(entry.name):
                yield entry.path

    return [Path(image) for image in list(walk(str(root), frozenset()))]


def pictures_among(files: list[Path]) -> list[Path]:
    """The pictures that `find_images` would find, of files that are given from their folder's name on."""
    inspected = {file.parent for file in files if file.name == INSPECTION_FILE}
    return sorted(
        file
        for file in files
        if is_picture(file.name)
        and not any(map(_is_clutter, file.parts[1:]))
        and not (file.parent in inspected and CONTACT_SHEET.fullmatch(file.name))
    )


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(islice(listing, MAX_ENTRIES + 1), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot list {folder}: {error.strerror}") from error
    # Skip the output of `inspect`: its contact sheets would be taken for captures of one more finger.
    if any(entry.name == INSPECTION_FILE for entry in entries):
        return [entry for entry in entries if not CONTACT_SHEET.fullmatch(entry.name)]
    return entries


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # such as a link to itself
        return False


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in {"__macosx", "@eadir", "$recycle.bin"}
