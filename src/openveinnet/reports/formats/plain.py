"""Tables as Markdown and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from openveinnet.reports.tables import Table

UTF8_MARK = "\ufeff"


def markdown(title: str, tables: Iterable[Table]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", one_line(cell))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    lines = [f"# {text(title)}"]
    for table in tables:
        rule = line(["---", *["---:"] * (len(table.header) - 1)])
        lines += ["", f"## {text(table.title)}", "", line(table.header), rule, *map(line, table.rows)]
        lines += ["", text(table.note)] if table.note else []
    return "\n".join(lines) + "\n"


def spreadsheet(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    """CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it.

    Excel garbles a name such as José unless the file starts with the mark of UTF-8. Files in plain ASCII go
    without it, as programs that do not expect the mark take it for part of the first column's name.
    """

    def cell(value: str | float | None) -> str | float | None:
        if isinstance(value, str):
            return re.sub(r"^(?=[=+\-@])", "'", one_line(value))
        return f"{value:.10g}" if isinstance(value, float) else value

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(cell, row) for row in [header, *rows])
    text = file.getvalue()
    return text if text.isascii() else UTF8_MARK + text


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text).strip()
