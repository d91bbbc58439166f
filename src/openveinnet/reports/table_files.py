"""A report's tables as files: to put in a paper, and to compute with."""

from collections.abc import Iterator
from dataclasses import replace

from openveinnet.evaluation import Evaluation, Rates
from openveinnet.metrics import Interval
from openveinnet.reports.formats import latex, spreadsheet
from openveinnet.reports.side_by_side import Methods
from openveinnet.reports.tables import Table

_Figure = tuple[str, float | None, Interval | None]


def as_latex(table: Table) -> str:
    """Intervals go on a row of their own, which keeps the table as narrow as a column."""
    rows = []
    for label, *cells in table.rows:
        values, _, intervals = zip(*(cell.replace("−", "–").partition("\n") for cell in cells), strict=True)
        rows += [[label, *values], *([["", *intervals]] if any(intervals) else [])]
    return latex([replace(table, rows=rows)])


def as_csv(table: Table) -> str:
    """As it is shown, with a further column for the intervals of each that has any."""
    header, columns = [table.header[0] or table.title], [[row[0] for row in table.rows]]
    for place, name in enumerate(table.header[1:], 1):
        values, _, intervals = zip(*(row[place].partition("\n") for row in table.rows), strict=True)
        header += [name, *([f"{name}, 95% interval"] if any(intervals) else [])]
        columns += [list(values), *([[text.strip("()") for text in intervals]] if any(intervals) else [])]
    return spreadsheet(header, zip(*columns, strict=True))


def all_figures(methods: Methods) -> str:
    """One row for each figure, as a fraction in full precision, under its name in `results.json`."""
    rows = (
        [method.label, method.evaluation.dataset, protocol, figure, value, *(interval or (None, None))]
        for method in methods
        for protocol, figures in _protocols(method.evaluation)
        for figure, value, interval in figures
    )
    return spreadsheet(["method", "dataset", "protocol", "figure", "value", "low", "high"], rows)


def _protocols(evaluation: Evaluation) -> Iterator[tuple[str, list[_Figure]]]:
    named = evaluation.protocols | {f"{name} session": rates for name, rates in evaluation.sessions.items()}
    for column, values in evaluation.by.items():
        named |= {f"{column}: {value}": rates for value, rates in values.items()}
    yield from ((name, _figures(rates)) for name, rates in named.items())
    for target, point in evaluation.dev_eval.items():
        for group, errors in (("dev", point.dev), ("eval", point.eval)) if point else ():
            yield (
                group,
                [(f"{k}_at_dev_{target}", rate, errors.intervals[k]) for k, rate in errors.rates.items()],
            )
    if attacks := evaluation.attacks:
        levels = {"threshold": attacks.at_threshold, "eer": attacks.at_eer}
        yield (
            "attacks",
            [(f"iapar_at_{name}", each.iapar, each.interval) for name, each in levels.items() if each],
        )
    if searches := evaluation.identification:
        fnirs = searches.fnir_at_fpir.items()
        yield (
            "identification",
            [(f"fnir_at_fpir_{fpir}", fnir, searches.intervals[fpir]) for fpir, fnir in fnirs],
        )


def _figures(rates: Rates) -> list[_Figure]:
    names = (
        "genuine",
        "impostor",
        "failed_genuine",
        "failed_impostor",
        "eer",
        "auc",
        "fmr",
        "fnmr",
        "fnmr_scored",
    )
    spans = rates.intervals.tar_at_far if rates.intervals else {}
    return [
        *((name, getattr(rates, name), getattr(rates.intervals, name, None)) for name in names),
        *((f"tar_at_far_{far}", tar, spans.get(far)) for far, tar in rates.tar_at_far.items()),
    ]
