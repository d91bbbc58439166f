"""The report: one HTML file that needs no other, and its plots and tables as files of their own."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import TypeVar

import jinja2
from matplotlib.figure import Figure

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.contrasts import common_rates
from openveinnet.reports import evidence, plots, summary
from openveinnet.reports.figures import encode
from openveinnet.reports.pictures import thumbnails
from openveinnet.reports.side_by_side import (
    LabelledEvaluation,
    Methods,
    by_dataset,
    methods_table,
    paired_table,
    transfer_table,
)
from openveinnet.reports.table_files import all_figures, as_csv, as_latex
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

_Panel = TypeVar("_Panel")


@dataclass(frozen=True)
class _Plot:
    title: str
    caption: str
    source: str


@dataclass
class Page:
    """`render` gives the HTML, and leaves each plot and table in `files` under its path."""

    captures: bool = True
    pdf: bool = False
    files: dict[str, bytes] = field(default_factory=dict)

    def render(self, title: str, methods: Methods, tables: Sequence[Table] = ()) -> str:
        groups = by_dataset(methods)
        with plots.paper_style():
            sections = [
                self._section(group, f"-{number}-{_slug(group[0].evaluation.dataset)}" if groups[1:] else "")
                for number, group in enumerate(groups, 1)
            ]
        self._keep("tables/figures.csv", all_figures([method for group in groups for method in group]))
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("openveinnet.reports"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("report.html").render(
            title=title,
            tables=tables,
            sections=sections,
            transfers=self._tables(transfer_table(methods), ""),
            captures=self.captures and any(method.evaluation.geometry for method in methods),
            pictures=cache(lambda *capture: [_uri(jpeg, "jpeg") for jpeg in thumbnails(*capture)]),
            explain=evidence.explain_command,
        )

    def _section(self, methods: Methods, suffix: str) -> dict[str, object]:
        """One dataset. One method's curves are its protocols, and those of several the one they share."""
        several, found = len(methods) > 1, {method.label: method.evaluation for method in methods}
        first = next((each for each in found.values() if each.geometry), methods[0].evaluation)
        if several:
            rates = dict(zip(found, common_rates(list(found.values())), strict=True))
        elif first.fusion:
            rates = {
                "fused": first.protocols[first.headline],
                **{m.name: m.rates for m in first.fusion.matchers},
            }
        else:
            rates = summary.protocols(first)
        curves = {label: figures for label, figures in rates.items() if figures.curve}
        ranks = {label: e.identification.cmc for label, e in found.items() if e.identification}
        figures = {
            "det": curves and plots.det_plot(curves),
            "roc": curves and plots.roc_plot(curves),
            "cmc": ranks and plots.cmc_plot(ranks),
        }
        scores = [(label, (e.histogram, e.fixed_threshold)) for label, e in found.items() if e.histogram]
        return {
            "dataset": first.dataset,
            "description": f"{summary.description(first)}.",
            "tables": self._tables(
                [methods_table(methods), *paired_table(methods)] if several else [], suffix
            ),
            "plots": [
                *(self._plot(kind, suffix, f) for kind, f in figures.items() if isinstance(f, Figure)),
                *self._panels("scores", suffix, scores, lambda some: plots.score_plot(dict(some))),
            ],
            "methods": [
                self._method(method, f"{suffix}-{number}-{_slug(method.label)}" if several else suffix)
                for number, method in enumerate(methods, 1)
            ],
        }

    def _method(self, method: LabelledEvaluation, suffix: str) -> dict[str, object]:
        evaluation = method.evaluation
        return {
            "label": method.label,
            "evaluation": evaluation,
            "tables": self._tables(summary.tables(evaluation), suffix),
            "plots": self._panels("tsne", suffix, evaluation.tsne, plots.tsne_plot),
            "threshold": evidence.deciding_threshold(evaluation),
            "crop_version": _crop_version(evaluation),
            "failures": evidence.failures_table(evaluation, named=self.captures),
            "origin": evidence.provenance_table(evaluation),
        }

    def _tables(self, tables: list[Table], suffix: str) -> list[Table]:
        for table in tables:
            names = (f"tables/{_slug(table.title)}{suffix}{f'-{n}' if n > 1 else ''}" for n in count(1))
            name = next(name for name in names if f"{name}.csv" not in self.files)
            self._keep(f"{name}.csv", as_csv(table))
            self._keep(f"{name}.tex", as_latex(table))
        return tables

    def _panels(
        self, kind: str, suffix: str, panels: Sequence[_Panel], draw: Callable[[Sequence[_Panel]], Figure]
    ) -> list[_Plot]:
        """One file has them all, and the page has each alone, so that they flow to any width."""
        whole = [self._plot(kind, suffix, draw(panels))] if panels else []
        if len(panels) < 2:
            return whole
        return [self._plot(kind, f"{suffix}-panel-{n}", draw([panel])) for n, panel in enumerate(panels, 1)]

    def _plot(self, kind: str, suffix: str, figure: Figure) -> _Plot:
        svg = self.files[f"plots/{kind}{suffix}.svg"] = encode(figure, "svg")
        if self.pdf:
            plots.spell_out(figure)
            self.files[f"plots/{kind}{suffix}.pdf"] = encode(figure, "pdf")
        return _Plot(*_PLOTS[kind], _uri(svg, "svg+xml"))

    def _keep(self, name: str, text: str) -> None:
        self.files[name] = text.encode(errors="backslashreplace")


def _crop_version(evaluation: Evaluation) -> int:
    origin = evaluation.provenance
    return (origin.identity or origin).crop_version if origin else 1


def _uri(data: bytes, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(data).decode()}"


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[-40:].strip("-") or "x"
