"""What each format's rows say."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from openveinnet.datasets.delimited import check_unique, find_header
from openveinnet.datasets.vocabulary import says_attack, says_genuine, word
from openveinnet.evaluation.scorefiles.columns import score_rows
from openveinnet.evaluation.scorefiles.labelled import find_labels
from openveinnet.evaluation.scorefiles.numerals import Numerals, is_number
from openveinnet.support.errors import InputError
from openveinnet.support.text import as_typed

BOB_COLUMNS = ("probe_subject_id", "bio_ref_subject_id", "score")
_PERSON_COLUMNS = ("probe_person", "bio_ref_person")
_TEMPLATE_COLUMNS = ("probe_template_id", "bio_ref_template_id")
_ATTACK_COLUMNS = ("probe_attack_type", "attack_type", "attack")
_MOST_FIELDS = 8
_WHAT_WORKS = (
    f"give a bob CSV (with the columns {', '.join(BOB_COLUMNS)}), a bob file of 4 or 5 columns "
    "(claimed_id [model] real_id probe_label score), rows of a score and a label such as genuine or 1, "
    "or pyeer's two files (GENUINE IMPOSTOR)"
)

Id = tuple[str, str]
"""A person and a finger."""


class Record(NamedTuple):
    score: float
    kind: bool | tuple[Id, Id]
    """Whether the pair is genuine, or else whose the probe and the reference are."""
    name: Hashable = None
    """Whatever the row says of which pair it is."""
    is_unique: bool = False
    """No other pair can have this name."""
    is_attack: bool = False


def bob_csv(path: Path) -> Iterator[Record]:
    if not (found := find_header(path, BOB_COLUMNS)):
        raise InputError(f"{path} has no header with the columns {', '.join(BOB_COLUMNS)}")
    header, separator, rows = found
    check_unique(header, (*BOB_COLUMNS, *_PERSON_COLUMNS, *_ATTACK_COLUMNS), path)
    probe, reference, score = map(header.index, BOB_COLUMNS)
    has_people, has_templates = (set(names) <= set(header) for names in (_PERSON_COLUMNS, _TEMPLATE_COLUMNS))
    prober, owner = map(header.index, _PERSON_COLUMNS) if has_people else (probe, reference)
    first, second = map(header.index, _TEMPLATE_COLUMNS) if has_templates else (probe, reference)
    attack = next((header.index(name) for name in _ATTACK_COLUMNS if name in header), None)
    numerals = Numerals(path, separator)
    for line, row in rows:
        if not (row[probe] and row[reference] and row[prober] and row[owner]):
            raise InputError(f"{path}, line {line}: a subject's or person's id is empty")
        ids = (row[prober], row[probe]), (row[owner], row[reference])
        is_attack = attack is not None and says_attack(row[attack])
        name = row[probe], row[first], row[reference], row[second], is_attack
        yield Record(numerals.read(row[score], line), ids, name, has_templates, is_attack)
    numerals.check()


def bob_columns(path: Path, width: int) -> Iterator[Record]:
    separator, rows = score_rows(path)
    numerals = Numerals(path, separator)
    for line, row in rows:
        if len(row) != width or not (row[0] and row[-3]):
            raise InputError(
                f"{path}, line {line}: expected {width} fields, not {sum(map(bool, row))}; {_WHAT_WORKS}"
            )
        is_attack = row[-3].partition("/")[0] == "attack"
        prober = row[0] if is_attack else row[-3]
        ids = (prober, prober), (row[0], row[0])
        yield Record(numerals.read(row[-1], line), ids, tuple(row[:-1]), width == 5, is_attack)
    numerals.check()


def labelled(path: Path) -> Iterator[Record]:
    if not (found := find_labels(path)):
        raise InputError(f"{path} has no column of labels, such as genuine and impostor, or 1 and 0")
    if found.doubt:
        raise InputError(f"{path} has {found.doubt}")
    numerals = Numerals(path, found.separator)
    attacks = [place for place, name in enumerate(found.header) if name in map(word, _ATTACK_COLUMNS)]
    for line, row in found.rows():
        if len(row) > found.width:
            raise InputError(f"{path}, line {line}: expected {found.width} fields, not {len(row)}")
        if (genuine := says_genuine(row[found.label])) is None:
            raise InputError(
                f"{path}, line {line}: the label {row[found.label][:40]!r} says neither genuine nor impostor"
            )
        name = genuine, *(cell for place, cell in enumerate(row) if place not in (found.label, found.score))
        is_attack = any(says_attack(row[place]) for place in attacks)
        yield Record(numerals.read(row[found.score], line), genuine, name, is_attack=is_attack)
    numerals.check()


def last_fields(path: Path) -> Iterator[float]:
    """One of pyeer's two files."""
    separator, rows = score_rows(path)
    numerals = Numerals(path, separator)
    for line, row in rows:
        if len(row) > 2 and _are_scores(row):
            raise InputError(
                f"{path}, line {line}: found {len(row):,} scores in a row; save them as one column, "
                "as MATLAB does with writematrix(scores(:), 'scores.txt')"
            )
        yield numerals.read(row[-1], line)
    numerals.check()


def _are_scores(row: list[str]) -> bool:
    """Whether the row holds only scores, and no ids. An id that is a number is a whole one."""
    if not all(map(is_number, row)):
        return False
    return len(row) > _MOST_FIELDS or all(float(as_typed(cell).replace(",", ".")) % 1 for cell in row[:-1])
