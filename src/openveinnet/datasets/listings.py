"""Read a dataset from the list of its files, which lie on another machine."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from openveinnet.datasets.dataset import Dataset
from openveinnet.datasets.files import MAX_DEPTH, MAX_ENTRIES, pictures_among
from openveinnet.datasets.folders import read_layout
from openveinnet.datasets.manifest import read_manifest
from openveinnet.support.errors import InputError


def read_listing(paths: Iterable[str], manifest: tuple[str, bytes] | None, *, prefer_crops: bool) -> Dataset:
    """`paths` start with their folder's name, and so do the captures'. `manifest` is a path and its content.

    No path is opened, and none can name a file of this machine.
    """
    files = [Path(path) for path in paths if path]
    if len(files) > MAX_ENTRIES or any(len(file.parts) > MAX_DEPTH + 2 for file in files):
        raise InputError(f"a folder may hold up to {MAX_ENTRIES:,} files, in up to {MAX_DEPTH} levels")
    inside = all(len(file.parts) > 1 and not file.anchor and ".." not in file.parts for file in files)
    if not inside or len(roots := {file.parts[0] for file in files}) != 1:
        raise InputError("give the files of one folder, by paths that start with its name")
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch).resolve()
        try:
            if manifest:
                dataset = _from_manifest(base, files, *manifest)
            else:
                images = [base / image for image in pictures_among(files)]
                dataset = read_layout(base / roots.pop(), images, prefer_crops)
        except InputError as error:
            raise InputError(str(error).replace(f"{base}{os.sep}", "")) from error
    captures = tuple(replace(capture, path=capture.path.relative_to(base)) for capture in dataset.captures)
    left_out = tuple(path.relative_to(base) for path in dataset.left_out)
    columns = {
        column: {path.relative_to(base): cell for path, cell in cells.items()}
        for column, cells in dataset.columns.items()
    }
    return Dataset(dataset.name, dataset.layout, captures, left_out, columns=columns)


def _from_manifest(base: Path, files: list[Path], path: str, content: bytes) -> Dataset:
    if Path(path) not in files:
        raise InputError("the manifest's own path must be among the folder's")
    copy, listed = base / ".manifest", {str(base / file) for file in files}
    copy.write_bytes(content)
    try:
        return read_manifest(copy, (base / path).parent, lambda file: os.path.normpath(file) in listed)
    except InputError as error:
        raise InputError(str(error).replace(str(copy), path, 1)) from error
