"""Find the column that says which scores are genuine, and that of the scores, in a file that has both."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from openveinnet.datasets.delimited import HEADER_WITHIN, Rows, read_fields
from openveinnet.datasets.vocabulary import says_genuine, word
from openveinnet.evaluation.scorefiles.numerals import is_number

_SAMPLE = 3 * HEADER_WITHIN
# In order of preference: if a file has both `label` and `match`, the second is a matcher's decision.
_TRUTH_NAMES = ("truth", "groundtruth", "ytrue", "label", "genuine", "isgenuine", "mated", "same", "issame")
_LABEL_NAMES = (*_TRUTH_NAMES, "target", "class", "match")
_SCORE_NAMES = ("score", "yscore", "similarity", "distance")


@dataclass(frozen=True)
class LabelColumn:
    path: Path
    separator: str
    start: int
    """The line of the first row."""
    width: int
    label: int
    score: int
    header: tuple[str, ...]
    is_sure: bool
    """Otherwise the ones and zeros may as well be ids, or decimals after a comma."""
    doubt: str | None
    """Why these two columns may be the wrong ones, and what to do."""

    def rows(self) -> Rows:
        for line, row in read_fields(self.path, self.separator):
            # Joined files repeat their header.
            if line >= self.start and not (self.header and tuple(map(word, row)) == self.header):
                yield line, _padded(row, self.width)

    def has_both_kinds(self) -> bool:
        """And no other value. Reads the whole file, as its rows may be sorted."""
        kinds = set()
        for _, row in self.rows():
            if len(row) != self.width or (kind := says_genuine(row[self.label])) is None:
                return False
            kinds.add(kind)
        return len(kinds) == 2


def find_labels(path: Path) -> LabelColumn | None:
    found = filter(None, (_labels(path, separator) for separator in ";\t| ,"))
    return max(found, key=lambda column: _names_a_label(column.header), default=None)


def _names_a_label(header: tuple[str, ...]) -> bool:
    return any(name in _LABEL_NAMES for name in header)


def _labels(path: Path, separator: str) -> LabelColumn | None:
    sample = list(islice(read_fields(path, separator), _SAMPLE))
    numeric = [(line, row) for line, row in sample if any(map(is_number, row))]
    if numeric and separator != " ":  # a named last column may be empty in most rows
        tops = (tuple(map(word, row)) for line, row in sample if line < numeric[0][0])
        named_width = max((len(top) for top in tops if _names_a_label(top)), default=0)
        numeric = [(line, _padded(row, named_width)) for line, row in numeric]
    widths = Counter(len(row) for _, row in reversed(numeric))  # on a tie, a title loses
    if not numeric or (width := widths.most_common(1)[0][0]) < 2:
        return None
    lines, rows = zip(*((line, row) for line, row in numeric if len(row) == width), strict=True)
    above = [(line, row) for line, row in sample if line < lines[0] and len(row) == width]
    titles = [tuple(map(word, row)) for _, row in reversed(above)]
    header = max(titles, key=_names_a_label, default=())  # a row of units may stand below it
    columns = list(zip(*rows, strict=True))

    def most(place: int, test: Callable[[str], bool]) -> bool:
        """A bad cell is then a row to complain about, and no reason to read the file otherwise."""
        return 2 * sum(map(test, columns[place])) > len(rows)

    def named(places: list[int], names: tuple[str, ...]) -> list[int]:
        return [place for name in names for place in places if header and header[place] == name]

    def has_decimals(place: int) -> bool:
        return not all(cell.lstrip("-").isdigit() for cell in columns[place])

    numbers = [place for place in range(width) if most(place, is_number)]
    labels = [place for place in range(width) if most(place, lambda cell: says_genuine(cell) is not None)]
    words = [place for place in labels if place not in numbers]
    labels = [p for p in labels if all(says_genuine(cell) is not None for cell in columns[p]) or p in words]
    scores = named(numbers, _SCORE_NAMES)[:1] or [place for place in numbers if place not in labels]
    scores = scores or (numbers if words else [])
    labels = [place for place in labels if place not in scores[-1:]]
    if not scores or not labels:
        return None
    score, titled = scores[-1], named(labels, _LABEL_NAMES)
    label = (titled or words or [place for place in labels if place == width - 1] or labels)[0]
    rivals = words or [place for place in labels if header and len(set(columns[place])) > 1]
    doubt = None
    if len(rivals) > 1 and not titled:
        doubt = "two columns of labels; name the true one 'label' in a header"
    elif sum(map(has_decimals, scores)) > 1:
        doubt = "two columns that may be the scores; name the right one 'score' in a header"
    elif header and not words and says_genuine(header[label].removeprefix("is")) is False:
        doubt = "a column in which 1 marks an impostor; write the words genuine and impostor in it"
    one_number = separator == "," and width == 2 and not has_decimals(score)  # as in 85,1
    is_sure = (
        bool(titled or words)
        or (width == 2 and not one_number)
        or (label == width - 1 and has_decimals(score))
    )
    start = next(
        line
        for line, row in sample
        if line == lines[0] or (label < len(row) and _is_bad_row(row, label, score))
    )
    if above and above[-1][0] >= start:
        header = ()  # it is a row with a bad score, and must not be passed over
    return LabelColumn(path, separator, start, width, label, score, header, is_sure, doubt)


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _is_bad_row(row: list[str], label: int, score: int) -> bool:
    """It has a label and no score, and is no header such as `genuine,score`."""
    return says_genuine(row[label]) is not None and word("".join(row[score : score + 1])) not in _SCORE_NAMES
