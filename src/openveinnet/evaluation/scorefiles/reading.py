"""Read other tools' score files: bob CSV, bob 4-column, and pyeer's two files."""

import logging
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from openveinnet.arrays import Bools, Doubles, Ints
from openveinnet.datasets.dataset import natural
from openveinnet.datasets.delimited import check_unique, count_lines, find_header, loosely
from openveinnet.errors import InputError
from openveinnet.evaluation.scorefiles.columns import score_rows
from openveinnet.evaluation.scorefiles.numerals import Numerals
from openveinnet.metrics import Rates, rates
from openveinnet.metrics.resampling import Resampler

ScoreFormat = Literal["bob-csv", "bob-4col", "pyeer"]

MAX_LINES = 50_000_000
MAX_IDS = 1_000_000
MAX_GIGABYTES = 10
MAX_FILES = 500

_COLUMNS = ("probe_subject_id", "bio_ref_subject_id", "score")
_PERSON_COLUMNS = ("probe_person", "bio_ref_person")
_IMPOSTOR_NAME = re.compile(r"impost|(?<![a-z])imp(?![a-z])|non.?mate", re.IGNORECASE)
_GENUINE_NAME = re.compile(r"genuine|(?<![a-z])(?:gen(?![a-z])|mated)", re.IGNORECASE)
_WHAT_WORKS = (
    f"give a bob CSV (with the columns {', '.join(_COLUMNS)}), a bob 4-column file "
    "(claimed_id real_id probe_label score), or pyeer's two files (GENUINE IMPOSTOR)"
)

log = logging.getLogger(__name__)

_Record = tuple[tuple[str, str], tuple[str, str], float]
"""The person and finger of a probe, those of a reference, and their score."""


@dataclass(frozen=True)
class ScoreList:
    scores: Doubles
    is_genuine: Bools
    people: tuple[Ints, Ints] | None = None
    """Each pair's two people, numbered from 0. A file that names only fingers has one person for each."""

    def rates(self, threshold: float | None = None, *, distance: bool = False) -> Rates:
        """With `distance`, lower is more alike, and a pair is accepted at or below the threshold."""
        sign = -1 if distance else 1
        threshold = None if threshold is None else sign * threshold
        genuine, impostor = sign * self.scores[self.is_genuine], sign * self.scores[~self.is_genuine]
        figures = rates(genuine, impostor, threshold)
        if self.people is None:
            return figures
        first, second = self.people
        resampler = Resampler(int(max(first.max(), second.max())) + 1, genuine, threshold)
        resampler.add_pairs(first[~self.is_genuine], second[~self.is_genuine], impostor)
        return resampler.with_intervals(figures, genuine, first[self.is_genuine])


def read_scores(paths: Sequence[Path], form: ScoreFormat | None = None) -> ScoreList:
    """pyeer's two files, or any number of bob files pooled. Raises `InputError`."""
    if not paths or len(paths) > MAX_FILES:
        raise InputError(f"give 1 to {MAX_FILES} score files, not {len(paths):,}")
    lines = 0
    for index, path in enumerate(paths):
        if not path.is_file():
            raise InputError(f"{path} {'is not a score file' if path.exists() else 'does not exist'}")
        if path.stat().st_size > MAX_GIGABYTES * 2**30:
            raise InputError(f"{path} is too large for a score file (the limit is {MAX_GIGABYTES} GB)")
        if any(map(path.samefile, paths[:index])):
            raise InputError(f"{path} is given twice")
        if (lines := lines + count_lines(path, MAX_LINES - lines)) > MAX_LINES:
            raise InputError(f"with {path}, the score files have more than the limit of {MAX_LINES:,} lines")
    form = form or _detect(paths)
    found = _read_pyeer(paths) if form == "pyeer" else _read_bob(paths, form)
    if found.is_genuine.all() or not found.is_genuine.any():
        lacking = "impostor pairs (two ids)" if found.is_genuine.any() else "genuine pairs (one id twice)"
        raise InputError(f"found no {lacking} in {', '.join(map(str, paths))}; the ids must name the finger")
    return found


def _detect(paths: Sequence[Path]) -> ScoreFormat:
    # One is enough: with the other misspelt, the file must not pass for one of four columns.
    if any(find_header(paths[0], [column]) for column in _COLUMNS[:2]):
        return "bob-csv"
    if len(paths) != 2:
        return "bob-4col"
    four_wide = all(len(next(score_rows(path)[1])[1]) == 4 for path in paths)
    if four_wide and not any(_IMPOSTOR_NAME.search(path.name) for path in paths):
        raise InputError(
            "two files of four columns may be bob's or pyeer's; say --format bob-4col or --format pyeer"
        )
    return "pyeer"


def _read_pyeer(paths: Sequence[Path]) -> ScoreList:
    if len(paths) != 2:
        raise InputError("pyeer scores come in two files; give the genuine one, then the impostor one")
    if _IMPOSTOR_NAME.search(paths[0].name) and _GENUINE_NAME.search(paths[1].name):
        log.info("going by their names, taking %s as genuine and %s as impostor", paths[1], paths[0])
        paths = paths[::-1]
    scores, counts = array("d"), []
    for path in paths:
        separator, rows = score_rows(path)
        numerals = Numerals(path, separator)
        scores.extend(numerals.read(row[-1], line) for line, row in rows)
        numerals.check()
        counts.append(len(scores))
    return ScoreList(np.frombuffer(scores), np.arange(len(scores)) < counts[0])


def _read_bob(paths: Sequence[Path], form: ScoreFormat) -> ScoreList:
    reader = _csv_records if form == "bob-csv" else _four_column_records
    numbers: dict[tuple[str, str], int] = {}
    scores, sides = array("d"), array("i")
    for probe, reference, score in chain.from_iterable(map(reader, paths)):
        sides.append(numbers.setdefault(probe, len(numbers)))
        sides.append(numbers.setdefault(reference, len(numbers)))
        scores.append(score)
        if len(numbers) > MAX_IDS:
            raise InputError(f"the score files name more than the limit of {MAX_IDS:,} fingers")
    if not scores:
        raise InputError(f"{paths[0]} holds no scores")
    pairs = np.frombuffer(sides, np.intc).reshape(-1, 2).T
    people, fingers = (_numbered(ids, paths[0])[pairs] for ids in zip(*numbers, strict=True))
    return ScoreList(np.frombuffer(scores), fingers[0] == fingers[1], (people[0], people[1]))


def _numbered(ids: Sequence[str], path: Path) -> Ints:
    """In natural order, as in a dataset, so that an export gives the intervals of its evaluation."""
    ids = [unicodedata.normalize("NFC", label) for label in ids]  # macOS spells an accent as two characters
    spellings: dict[str, str] = {}
    numbers: dict[str, int] = {}
    for label in sorted(set(ids), key=natural):
        if (first := spellings.setdefault(loosely(label), label)) != label:
            raise InputError(f"{path}: the id {label!r} is {first!r} but for letter case or a stray mark")
        numbers[label] = len(numbers)
    return np.array([numbers[label] for label in ids], np.int32)


def _csv_records(path: Path) -> Iterator[_Record]:
    if not (found := find_header(path, _COLUMNS)):
        raise InputError(f"{path} has no header with the columns {', '.join(_COLUMNS)}")
    header, separator, rows = found
    check_unique(header, _COLUMNS + _PERSON_COLUMNS, path)
    probe, reference, score = map(header.index, _COLUMNS)
    named = all(column in header for column in _PERSON_COLUMNS)
    prober, owner = map(header.index, _PERSON_COLUMNS) if named else (probe, reference)
    numerals = Numerals(path, separator)
    for line, row in rows:
        if not (row[probe] and row[reference] and row[prober] and row[owner]):
            raise InputError(f"{path}, line {line}: a subject's or person's id is empty")
        yield (row[prober], row[probe]), (row[owner], row[reference]), numerals.read(row[score], line)
    numerals.check()


def _four_column_records(path: Path) -> Iterator[_Record]:
    separator, rows = score_rows(path)
    numerals = Numerals(path, separator)
    for line, row in rows:
        if len(row) != 4 or not (row[0] and row[1]):
            raise InputError(
                f"{path}, line {line}: expected 4 fields, not {sum(map(bool, row))}; {_WHAT_WORKS}"
            )
        yield (row[1], row[1]), (row[0], row[0]), numerals.read(row[3], line)
    numerals.check()
