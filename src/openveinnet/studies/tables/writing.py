"""A study's tables: to read, in Markdown and LaTeX, and to compute with, in CSV."""

import os
from collections.abc import Container, Iterable, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean

from openveinnet.reports import Table
from openveinnet.reports.formats import latex, markdown, spreadsheet
from openveinnet.studies.tables.results import (
    FULL_EER,
    MEASURES,
    Difference,
    Figure,
    Result,
    differences,
    headline,
    summarise,
)
from openveinnet.studies.tables.run_files import runs_csv
from openveinnet.studies.tables.statistics import Estimate
from openveinnet.support.files import atomic_write, check_own

TABLES_FILE = "tables.md"
TABLE_STARTS = {
    TABLES_FILE: rb"#.*## (EER|HTER), \w+ (protocol|group|pairs)",
    "tables.tex": rb".*\\caption\{(EER|HTER), \w+ (protocol|group|pairs)",
    "summary.csv": rb"dataset.method.protocol.figure",
    "significance.csv": rb"reference.method.pairs",
    "runs.csv": rb"dataset.method.seed.images_seen",
}

_HEADLINES = {
    FULL_EER: "EER, full protocol",
    ("eval", "hter"): "HTER, evaluation group",
    ("listed", "eer"): "EER, listed pairs",
}
_PROTOCOLS = {
    "full": "full protocol",
    "half": "half protocol",
    "listed": "listed pairs",
    "dev": "development group",
    "eval": "evaluation group",
}
_AT_THRESHOLD = ["hter", "fmr", "fnmr"]
_UNCONVERGED = "A star marks a method with a run that does not fit its own training set; it has no rank."
_INTERVALS = "Means over seeds in percent, with the 95% interval where there are several seeds."
_SEEN = "Images seen in training are the mean of a method's runs."
_FAILED = "Failures to acquire are those of a method's worst run on each test set, and raise its EER."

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
        overview(results, warning),
        _significance(results, tests, reference),
        *_details(results, summary),
    ]
    tables = tables[:1] + [table for table in tables[1:] if table.rows]
    files = {
        TABLES_FILE: markdown(title, tables),
        "tables.tex": latex(tables),
        "summary.csv": _summary_csv(summary),
        "significance.csv": _significance_csv(tests, reference),
        "runs.csv": runs_csv(results),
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


def _labels(results: Sequence[Result]) -> dict[str, str]:
    unconverged = {result.method for result in results if result.converged is False}
    return {result.method: result.method + " *" * (result.method in unconverged) for result in results}


def _note(results: Sequence[Result], *sentences: str) -> str:
    marked = any(result.converged is False for result in results)
    return " ".join(filter(None, [*sentences, _UNCONVERGED * marked]))


def overview(results: Sequence[Result], warning: str = "", unranked: Container[str] = ()) -> Table:
    """Each method's headline figure on each test set, and its rank by their mean."""
    (methods, tests), labels = _names(results), _labels(results)
    figure, summary = headline(results), summarise(results)
    cells = {method: [summary.get((method, test), {}).get(figure) for test in tests] for method in methods}
    means = {
        method: fmean(cell.mean for cell in row if cell)
        for method, row in cells.items()
        if all(row) and labels[method] == method and method not in unranked
    }
    failures = any(result.failed_to_acquire for result in results)
    rows = []
    for method in methods:
        own = [result for result in results if result.method == method]
        seen = [result.images_seen for result in own if result.images_seen]
        counts = [*[_failed(own, tests)] * failures, f"{fmean(seen):,.0f}" if seen else "–"]
        rank = str(1 + sum(other < means[method] for other in means.values())) if method in means else "–"
        rows.append([labels[method], *map(_cell, cells[method]), *counts, rank])
    header = ["Method", *tests, *["Failed to acquire"] * failures, "Images seen", "Rank"]
    return Table(
        _HEADLINES[figure], header, rows, _note(results, _INTERVALS, _FAILED * failures, _SEEN, warning)
    )


def _failed(runs: Sequence[Result], tests: Sequence[str]) -> str:
    counts = ([run.failed_to_acquire or 0 for run in runs if run.test == test] for test in tests)
    return " / ".join(f"{max(some):,}" if some else "–" for some in counts)


def _significance(results: Sequence[Result], tests: Sequence[Difference], reference: str) -> Table:
    labels = _labels(results)
    rows = [
        [labels[test.method], str(test.pairs), f"{100 * test.mean:.2f}"]
        + [f"{p:.3g}" for p in (test.sign_flip_p, test.holm_p, test.wilcoxon_p)]
        for test in tests
    ]
    note = (
        f"{_HEADLINES[headline(results)]}, less that of {reference}, in points, paired by test set and seed. "
        "The tests are two-sided. Holm's correction is applied to the methods with seeds, and apart to those "
        "without. Fewer than 6 pairs cannot give a p below 0.05."
    )
    return Table(
        f"Against {labels.get(reference, reference)}",
        ["Method", "Pairs", "Mean difference", "Sign-flip p", "Holm p", "Wilcoxon p"],
        rows,
        _note(results, note),
    )


def _details(results: Sequence[Result], summary: Summary) -> Iterable[Table]:
    (methods, tests), labels = _names(results), _labels(results)
    usual = [name for name in MEASURES if name not in _AT_THRESHOLD]
    views = [(protocol, title, usual) for protocol, title in _PROTOCOLS.items()]
    views.append(("eval", "evaluation group at the development group's threshold", _AT_THRESHOLD))
    for test, (protocol, title, measures) in product(tests, views):
        rows = []
        for method in methods:
            estimates = [summary.get((method, test), {}).get((protocol, name)) for name in measures]
            if runs := max(estimate.count if estimate else 0 for estimate in estimates):
                rows.append([labels[method], str(runs), *map(_cell, estimates)])
        note = _note(results, _INTERVALS, "A dash is a figure that cannot be measured.")
        yield Table(
            f"{test}, {title}", ["Method", "Runs", *(MEASURES[name] for name in measures)], rows, note
        )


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
