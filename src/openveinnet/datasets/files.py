"""Find the image files under a folder, leaving out what operating systems and archivers add."""

import os
from pathlib import Path

from openveinnet.capture import IMAGE_SUFFIXES
from openveinnet.errors import InputError


def is_image(name: str) -> bool:
    return not _is_clutter(name) and name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def find_images(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """Every image at any depth. Links are followed, except back into a folder `above`."""
    real = folder.resolve()
    if real in above:
        return []
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot list {folder}: {error.strerror}") from error
    images = []
    for entry in entries:
        if entry.is_dir():
            if not _is_clutter(entry.name):
                images += find_images(folder / entry.name, above | {real})
        elif is_image(entry.name):
            images.append(folder / entry.name)
    return images


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in {"__macosx", "@eadir", "$recycle.bin"}
