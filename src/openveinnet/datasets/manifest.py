"""Read a CSV manifest: one row per capture, with the columns path, person, finger, session and others."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath

from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.delimited import check_unique, count_lines, find_header, loosely, read_lines
from openveinnet.datasets.vocabulary import says_attack
from openveinnet.support.errors import InputError

MAX_MEGABYTES = 64
MAX_LINES = 1_000_000
MAX_LABEL = 255  # characters, as in a folder's name
_COLUMNS = ("path", "person", "finger", "session")
_ATTACK_COLUMNS = ("attack", "attack_type")
_KNOWN = (*_COLUMNS, *_ATTACK_COLUMNS, "role", "group", "template")


def read_manifest(
    manifest: Path, folder: Path | None = None, exists: Callable[[Path], bool] = os.path.isfile
) -> Dataset:
    """The dataset that the file at the absolute path `manifest` lists, from `folder` or else from its own."""
    captures: list[Capture] = []
    fakes: list[Capture] = []
    columns: dict[str, dict[Path, str]] = {}
    lines: dict[Path, int] = {}
    spellings: dict[tuple[str, str], str] = {}
    owners: dict[str, str] = {}
    for line, cells in _records(manifest):
        where = f"{manifest}, line {line}"
        known = {name: cells[name] for name in _COLUMNS if name in cells}
        capture = _capture(known, folder or manifest.parent, exists, where)
        if lines.setdefault(capture.path, line) != line:
            raise InputError(f"{where}: {cells['path']} is already listed on line {lines[capture.path]}")
        if (owner := owners.setdefault(capture.finger, capture.person)) != capture.person:
            raise InputError(
                f"{where}: '{owner}' and '{capture.person}' both have a finger '{capture.finger}'; "
                "leave the slashes out of these labels"
            )
        labels = {"person": capture.person, "finger": capture.finger, "session": capture.session or ""}
        for column, label in labels.items():
            first = spellings.setdefault((column, loosely(label)), label)
            if first != label:
                raise InputError(
                    f"{where}: {column} {label!r} is {first!r} but for letter case or a stray mark"
                )
        is_fake = any(says_attack(cells.get(column, "")) for column in _ATTACK_COLUMNS)
        (fakes if is_fake else captures).append(capture)
        for column, cell in cells.items():
            if cell and column not in _COLUMNS:
                value = spellings.setdefault((column, loosely(cell)), " ".join(cell.split()))
                columns.setdefault(column, {})[capture.path] = value
    if not captures:
        raise InputError(f"{manifest} lists no captures{' but attacks' if fakes else ''}")
    fingers = {capture.finger for capture in captures}
    if lone := next((fake for fake in fakes if fake.finger not in fingers), None):
        raise InputError(
            f"{manifest}, line {lines[lone.path]}: the attacked finger '{lone.finger}' has no real capture"
        )
    # Many datasets have a `manifest.csv`, so that name would not tell them apart in a report.
    name = manifest.parent.resolve().name if manifest.stem.lower() == "manifest" else manifest.stem
    return Dataset(
        name,
        "manifest",
        tuple(captures),
        fakes=tuple(fakes),
        columns=columns,
        folder=manifest.parent.resolve(),
    )


def _capture(cells: dict[str, str], folder: Path, exists: Callable[[Path], bool], where: str) -> Capture:
    for column, cell in cells.items():
        if not cell and column != "session":
            raise InputError(f"{where}: the {column} is empty")
        if len(cell) > MAX_LABEL and column != "path":
            raise InputError(f"{where}: the {column} is longer than the limit of {MAX_LABEL} characters")
    typed = cells["path"].replace("\\", "/")
    # macOS spells an accent as two characters, and other systems as one.
    spellings = typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)
    # Unlike Path.is_file, os.path.isfile answers False for a name that is too long or holds a null character.
    path = next(filter(exists, (folder / spelling for spelling in spellings)), None)
    if path is None:
        if PureWindowsPath(cells["path"]).drive:
            raise InputError(
                f"{where}: {cells['path']} is not on this machine; use paths relative to {folder}"
            )
        raise InputError(f"{where}: no such file: {folder / typed}")
    labels = {column: unicodedata.normalize("NFC", " ".join(cell.split())) for column, cell in cells.items()}
    finger = f"{labels['person']}/{labels['finger']}" if "person" in labels else labels["finger"]
    # A linked file keeps its own name, which may tell its layout.
    path = path.parent.resolve() / path.name
    return Capture(path, labels.get("person", finger), finger, labels.get("session") or None)


def _records(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the named cells of each row below the header."""
    if manifest.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{manifest} is too large for a manifest (the limit is {MAX_MEGABYTES} MB)")
    if count_lines(manifest, MAX_LINES) > MAX_LINES:
        raise InputError(f"{manifest} has more than the limit of {MAX_LINES:,} lines")
    if not (found := find_header(manifest, ("path", "finger"))):
        start = next((line.strip() for line in read_lines(manifest) if line.strip()), "")
        raise InputError(
            f"{manifest} has no header with the columns path and finger (person and session are optional), "
            f"separated by commas, semicolons or tabs; it starts with {start[:60]!r}"
        )
    header, _, rows = found
    check_unique(header, _COLUMNS, manifest)
    # Refuse a misspelt `person` column: if it were ignored, everybody's `left index` would be one finger.
    if "person" not in header and (unknown := [name for name in header if name and name not in _KNOWN]):
        raise InputError(
            f"{manifest} has no column named person; add one, or rename or remove the column '{unknown[0]}'"
        )
    places: dict[str, int] = {}
    for place, column in enumerate(header):
        if column:  # a repeated column is numbered, so that it is not lost
            places[f"{column}_{place + 1}" if column in places else column] = place
    for line, row in rows:
        yield line, {column: row[place] for column, place in places.items()}
