"""Read a protocol of bob.bio.base: a folder for each group, with the lists of references and of probes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from openveinnet.datasets import protocol
from openveinnet.datasets.dataset import Capture
from openveinnet.datasets.delimited import count_lines, find_header, read_fields
from openveinnet.datasets.locating import Locator
from openveinnet.datasets.protocol import DEV, EVAL, Pairs, Protocol, Side, grouped
from openveinnet.support.errors import InputError

_ENROLLING, _PROBING, _MATCHING = "for_enrolling.csv", "for_probing.csv", "for_matching.csv"
_MODELS, _PROBES, _SCORES = "for_models.lst", "for_probes.lst", "for_scores.lst"  # the older form

_Member = tuple[str, str, str]
"""Where it stands, a capture's name, and its template's id."""
_Match = tuple[str, str, str]
"""Where it stands, and the ids of a probe and a reference."""


def read_bob_lists(folder: Path, locator: Locator) -> Protocol:
    """`folder` is a protocol's, or one group's."""
    groups = {name: folder / name for name in (DEV, EVAL) if (folder / name).is_dir()} or {DEV: folder}
    return grouped({name: _group(path, locator) for name, path in groups.items()})


def _group(folder: Path, locator: Locator) -> Pairs:
    for path in (folder / name for name in (_ENROLLING, _PROBING, _MATCHING, _MODELS, _PROBES, _SCORES)):
        if path.is_file() and count_lines(path, protocol.MAX_PAIRS) > protocol.MAX_PAIRS:
            raise InputError(f"{path} has more than the limit of {protocol.MAX_PAIRS:,} lines")
    matches: Iterator[_Match] | None = None
    if (folder / _ENROLLING).is_file():
        references, probes = (_sides(_members(folder / name), locator) for name in (_ENROLLING, _PROBING))
        if (folder / _MATCHING).is_file():
            matches = _columns(folder / _MATCHING, "probe_template_id", "enroll_template_id")
    elif (folder / _MODELS).is_file():
        references = _sides(_first_two(folder / _MODELS), locator)
        sparse = (folder / _SCORES).is_file()
        listed = _first_two(folder / (_SCORES if sparse else _PROBES))
        probes = _sides(((where, name, name) for where, name, _ in listed), locator)
        matches = _first_two(folder / _SCORES) if sparse else None
    else:
        raise InputError(f"{folder} has no {_ENROLLING} or {_MODELS}; give the folder of one bob protocol")
    if fake := next((side for side in references.values() if side.is_fake), None):
        raise InputError(f"{folder} enrols an attack, {fake.captures[0].path}")
    if matches is None:
        return Pairs.crossing(list(probes.values()), list(references.values()))
    return _sparse(matches, probes, references)


def _sparse(matches: Iterator[_Match], probes: dict[str, Side], references: dict[str, Side]) -> Pairs:
    rows = {name: place for place, name in enumerate(probes)}
    columns = {name: place for place, name in enumerate(references, len(probes))}

    def places() -> Iterator[int]:
        for where, probe, reference in matches:
            if probe not in rows or reference not in columns:
                raise InputError(f"{where}: no list has the template {reference if probe in rows else probe}")
            yield from (rows[probe], columns[reference])

    ends = np.fromiter(places(), np.int64).reshape(-1, 2)
    return Pairs((*probes.values(), *references.values()), *ends.T).only(np.ones(len(ends), bool))


def _sides(members: Iterator[_Member], locator: Locator) -> dict[str, Side]:
    templates: dict[str, dict[Capture, None]] = {}
    for where, name, template in members:
        if not template:
            raise InputError(f"{where}: the template's id is empty")
        capture = locator.find(name, where)
        captures = templates.setdefault(template, {})
        captures[capture] = None
        first = next(iter(captures))
        if first.finger != capture.finger or (first in locator.fakes) != (capture in locator.fakes):
            raise InputError(f"{where}: the template {template} joins two fingers, or one and its fake")
    return {name: Side.of(found, next(iter(found)) in locator.fakes) for name, found in templates.items()}


def _members(path: Path) -> Iterator[_Member]:
    return _columns(path, "path" if find_header(path, ["path"]) else "key", "template_id")


def _columns(path: Path, one: str, other: str) -> Iterator[tuple[str, str, str]]:
    if not (found := find_header(path, (one, other))):
        raise InputError(f"{path} has no header with the columns {one} and {other}")
    header, _, rows = found
    return ((f"{path}, line {line}", row[header.index(one)], row[header.index(other)]) for line, row in rows)


def _first_two(path: Path) -> Iterator[tuple[str, str, str]]:
    """In each older list, a file's name comes first, and then the model's id if it has one."""
    for line, row in read_fields(path, " "):
        if len(row) < 2:
            raise InputError(f"{path}, line {line}: expected a file's name and an id")
        yield f"{path}, line {line}", row[0], row[1]
