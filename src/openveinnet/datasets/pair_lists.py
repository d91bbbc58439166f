"""Read a list of pairs: a table with the columns probe and reference, or a face or speaker benchmark's."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from openveinnet.datasets import protocol
from openveinnet.datasets.bob_lists import read_bob_lists
from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.delimited import (
    HEADER_WITHIN,
    SEPARATORS,
    check_unique,
    count_lines,
    find_header,
    read_fields,
)
from openveinnet.datasets.files import is_image
from openveinnet.datasets.locating import Locator
from openveinnet.datasets.manifest import read_manifest
from openveinnet.datasets.protocol import LISTED, Pairs, Protocol, Side, grouped, manifest_protocol
from openveinnet.datasets.vocabulary import GROUPS, says_genuine, word
from openveinnet.support.errors import InputError

_COLUMNS = ("probe", "reference", "label", "group")
_WHAT_WORKS = (
    "give a CSV file with the columns probe and reference, lines of two paths with or without a label, "
    "LFW's pairs.txt, or the folder of a bob protocol"
)

log = logging.getLogger(__name__)

_Row = tuple[str, Capture, Capture, str, str]
"""Where it stands, the probe, the reference, the label if any, and the group."""


def read_protocol(path: Path, dataset: Dataset) -> Protocol:
    """The pairs that a file, or the folder of a bob protocol, lists. Raises `InputError`."""
    locator = Locator(dataset)
    if path.is_dir() or (path.is_file() and path.name.startswith("for_") and path.suffix in (".csv", ".lst")):
        found = read_bob_lists(path if path.is_dir() else path.parent, locator)
    elif not path.is_file():
        raise InputError(f"no such list of pairs: {path}")
    elif count_lines(path, protocol.MAX_PAIRS) > protocol.MAX_PAIRS:
        raise InputError(f"{path} has more than the limit of {protocol.MAX_PAIRS:,} lines")
    elif find_header(path, _COLUMNS[:2]):
        found = _protocol(_table_rows(path, locator), locator, path)
    elif find_header(path, ("path", "finger")):
        found = _manifest(path, locator)
    else:
        found = _protocol(_bare_rows(path, locator), locator, path)
    for group, pairs in found.items():
        if not len(pairs):
            raise InputError(f"{path} lists no pairs{'' if group == LISTED else f' in {group}'}")
        _warn_of_oddities(pairs, path)
    return found


def _manifest(path: Path, locator: Locator) -> Protocol:
    if not (found := manifest_protocol(read_manifest(path.absolute()))):
        raise InputError(f"{path} is a manifest without roles or groups; {_WHAT_WORKS}")
    for capture in (c for pairs in found.values() for side in pairs.sides for c in side.captures):
        if locator.find(str(capture.path), str(path)) != capture:
            raise InputError(f"{path} labels {capture.path} otherwise than the dataset; give it as both")
    return found


def _protocol(rows: Iterator[_Row], locator: Locator, path: Path) -> Protocol:
    places: dict[Capture, int] = {}
    groups: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for where, probe, reference, label, group in rows:
        if reference in locator.fakes:
            probe, reference = reference, probe
        if reference in locator.fakes:
            raise InputError(f"{where}: both captures are attacks")
        if label and says_genuine(label) is None:
            raise InputError(f"{where}: the label {label[:40]!r} says neither genuine (1) nor impostor (0)")
        if label and probe not in locator.fakes and says_genuine(label) != (probe.finger == reference.finger):
            raise InputError(
                f"{where}: the label is {label}, but the dataset has these as "
                f"captures of {probe.finger} and {reference.finger}"
            )
        if group != "train":
            groups[group].extend(places.setdefault(each, len(places)) for each in (probe, reference))
    if not groups:
        raise InputError(f"{path} lists no pairs")
    sides = tuple(Side.of([capture], capture in locator.fakes) for capture in places)
    listed = {name: Pairs(sides, *np.reshape(ends, (-1, 2)).T) for name, ends in groups.items()}
    return grouped({name: pairs.only(np.ones(len(pairs), bool)) for name, pairs in listed.items()})


def _table_rows(path: Path, locator: Locator) -> Iterator[_Row]:
    header, _, rows = find_header(path, _COLUMNS[:2]) or ([], "", iter(()))
    check_unique(header, _COLUMNS, path)
    for line, row in rows:
        cells, where = dict(zip(header, row, strict=True)), f"{path}, line {line}"
        if not (group := GROUPS.get(word(cells["group"])) if "group" in cells else LISTED):
            raise InputError(f"{where}: the group is {cells['group'][:40]!r}; write dev, eval or train")
        probe, reference = (locator.find(cells[column], where) for column in _COLUMNS[:2])
        yield where, probe, reference, cells.get("label", ""), group


def _bare_rows(path: Path, locator: Locator) -> Iterator[_Row]:
    """Whatever stands above the first pair is a title, unless it seems to name a capture."""
    for separator in SEPARATORS + " ":
        for start, row in islice(read_fields(path, separator), HEADER_WITHIN):
            named = (is_image(cell) or locator.knows(cell) for cell in filter(_is_name, row))
            if len(row) > 1 and (any(named) or _is_lfw(row) or sum("/" in cell for cell in row) == 2):
                rows = ((line, row) for line, row in read_fields(path, separator) if line >= start)
                yield from (_bare_row(row, locator, f"{path}, line {line}") for line, row in rows)
                return
    first = next(read_fields(path, " "), (0, []))[1]
    raise InputError(
        f"found no pair of the dataset's captures in {path}, which starts with {' '.join(first)[:80]!r}; "
        f"{_WHAT_WORKS}"
    )


def _bare_row(row: list[str], locator: Locator, where: str) -> _Row:
    if _is_lfw(row):
        folder, number, *other, last = row
        reference = locator.numbered(folder, number, where)
        return where, locator.numbered(other[0] if other else folder, last, where), reference, "", LISTED
    if len(row) == 3 and not _is_name(row[0]):
        row = [*row[1:], row[0]]
    if len(row) not in (2, 3):
        raise InputError(f"{where}: expected two paths and perhaps a label, not {len(row)} fields")
    reference, probe = (locator.find(name, where) for name in row[:2])
    return where, probe, reference, "".join(row[2:]), LISTED


def _is_name(cell: str) -> bool:
    return says_genuine(cell) is None


def _is_lfw(row: list[str]) -> bool:
    """`name 1 2` is a genuine pair, and `name 1 other 2` an impostor pair."""
    return len(row) in (3, 4) and row[1].isdecimal() and row[-1].isdecimal()


def _warn_of_oddities(pairs: Pairs, path: Path) -> None:
    """Repeats, and pairs of a capture with itself, get only a warning: published protocols have them."""
    codes = pairs.probes * len(pairs.sides) + pairs.references
    if repeats := len(codes) - len(np.unique(codes)):
        log.warning("%s repeats pairs: %d; each counts as often as it is listed", path, repeats)
    genuine = zip(pairs.probes[pairs.same_finger], pairs.references[pairs.same_finger], strict=True)
    captures = [set(side.captures) for side in pairs.sides]
    if selves := sum(not captures[probe].isdisjoint(captures[reference]) for probe, reference in genuine):
        log.warning("%s has pairs of a capture with itself: %d; they make the figures too good", path, selves)
