"""A study's tables: to read, in Markdown and LaTeX, and to compute with, in CSV."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from openveinnet.files import atomic_write, check_own
from openveinnet.metrics import FARS
from openveinnet.reports import Table
from openveinnet.reports.formats import latex, markdown, spreadsheet
from openveinnet.studies.tables.results import FULL_EER, Difference, Figure, Result, differences, summarise
from openveinnet.studies.tables.statistics import Estimate

TABLES_FILE = "tables.md"
TABLE_STARTS = {
    TABLES_FILE: rb"#.*## EER, full protocol",
    "tables.tex": rb".*\\caption\{EER, full protocol",
    "summary.csv": rb"dataset.method.protocol.figure",
    "significance.csv": rb"reference.method.pairs",
    "runs.csv": rb"dataset.method.seed.images_seen",
}

_MEASURES = {
    "eer": "EER",
    "auc": "AUC",
    **{f"tar_at_far_{far}": f"TAR at FAR {100 * far:g}%" for far in FARS},
}
_PROTOCOLS = ("full", "half")
_INTERVALS = "Means over seeds in percent, with the 95% interval where there are several seeds."

Summary = dict[tuple[str, str], dict[Figure, Estimate]]


def write_tables(
    results: Sequence[Result],
    reference: str,
    out: str | os.PathLike[str],
    *,
    title: str = "Study",
    warning: str = "",
) -> list[Table]:
    """Write `tables.md`, `tables.tex`, `summary.csv`, `significance.csv` and `runs.csv` into `out`.

    Every other method is tested against the method `reference`. Returns the overview, the tests if there
    are any, and then the tables of all figures.
    """
    check_own(Path(out), TABLE_STARTS)
    summary, tests = summarise(results), differences(results, reference)
    tables = [
        _overview(results, summary, warning),
        _significance(tests, reference),
        *_details(results, summary),
    ]
    tables = tables[:1] + [table for table in tables[1:] if table.rows]
    files = {
        TABLES_FILE: markdown(title, tables),
        "tables.tex": latex(tables),
        "summary.csv": _summary_csv(summary),
        "significance.csv": _significance_csv(tests, reference),
        "runs.csv": _runs_csv(results),
    }
    for name, text in files.items():
        atomic_write(Path(out, name), text.encode())
    return tables


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    if estimate.interval is None:
        return f"{100 * estimate.mean:.2f}"
    low, high = estimate.interval
    return f"{100 * estimate.mean:.2f} ({100 * low:.2f}–{100 * high:.2f})"


def _names(results: Iterable[Result]) -> tuple[list[str], list[str]]:
    pairs = [(result.method, result.test) for result in results]
    return list(dict.fromkeys(pair[0] for pair in pairs)), list(dict.fromkeys(pair[1] for pair in pairs))


def _overview(results: Sequence[Result], summary: Summary, warning: str) -> Table:
    methods, tests = _names(results)
    rows = []
    for method in methods:
        seen = [result.images_seen for result in results if result.method == method and result.images_seen]
        eers = [_cell(summary.get((method, test), {}).get(FULL_EER)) for test in tests]
        rows.append([method, *eers, f"{fmean(seen):,.0f}" if seen else "–"])
    note = f"{_INTERVALS} Images seen in training are the mean of a method's runs. {warning}".strip()
    return Table("EER, full protocol", ["Method", *tests, "Images seen"], rows, note)


def _significance(tests: Sequence[Difference], reference: str) -> Table:
    rows = [
        [test.method, str(test.pairs), f"{100 * test.mean:.2f}"]
        + [f"{p:.3g}" for p in (test.sign_flip_p, test.holm_p, test.wilcoxon_p)]
        for test in tests
    ]
    return Table(
        f"Against {reference}",
        ["Method", "Pairs", "Mean difference", "Sign-flip p", "Holm p", "Wilcoxon p"],
        rows,
        f"Full-protocol EER less that of {reference}, in points, paired by test set and seed. The tests are "
        "two-sided. Holm's correction is applied to the methods with seeds, and apart to those without. "
        "Fewer than 6 pairs cannot give a p below 0.05.",
    )


def _details(results: Sequence[Result], summary: Summary) -> Iterable[Table]:
    methods, tests = _names(results)
    for test in tests:
        for protocol in _PROTOCOLS:
            rows = []
            for method in methods:
                estimates = [summary.get((method, test), {}).get((protocol, name)) for name in _MEASURES]
                if runs := max(estimate.count if estimate else 0 for estimate in estimates):
                    rows.append([method, str(runs), *map(_cell, estimates)])
            note = f"{_INTERVALS} A dash is a figure that cannot be measured."
            yield Table(f"{test}, {protocol} protocol", ["Method", "Runs", *_MEASURES.values()], rows, note)


def _percent(rate: float | None) -> float | None:
    return None if rate is None else 100 * rate


def _summary_csv(summary: Summary) -> str:
    header = "dataset method protocol figure runs mean_percent low_percent high_percent"
    rows = [
        [test, method, *figure, each.count, *map(_percent, (each.mean, *(each.interval or (None, None))))]
        for (method, test), estimates in summary.items()
        for figure, each in estimates.items()
    ]
    return spreadsheet(header.split(), rows)


def _significance_csv(tests: Sequence[Difference], reference: str) -> str:
    header = "reference method pairs mean_difference_points sign_flip_p holm_p wilcoxon_p"
    return spreadsheet(
        header.split(),
        ([reference, t.method, t.pairs, 100 * t.mean, t.sign_flip_p, t.holm_p, t.wilcoxon_p] for t in tests),
    )


def _runs_csv(results: Sequence[Result]) -> str:
    figures = [(protocol, name) for protocol in _PROTOCOLS for name in _MEASURES]
    header = ["dataset", "method", "seed", "images_seen", "failed_to_acquire"]
    return spreadsheet(
        header + [f"{protocol}_{name}_percent" for protocol, name in figures],
        (
            [
                result.test,
                result.method,
                result.seed,
                result.images_seen,
                result.failed_to_acquire,
                *(_percent(result.figures.get(figure)) for figure in figures),
            ]
            for result in results
        ),
    )
