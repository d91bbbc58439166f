"""Tables and lines on standard output."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as ScreenTable

from openveinnet.evaluation import Evaluation
from openveinnet.reports import summary
from openveinnet.reports.tables import Table
from openveinnet.support.text import printable

_INTERVAL_WIDTH = 14


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        _console().print(printable(line), soft_wrap=True)


def print_tables(tables: Iterable[Table], heading: Iterable[str] = ()) -> None:
    """Show tables on standard output."""
    print_lines(heading)
    console = _console()
    for table in tables:
        roomy = len(table.header) <= 3
        screen = ScreenTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=not roomy)
        for index, name in enumerate([table.header[0] or table.title, *table.header[1:]]):
            screen.add_column(printable(name), justify="right" if index else "left", overflow="fold")
        for label, *cells in table.rows:
            if len(table.header) * _INTERVAL_WIDTH > console.width:  # or it would fold within a number
                cells = [cell.replace("–", "–\n") for cell in cells]
            lines = ((" " if roomy else "\n").join(map(printable, cell.split("\n"))) for cell in cells)
            screen.add_row(printable(label), *lines, style="bold" if label == "EER" else None)
        console.print(screen)
        if table.note:
            print_lines([table.note])


def print_summary(evaluation: Evaluation) -> None:
    """Show the headline tables on standard output."""
    heading = [
        f"{evaluation.dataset}: {summary.description(evaluation)}",
        f"Matcher: {evaluation.matcher}; {len(evaluation.failures):,} failed to acquire",
    ]
    print_tables(summary.tables(evaluation), heading if evaluation.geometry else ())
