"""Read a CSV manifest: one row per capture, with the columns path, person, finger and session."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath

from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.errors import InputError

MAX_MEGABYTES = 64
_COLUMNS = ("path", "person", "finger", "session")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # rows; a title or a note may come first


def read_manifest(manifest: Path) -> Dataset:
    """The dataset that the file at the absolute path `manifest` lists."""
    captures = []
    lines: dict[Path, int] = {}
    spellings: dict[tuple[str, str], str] = {}
    for line, cells in _records(manifest):
        where = f"{manifest}, line {line}"
        capture = _capture(cells, manifest.parent, where)
        if lines.setdefault(capture.path, line) != line:
            raise InputError(f"{where}: {cells['path']} is already listed on line {lines[capture.path]}")
        for column, label in (("person", capture.person), ("finger", capture.finger)):
            first = spellings.setdefault((column, _loosely(label)), label)
            if first != label:
                raise InputError(
                    f"{where}: {column} '{label}' is '{first}' but for letter case or a stray mark"
                )
        captures.append(capture)
    if not captures:
        raise InputError(f"{manifest} lists no captures")
    return Dataset(manifest.stem, "manifest", tuple(captures))


def _loosely(label: str) -> str:
    """What two spellings of one label share. Taken as two fingers, they would distort every rate."""
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
    return "/".join(part.strip(" .,;") for part in visible.casefold().split("/"))


def _capture(cells: dict[str, str], folder: Path, where: str) -> Capture:
    for column, cell in cells.items():
        if not cell and column != "session":
            raise InputError(f"{where}: the {column} is empty")
    path = folder / cells["path"].replace("\\", "/")
    # Unlike Path.is_file, this answers False for a name that is too long or holds a null character.
    if not os.path.isfile(path):  # noqa: PTH113
        if PureWindowsPath(cells["path"]).drive:
            raise InputError(
                f"{where}: {cells['path']} is not on this machine; use paths relative to {folder}"
            )
        raise InputError(f"{where}: no such file: {path}")
    labels = {column: unicodedata.normalize("NFC", " ".join(cell.split())) for column, cell in cells.items()}
    finger = f"{labels['person']}/{labels['finger']}" if "person" in labels else labels["finger"]
    # A linked file keeps its own name, which may tell its layout.
    path = path.parent.resolve() / path.name
    return Capture(path, labels.get("person", finger), finger, labels.get("session") or None)


def _records(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row below the header."""
    text = _read_text(manifest)
    for separator in _SEPARATORS:
        rows = _rows(text, separator, manifest)
        for _, row in islice(rows, _HEADER_WITHIN):
            header = [cell.casefold() for cell in row]
            if "path" in header and "finger" in header:
                return _below_header(header, rows, manifest)
    raise InputError(
        f"{manifest} has no header with the columns path and finger (person and session are optional), "
        f"separated by commas, semicolons or tabs; it starts with {text.strip()[:60]!r}"
    )


def _below_header(
    header: list[str], rows: Iterator[tuple[int, list[str]]], manifest: Path
) -> Iterator[tuple[int, dict[str, str]]]:
    for column in _COLUMNS:
        if header.count(column) > 1:
            raise InputError(f"{manifest} has two columns named {column}")
    # Under a misspelt `person`, everybody's `left index` would silently become one finger.
    if "person" not in header and (unknown := [name for name in header if name and name not in _COLUMNS]):
        raise InputError(f"{manifest} has no column named person; rename or remove the column '{unknown[0]}'")
    for line, row in rows:
        if any(row[len(header) :]):
            raise InputError(
                f"{manifest}, line {line}: more cells than columns; quote cells with a separator"
            )
        if [cell.casefold() for cell in row] != header:  # joined files repeat their header
            cells = dict(zip(header, row + [""] * len(header), strict=False))
            yield line, {column: cells[column] for column in _COLUMNS if column in cells}


def _rows(text: str, separator: str, manifest: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{manifest}, line {reader.line_num}: {error}") from error


def _read_text(manifest: Path) -> str:
    try:
        if manifest.stat().st_size > MAX_MEGABYTES * 2**20:
            raise InputError(f"{manifest} is too large for a manifest (the limit is {MAX_MEGABYTES} MB)")
        return manifest.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{manifest} is not UTF-8 text; give a dataset's folder, or a manifest saved as 'CSV UTF-8'"
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {manifest}: {error.strerror}") from error
