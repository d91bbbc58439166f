"""Tables of a report."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Cells of plain text. The first column labels the rows, and a cell's second line is set smaller."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def printable(text: str) -> str:
    """Users' names may hold terminal codes or bytes that are no text; show those as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
