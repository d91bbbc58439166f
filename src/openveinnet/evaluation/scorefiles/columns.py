"""Find the rows of a score file that has no fixed header: each ends in its score."""

import re
import unicodedata
from itertools import islice
from pathlib import Path

from openveinnet.datasets.delimited import HEADER_WITHIN, Rows, read_fields
from openveinnet.evaluation.scorefiles.numerals import is_number
from openveinnet.support.errors import InputError

_SAMPLE = 3 * HEADER_WITHIN
_BAD_SCORE = re.compile(r"\d[.,]\d|^(?:[+-]?inf|[\d.,]+%?|n/?a|null|none|#n/a|#[a-z/0]+[!?])$", re.IGNORECASE)
_SUMMARIES = {"total", "sum", "average", "mean"}


def score_rows(path: Path) -> tuple[str, Rows]:
    """The separator, and the rows below any title or header. Raises `InputError`."""
    samples = {separator: list(islice(read_fields(path, separator), _SAMPLE)) for separator in " ;\t|,"}
    scored = {key: [(line, row) for line, row in rows if is_number(row[-1])] for key, rows in samples.items()}
    separator = max(" ;\t|", key=lambda key: (len(scored[key]), key != " " and _splits(scored[key])))
    # A comma may be a decimal mark, so it is the last choice for the separator.
    if 2 * len(scored[separator]) < len(scored[","]):
        separator = ","
    if not scored[separator]:
        raise InputError(f"found no scores at the start of {path}; each line must end in its score")
    (start, first), *others = scored[separator]
    if _is_title(first, [row for _, row in others]):
        raise InputError(
            f"{path}, line {start}: cannot tell whether {' '.join(first)[:60]!r} is a title or a score; "
            "start a title with #, or write the score with decimals"
        )
    labels = {row[0] for _, row in scored[separator] if len(row) > 1}
    for line, row in samples[separator]:
        alike = len(row) == len(first)
        if line == start or row[0] in labels or (alike and _is_bad_score(row[-1])):
            start = line  # a row with a bad score is no title, but a row to complain about
            break
        if alike and "score" in map(str.casefold, row[:-1]) and "score" not in row[-1].casefold():
            raise InputError(f"{path}, line {line}: the score must be the last column")
        lacks_score = (
            separator != " " and 1 < len(row) == len(first) - 1 and "score" not in row[-1].casefold()
        )
        if lacks_score and line == start - 1:
            raise InputError(f"{path}, line {line}: the score is empty; write nan, or start a title with #")
    return separator, _rows_from(start, path, separator)


def _rows_from(start: int, path: Path, separator: str) -> Rows:
    for line, row in read_fields(path, separator):
        if line < start:
            continue
        if row[0].casefold().rstrip(":") in _SUMMARIES and sum(map(bool, row)) == 2:
            raise InputError(f"{path}, line {line}: {row[0]} is no pair's score; remove that row")
        yield line, row


def _is_bad_score(cell: str) -> bool:
    return bool(_BAD_SCORE.search(unicodedata.normalize("NFKC", cell)))


def _splits(rows: list[tuple[int, list[str]]]) -> bool:
    return any(len(row) > 1 for _, row in rows)


def _is_title(row: list[str], below: list[list[str]]) -> bool:
    """Whether the first row is a title that only looks like it has a score, such as `Scores of run 2`."""
    if len(row) < 2 or not below or not row[-1].isdigit():
        return False
    if all(len(other) != len(row) for other in below):
        return True
    return float(row[-1]) > 1 and not any(other[-1].lstrip("-").isdigit() for other in below)
