"""Tables as Markdown, LaTeX and CSV. Names of methods and datasets stay text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from openveinnet.reports.tables import Table

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # these would join the `\\` before them
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
    }
)


def markdown(title: str, tables: Iterable[Table]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", _one_line(cell))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    lines = [f"# {text(title)}"]
    for table in tables:
        rule = line(["---", *["---:"] * (len(table.header) - 1)])
        lines += ["", f"## {text(table.title)}", "", line(table.header), rule, *map(line, table.rows)]
        lines += ["", text(table.note)] if table.note else []
    return "\n".join(lines) + "\n"


def latex(tables: Iterable[Table]) -> str:
    """One `table` environment each, for a document that loads booktabs."""

    def text(cell: str) -> str:
        return _one_line(cell).translate(_LATEX)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{text(f'{table.title}. {table.note}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def spreadsheet(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    """CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def cell(value: str | float | None) -> str | float | None:
        if isinstance(value, str):
            return re.sub(r"^(?=[=+\-@])", "'", _one_line(value))
        return f"{value:.10g}" if isinstance(value, float) else value

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([header, *(map(cell, row) for row in rows)])
    return file.getvalue()


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text).strip()
