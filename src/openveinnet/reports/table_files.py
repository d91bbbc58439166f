"""A report's tables as CSV: as they are shown, and in full precision."""

import re
from collections.abc import Iterator, Sequence

from openveinnet.evaluation import Evaluation, Rates
from openveinnet.metrics import Interval
from openveinnet.reports.formats import spreadsheet
from openveinnet.reports.formats.plain import UTF8_MARK
from openveinnet.reports.side_by_side import Methods
from openveinnet.reports.tables import Table

_Figure = tuple[str, float | None, Interval | None]


def as_csv(table: Table) -> str:
    """Numbers as they are shown, but without commas. An interval's ends get two columns of their own."""
    header: list[str] = [table.header[0] or table.title]
    columns: list[Sequence[str | float]] = [[row[0] for row in table.rows]]
    for place, name in enumerate(table.header[1:], 1):
        values, *ends = zip(*(_parts(row[place]) for row in table.rows), strict=True)
        has_intervals = any(end != "" for end in ends[0])
        header += [name, *([f"{name}, 95% from", f"{name}, 95% to"] if has_intervals else [])]
        columns += [values, *(ends if has_intervals else [])]
    return UTF8_MARK + spreadsheet(header, zip(*columns, strict=True)).removeprefix(UTF8_MARK)


def all_figures(methods: Methods) -> str:
    """One row for each figure of each run, as a fraction in full precision, named as in `results.json`."""
    rows = (
        [method.label, run.dataset, protocol, figure, value, *(interval or (None, None)), number]
        for method in methods
        for number, run in enumerate(method.runs, 1)
        for protocol, figures in _protocols(run)
        for figure, value, interval in figures
    )
    return spreadsheet(["method", "dataset", "protocol", "figure", "value", "low", "high", "run"], rows)


def _parts(cell: str) -> list[str | float]:
    """A cell's value, and the ends of its interval in the same unit."""
    value, _, interval = cell.partition("\n")
    unit = "%" if value.endswith("%") else ""
    ends = [end + unit for end in re.split("–| to ", interval.strip("()"))] if interval else ["", ""]
    return [_number(text) for text in (value, *ends)]


def _number(text: str) -> str | float:
    """A spreadsheet takes `1.5%` for a number, but not `−1.5`, and `1,500` only in some countries."""
    if re.fullmatch(r"[+−-]\d+(\.\d+)?(e[+-]\d+)?|\d{1,3}(,\d{3})+", text):
        return float(text.replace("−", "-").replace(",", ""))
    return text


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
