"""The report: one HTML file that needs no other, and its plots and tables as files of their own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from matplotlib.figure import Figure

from openveinnet.evaluation.contrasts import common_rates
from openveinnet.evaluation.out_folder import CAPTURES_FILE, REPORT_FILE
from openveinnet.reports import evidence, plots, summary
from openveinnet.reports.captures_page import captures_page
from openveinnet.reports.figures import encode
from openveinnet.reports.formats import latex
from openveinnet.reports.html import data_uri, render
from openveinnet.reports.legends import Look, looks_of
from openveinnet.reports.side_by_side import (
    LabelledEvaluation,
    Methods,
    by_dataset,
    methods_table,
    paired_table,
    transfer_table,
)
from openveinnet.reports.table_files import all_figures, as_csv
from openveinnet.reports.tables import Table

_PLOTS = {
    "det": (
        "Detection error trade-off",
        "Lower and further left is better. A marker shows the EER, and a rate of zero lies on the border.",
    ),
    "roc": ("Receiver operating characteristic", "Higher and further left is better."),
    "cmc": ("Cumulative match characteristic", "How often a search has its finger within a rank."),
    "scores": ("Score distributions", "Errors come from where the two overlap."),
    "tsne": (
        "Embeddings by t-SNE",
        "A point is a capture, and its colour and shape a finger. Fingers rank by mean genuine score.",
    ),
}

_Data = TypeVar("_Data")


@dataclass(frozen=True)
class _Plot:
    title: str
    caption: str
    source: str


def report_files(
    title: str, methods: Methods, tables: Sequence[Table], captures: bool, pdf: bool
) -> dict[str, bytes]:
    """The report, its plots and tables, and with `captures` the page that shows those, each by its path."""
    labels = [method.label for method in methods]
    groups, page = by_dataset(methods), _Page(labels, ("svg", "pdf") if pdf else ("svg",))
    sections = [
        page.section(group, f"-{number}-{_slug(group[0].evaluation.dataset)}" if groups[1:] else "")
        for number, group in enumerate(groups, 1)
    ]
    page.keep("tables/figures.csv", all_figures(methods))
    if pictures := captures and captures_page(title, methods):
        page.keep(CAPTURES_FILE, pictures)
    html = render(
        "report.html",
        title=title,
        tables=tables,
        sections=sections,
        transfers=page.tables(transfer_table(methods), ""),
        captures_file=CAPTURES_FILE if pictures else None,
    )
    page.keep(REPORT_FILE, html)
    return page.files


@dataclass
class _Page:
    """Gives what the template shows, and collects each plot and table in `files`."""

    labels: Sequence[str]
    forms: Sequence[str]
    files: dict[str, bytes] = field(default_factory=dict)

    def section(self, methods: Methods, suffix: str) -> dict[str, object]:
        """One dataset. One method's curves are its protocols, and those of several the one they share."""
        several, found = len(methods) > 1, {method.label: method.evaluation for method in methods}
        first = methods[0].evaluation
        if several:
            rates = dict(zip(found, common_rates(list(found.values())), strict=True))
        elif first.fusion:
            rates = {"fused": first.protocols[first.headline]}
            rates |= {each.name: each.rates for each in first.fusion.matchers}
        else:
            rates = summary.protocols(first)
        curves = {label: figures for label, figures in rates.items() if figures.curve}
        ranks = {label: e.identification.cmc for label, e in found.items() if e.identification}
        scores = {label: (e.histogram, e.fixed_threshold) for label, e in found.items() if e.histogram}
        order = self.labels if several else ()
        return {
            "dataset": " and ".join(dict.fromkeys(each.dataset for each in found.values())),
            "descriptions": _descriptions(methods),
            "has_runs": any(method.further_runs for method in methods),
            "tables": self.tables(
                [methods_table(methods), *paired_table(methods)] if several else [], suffix
            ),
            "plots": [
                *self._plot("det", suffix, plots.det_plot, curves, order),
                *self._plot("roc", suffix, plots.roc_plot, curves, order),
                *self._plot("cmc", suffix, plots.cmc_plot, ranks, order),
                *self._panels("scores", suffix, plots.score_plot, scores, order),
            ],
            "methods": [
                self._method(method, suffix + f"-{number}-{_slug(method.label)}" * several, several)
                for number, method in enumerate(methods, 1)
            ],
        }

    def tables(self, tables: list[Table], suffix: str) -> list[Table]:
        for table in tables:
            names = (f"tables/{_slug(table.title)}{suffix}{f'-{n}' if n > 1 else ''}" for n in count(1))
            name = next(name for name in names if f"{name}.csv" not in self.files)
            self.keep(f"{name}.csv", as_csv(table))
            self.keep(f"{name}.tex", latex([table]))
        return tables

    def keep(self, name: str, text: str) -> None:
        self.files[name] = text.encode(errors="backslashreplace")

    def _method(self, method: LabelledEvaluation, suffix: str, several: bool) -> dict[str, object]:
        evaluation = method.evaluation
        tables = summary.tables(evaluation)
        if several or method.further_runs:
            run = f", in the first of {len(method.runs)} runs alone" if method.further_runs else ""
            which = f"These figures are of {method.label}{run}."
            tables = [replace(table, note=f"{which} {table.note}") for table in tables]
        scatters = {scatter.title: scatter for scatter in evaluation.tsne}
        return {
            "label": method.label,
            "evaluation": evaluation,
            "tables": self.tables(tables, suffix),
            "plots": self._panels("tsne", suffix, plots.tsne_plot, scatters, ()),
            "failures": evidence.failures_table(evaluation, named=False),
            "origin": evidence.provenance_table(evaluation),
        }

    def _panels(
        self,
        kind: str,
        suffix: str,
        draw: Callable[[Mapping[Look, _Data]], Figure],
        data: Mapping[str, _Data],
        order: Sequence[str],
    ) -> list[_Plot]:
        """One file has all panels, and the page shows each alone, so that they flow to any width."""
        whole = self._plot(kind, suffix, draw, data, order)
        if len(data) < 2:
            return whole
        return [
            plot
            for number, label in enumerate(data, 1)
            for plot in self._plot(kind, f"{suffix}-panel-{number}", draw, {label: data[label]}, order)
        ]

    def _plot(
        self,
        kind: str,
        suffix: str,
        draw: Callable[[Mapping[Look, _Data]], Figure],
        data: Mapping[str, _Data],
        order: Sequence[str],
    ) -> list[_Plot]:
        """One plot, or none without data. A label's place in `order` gives its colour."""
        if not data:
            return []
        for form in self.forms:
            looks = looks_of([*order, *data], form)
            with plots.paper_style("".join(data)):
                figure = draw({looks[label]: each for label, each in data.items()})
                self.files[f"plots/{kind}{suffix}.{form}"] = encode(figure, form)
        return [_Plot(*_PLOTS[kind], data_uri(self.files[f"plots/{kind}{suffix}.svg"], "svg+xml"))]


def _descriptions(methods: Methods) -> list[str]:
    """What the methods were measured on, with their names unless it is the same for all."""
    names: dict[str, list[str]] = {}
    for method in methods:
        where = f" on {method.evaluation.dataset}" if method.evaluation.geometry else ""
        names.setdefault(summary.description(method.evaluation), []).append(method.label + where)
    return [f"{', '.join(some)}: {text}" if len(names) > 1 else text for text, some in names.items()]


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[-40:].strip("-") or "x"
