"""Read other tools' score files."""

import logging
import unicodedata
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from openveinnet.compute.arrays import Doubles, Ints
from openveinnet.datasets.dataset import natural
from openveinnet.datasets.delimited import count_lines, loosely
from openveinnet.evaluation.scorefiles import row_formats
from openveinnet.evaluation.scorefiles.columns import score_rows
from openveinnet.evaluation.scorefiles.detection import (
    ScoreFormat,
    check_is_text,
    detect_format,
    names_impostors,
)
from openveinnet.evaluation.scorefiles.row_formats import Id, Record
from openveinnet.metrics import ScoreList
from openveinnet.support.errors import InputError

MAX_LINES = 50_000_000
MAX_IDS = 1_000_000
MAX_GIGABYTES = 10
MAX_FILES = 500

_READERS: dict[str, Callable[[Path], Iterator[Record]]] = {
    "bob-csv": row_formats.bob_csv,
    "bob-4col": partial(row_formats.bob_columns, width=4),
    "bob-5col": partial(row_formats.bob_columns, width=5),
    "labelled": row_formats.labelled,
}
_CHANCE = 0.1  # how near to one half an AUC is when both files hold both kinds of pair

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileScores(ScoreList):
    """A file that names only fingers has one person for each."""

    person_ids: tuple[str, ...] = ()
    fingers: int = 0
    keys: Ints | None = None
    """Equal for rows that name the same pair, within one process."""
    fingers_as_people: bool = False


def read_scores(paths: Sequence[Path], form: ScoreFormat | None = None) -> FileScores:
    """pyeer's two files, or any number of others pooled. Raises `InputError`."""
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
        check_is_text(path)
    form = form or detect_format(paths)
    found = _pooled(paths, _READERS[form]) if form in _READERS else _pyeer(paths, form == "pyeer-hist")
    genuine = found.real().is_genuine
    if genuine.all() or not genuine.any():
        advice = "the ids must name the finger, or --format another format"
        advice = advice if found.people else "if these are no labels, give --format"
        lacking = "impostor" if genuine.any() else "genuine"
        raise InputError(
            f"found no {lacking} pairs in {', '.join(map(str, paths))}, read as {form}; {advice}"
        )
    return found


def _pyeer(paths: Sequence[Path], histogram: bool) -> FileScores:
    if len(paths) != 2:
        raise InputError("pyeer scores come in two files; give the genuine one, then the impostor one")
    if names_impostors(paths[0]) and not names_impostors(paths[1]):
        log.info("going by their names, taking %s as genuine and %s as impostor", paths[1], paths[0])
        paths = paths[::-1]
    genuine, impostor = (np.fromiter(row_formats.last_fields(path), np.float64) for path in paths)
    _warn_of_copies(paths, [genuine, impostor])
    if histogram:
        if not _are_counts(impostor):
            raise InputError(f"{paths[1]} is no histogram: each line must count the impostors with one score")
        if impostor.sum() > MAX_LINES:
            raise InputError(f"{paths[1]} counts more than the limit of {MAX_LINES:,} scores")
        impostor = np.arange(impostor.size, dtype=np.float64).repeat(impostor.astype(np.int64))
    elif _looks_like_histogram(genuine, impostor):
        log.warning("if %s counts the scores 0, 1, 2 and so on, add --format pyeer-hist", paths[1])
    elif not names_impostors(paths[1]) and (
        abs(_chance_of_winning(genuine, impostor) - 0.5) <= _CHANCE or _share_two_words(paths)
    ):
        log.warning(
            "%s was read as genuine scores and %s as impostor scores, yet they look alike; "
            "if each holds both kinds, its rows need labels such as genuine and impostor",
            *paths,
        )
    scores = np.concatenate([genuine, impostor])
    return FileScores(scores, np.arange(scores.size) < genuine.size)


def _share_two_words(paths: Sequence[Path]) -> bool:
    """Whether both files hold just the same two words, which may be labels in another language."""
    found: list[set[tuple[str, ...]]] = [set(), set()]
    for words, path in zip(found, paths, strict=True):
        for _, row in score_rows(path)[1]:
            words.add(tuple(row[:-1]))
            if len(row) == 1 or len(words) > 2:
                return False
    return found[0] == found[1] and len(found[0]) == 2


def _are_counts(numbers: Doubles) -> bool:
    return bool(np.all((numbers >= 0) & (numbers == np.floor(numbers))))


def _looks_like_histogram(genuine: Doubles, impostor: Doubles) -> bool:
    """Whether `impostor` seems to hold counts: about one for each possible score, large or tailing off."""
    if not (
        _are_counts(genuine) and _are_counts(impostor) and 2 < impostor.size <= 100 * (genuine.max() + 1)
    ):
        return False
    outgrown = impostor.max() > genuine.max() and impostor.size <= 10 * (genuine.max() + 1)
    return bool(outgrown or 20 * impostor[impostor.size // 2 :].sum() < impostor.sum())


def _chance_of_winning(genuine: Doubles, impostor: Doubles) -> float:
    sample = np.sort(impostor[:: impostor.size // 10_000 + 1])
    places = np.searchsorted(sample, genuine, "left") + np.searchsorted(sample, genuine, "right")
    return float(places.mean() / 2 / sample.size)


def _pooled(paths: Sequence[Path], reader: Callable[[Path], Iterator[Record]]) -> FileScores:
    numbers: dict[Id, int] = {}
    scores, sides, keys, labels, attacks = array("d"), array("i"), array("q"), array("b"), array("b")
    ends, are_unique = [0], True
    for path in paths:
        for score, kind, name, is_unique, is_attack in reader(path):
            if isinstance(kind, bool):
                labels.append(kind)
            else:
                sides.append(numbers.setdefault(kind[0], len(numbers)))
                sides.append(numbers.setdefault(kind[1], len(numbers)))
            scores.append(score)
            keys.append(hash(name))
            attacks.append(is_attack)
            are_unique &= is_unique
            if len(numbers) > MAX_IDS:
                raise InputError(f"the score files name more than the limit of {MAX_IDS:,} fingers")
        ends.append(len(scores))
    if not scores:
        raise InputError(f"{paths[0]} holds no scores")
    values, named, is_fake = (
        np.frombuffer(scores),
        np.frombuffer(keys, np.int64),
        np.frombuffer(attacks, bool),
    )
    if not _warn_of_copies(paths, [values[start:stop] for start, stop in pairwise(ends)]):
        repeated = _repeats(named) if are_unique else _likely_repeats(named, values, ends, bool(sides))
        _warn_of_repeats(paths, ends, repeated)
    fakes = is_fake if is_fake.any() else None
    if labels:
        return FileScores(values, np.frombuffer(labels, bool) & ~is_fake, None, fakes, keys=named)
    pairs = np.frombuffer(sides, np.intc).reshape(-1, 2).T
    (people, person_ids), (fingers, finger_ids) = (
        _numbered(ids, paths[0]) for ids in zip(*numbers, strict=True)
    )
    return FileScores(
        values,
        (fingers[pairs[0]] == fingers[pairs[1]]) & ~is_fake,
        (people[pairs[0]], people[pairs[1]]),
        fakes,
        person_ids,
        len(finger_ids),
        named,
        fingers_as_people=all(
            person.removeprefix("person:") == finger.removeprefix("finger:") for person, finger in numbers
        ),
    )


def _warn_of_copies(paths: Sequence[Path], contents: Sequence[Doubles]) -> bool:
    firsts: dict[int, Path] = {}
    for path, scores in zip(paths, contents, strict=True):
        if (first := firsts.setdefault(hash(np.sort(scores).tobytes()), path)) != path:
            log.warning(
                "%s repeats the %s scores of %s, so each counts twice", path, f"{scores.size:,}", first
            )
    return len(firsts) < len(paths)


def _repeats(keys: Ints) -> Ints:
    """The rows whose key an earlier row has."""
    return np.delete(np.arange(keys.size), np.unique(keys, return_index=True)[1])


def _likely_repeats(names: Ints, scores: Doubles, ends: list[int], have_ids: bool) -> Ints:
    """The repeated rows, in files whose rows do not name their pair.

    Two such rows may be equal by chance. So they count as repeats only if every row is repeated, or if two
    files share a row with the same ids and a score that has decimals.

    """
    keys = names ^ scores.view(np.int64)
    if np.gcd.reduce(np.unique(keys, return_counts=True)[1]) > 1:
        return _repeats(keys)
    if not have_ids or len(ends) == 2:
        return np.zeros(0, np.int64)
    rows: Ints = np.concatenate([a + np.unique(keys[a:b], return_index=True)[1] for a, b in pairwise(ends)])
    rows = rows[scores[rows] % 1 > 0]
    return rows[_repeats(keys[rows])]


def _warn_of_repeats(paths: Sequence[Path], ends: list[int], rows: Ints) -> None:
    if rows.size:
        row = int(rows.min())
        file = int(np.searchsorted(ends, row, "right")) - 1
        log.warning(
            "%s rows repeat a pair, such as that of score %s in %s; each counts as often as it is listed",
            f"{rows.size:,}",
            f"{row - ends[file] + 1:,}",
            paths[file],
        )


def _numbered(ids: Sequence[str], path: Path) -> tuple[Ints, tuple[str, ...]]:
    """In natural order, as in a dataset, so that an export gives the intervals of its evaluation."""
    ids = [unicodedata.normalize("NFC", label) for label in ids]  # macOS spells an accent as two characters
    spellings: dict[str, str] = {}
    numbers: dict[str, int] = {}
    for label in sorted(set(ids), key=natural):
        if (first := spellings.setdefault(loosely(label), label)) != label:
            raise InputError(f"{path}: the id {label!r} is {first!r} but for letter case or a stray mark")
        numbers[label] = len(numbers)
    return np.array([numbers[label] for label in ids], np.int32), tuple(numbers)
