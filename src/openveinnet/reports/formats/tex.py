"""Tables as LaTeX that fits a paper: in one of two columns if it can, or else across the page.

Lines are broken here, so that the result is a plain `tabular` which needs only booktabs and is easy to edit.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product, zip_longest

from openveinnet.reports.formats.plain import one_line
from openveinnet.reports.formats.tex_text import NON_LATIN, POINT_SIZE, escaped, width
from openveinnet.reports.tables import Table

# In points. The first three are the narrowest in LaTeX's own `article`, on A4 or letter paper.
_COLUMN, _ONE_COLUMN_PAGE, _TWO_COLUMN_PAGE = 220, 345, 450
_PADDING = 4
_CELL_WIDTHS = (math.inf, 120, 90, 60, 40, 20)
_LABEL_WIDTH = 90  # the first column is not wrapped more narrowly
_LONGEST_WORD = 100
_LINES_A_PAGE = 38
_FLOATS_AT_ONCE = 24  # LaTeX stops with an error when too many wait for their place

_Lines = list[tuple[str, ...]]
"""One row of a table, as the lines that it takes."""


def latex(tables: Iterable[Table]) -> str:
    """A `table` or `table*` for each, or several for one that is larger than a page."""
    floats = [each for table in tables for each in _floats(table)]
    batches = (floats[start : start + _FLOATS_AT_ONCE] for start in range(0, len(floats), _FLOATS_AT_ONCE))
    body = "\n\n\\clearpage\n\n".join("\n\n".join(batch) for batch in batches)
    needs = [r"% Needs \usepackage{booktabs}", *([NON_LATIN] if r"\nonlatin{" in body else [])]
    return "\n".join([*needs, "", body, ""])


def _floats(table: Table) -> Iterator[str]:
    parts = [(room, header, page) for room, header, rows in _layouts(table) for page in _pages(header, rows)]
    for number, (room, header, lines) in enumerate(parts):
        kind = "table" if room == _COLUMN else "table*"
        caption = f"{table.title}, continued." if number else f"{table.title}. {table.note}"
        yield "\n".join(
            [
                rf"\begin{{{kind}}}",
                r"\centering",
                rf"\caption{{{_caption(caption)}}}\smallskip",
                rf"\fontsize{{{POINT_SIZE}}}{{10}}\selectfont\setlength{{\tabcolsep}}{{{_PADDING}pt}}",
                rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header[0]) - 1)}@{{}}}}",
                r"\toprule",
                *map(_line, header),
                r"\midrule",
                *map(_line, lines),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\end{{{kind}}}",
            ]
        )


def _layouts(table: Table) -> list[tuple[int, _Lines, list[_Lines]]]:
    """The narrowest room that the table fits, with its header and rows wrapped no more than that needs.

    A table that fits nowhere is cut in two, and each half keeps the first column.
    """
    for room, limit in product((_COLUMN, _ONE_COLUMN_PAGE, _TWO_COLUMN_PAGE), _CELL_WIDTHS):
        header, *rows = (_row(cells, limit) for cells in (table.header, *table.rows))
        columns = list(zip(*(line for lines in (header, *rows) for line in lines), strict=True))
        if sum(max(map(width, column)) + 2 * _PADDING for column in columns) - 2 * _PADDING <= room:
            return [(room, header, rows)]
    middle = (len(table.header) + 1) // 2
    halves = (
        [[row[0], *row[half]] for row in (table.header, *table.rows)]
        for half in (slice(1, middle), slice(middle, None))
    )
    return [each for header, *rows in halves for each in _layouts(replace(table, header=header, rows=rows))]


def _pages(header: _Lines, rows: Sequence[_Lines]) -> list[_Lines]:
    pages: list[_Lines] = [[]]
    for lines in rows:
        if pages[-1] and len(header) + len(pages[-1]) + len(lines) > _LINES_A_PAGE:
            pages.append([])
        pages[-1] += lines
    return pages


def _row(cells: Sequence[str], limit: float) -> _Lines:
    label, *values = cells
    wrapped = [
        _wrapped(label, max(limit, _LABEL_WIDTH)),
        *([line for part in value.split("\n") for line in _wrapped(part, limit)] for value in values),
    ]
    return list(zip_longest(*wrapped, fillvalue=""))


def _wrapped(text: str, limit: float) -> list[str]:
    """Broken at spaces, but not inside an interval."""
    lines = [""]
    for word in re.findall(r"\([^()]{,24}\)(?!\S)|\S+", one_line(text)):
        for place, piece in enumerate(_pieces(word)):
            longer = f"{lines[-1]}{'' if place else ' '}{piece}".lstrip()
            room = max(limit, _LABEL_WIDTH) if place else limit
            lines[-1:] = [lines[-1], piece] if lines[-1] and width(longer) > room else [longer]
    return lines


def _pieces(word: str) -> list[str]:
    """A long word, such as a path, may be broken after a slash or the like, and failing that anywhere."""
    if width(word) <= _LONGEST_WORD:
        return [word]
    parts = re.findall(r"[^/_-]+[/_-]?|.", word)
    return [piece for part in parts for piece in ([part] if width(part) <= _LONGEST_WORD else part)]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"


def _caption(text: str) -> str:
    return " ".join(r"\allowbreak{}".join(map(escaped, _pieces(word))) for word in one_line(text).split())
