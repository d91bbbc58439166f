"""The report: one HTML file that needs no other, and its plots as files of their own."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import jinja2
from matplotlib.figure import Figure

from openveinnet.evaluation import Evaluation
from openveinnet.reports import plots, summary
from openveinnet.reports.figures import encode, house_style
from openveinnet.reports.pictures import thumbnail
from openveinnet.reports.side_by_side import (
    LabelledEvaluation,
    by_dataset,
    methods_table,
    paired_table,
    transfer_table,
)
from openveinnet.reports.tables import Table

PLOTS_FOLDER = "plots"
PLOTS = {
    "det": (
        "Detection error trade-off",
        "Lower and further left is better. A dot marks the EER, and a rate of zero lies on the border.",
    ),
    "roc": ("Receiver operating characteristic", "Higher and further left is better."),
    "cmc": ("Cumulative match characteristic", "How often a search has its finger within a rank."),
    "scores": ("Score distributions", "Of the full protocol. Errors come from where the two overlap."),
    "tsne": (
        "Embeddings by t-SNE",
        "A point is a capture and a colour a finger; colours repeat. Fingers rank by mean genuine score.",
    ),
}

_FAILURES_LISTED = 500


@dataclass(frozen=True)
class _Plot:
    title: str
    caption: str
    source: str
    wide: bool


@dataclass
class Page:
    """`render` gives the HTML, and leaves each plot in `files` under its name."""

    captures: bool = True
    pdf: bool = False
    files: dict[str, bytes] = field(default_factory=dict)

    def render(self, title: str, runs: Sequence[LabelledEvaluation], tables: Sequence[Table] = ()) -> str:
        groups = by_dataset(runs)
        with house_style():
            sections = [
                self._section(group, f"-{number}-{_slug(group[0].evaluation.dataset)}" if groups[1:] else "")
                for number, group in enumerate(groups, 1)
            ]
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
            transfers=transfer_table(runs),
            captures=self.captures,
            picture=cache(lambda path, pose: (jpeg := thumbnail(path, pose)) and _uri(jpeg, "jpeg")),
        )

    def _section(self, runs: Sequence[LabelledEvaluation], suffix: str) -> dict[str, object]:
        """One dataset. One method's curves are its protocols, and those of several their full protocol."""
        first, several = runs[0].evaluation, len(runs) > 1
        found = {run.label: run.evaluation for run in runs}
        rates = (
            {label: e.protocols["full"] for label, e in found.items()}
            if several
            else summary.protocols(first)
        )
        curves = {label: figures for label, figures in rates.items() if figures.curve}
        ranks = {label: e.identification.cmc for label, e in found.items() if e.identification}
        scores = {label: (e.histogram, e.threshold) for label, e in found.items() if e.histogram}
        figures = {
            "det": curves and plots.det_plot(curves),
            "roc": curves and plots.roc_plot(curves),
            "cmc": ranks and plots.cmc_plot(ranks),
            "scores": scores and plots.score_plot(scores),
        }
        return {
            "dataset": first.dataset,
            "description": f"{summary.counts(first)}. {summary.layout(first)}. Every pair is counted.",
            "tables": [methods_table(runs), *paired_table(runs)] if several else [],
            "plots": [self._plot(kind, suffix, f) for kind, f in figures.items() if isinstance(f, Figure)],
            "methods": [
                self._method(run, f"{suffix}-{number}-{_slug(run.label)}" if several else suffix)
                for number, run in enumerate(runs, 1)
            ],
        }

    def _method(self, run: LabelledEvaluation, suffix: str) -> dict[str, object]:
        evaluation = run.evaluation
        verification = summary.rates_table(summary.protocols(evaluation), evaluation.threshold)
        return {
            "label": run.label,
            "evaluation": evaluation,
            "tables": [verification, *summary.identification_table(evaluation)],
            "plots": [self._plot("tsne", suffix, plots.tsne_plot(evaluation.tsne))]
            if evaluation.tsne
            else [],
            "failures": self._failures(evaluation),
        }

    def _failures(self, evaluation: Evaluation) -> Table:
        failures = evaluation.failures
        if self.captures:
            header, rows = (
                ["Capture", "Reason"],
                [[str(failure.path), failure.reason] for failure in failures],
            )
        else:
            reasons = Counter(failure.reason for failure in failures).most_common()
            header, rows = ["Reason", "Captures"], [[reason, f"{count:,}"] for reason, count in reasons]
        note = "Their genuine pairs count as rejections, and their impostor pairs are left out of FMR."
        if len(rows) > _FAILURES_LISTED:
            note += f" These are the first {_FAILURES_LISTED} of {len(rows):,}; results.json names them all."
        note = note if rows else "None: every capture gave a template."
        return Table("Failures to acquire", header, rows[:_FAILURES_LISTED], note)

    def _plot(self, kind: str, suffix: str, figure: Figure) -> _Plot:
        svg = self.files[f"{kind}{suffix}.svg"] = encode(figure, "svg")
        if self.pdf:
            self.files[f"{kind}{suffix}.pdf"] = encode(figure, "pdf")
        return _Plot(*PLOTS[kind], _uri(svg, "svg+xml"), wide=figure.get_figwidth() > 8)


def _uri(data: bytes, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(data).decode()}"


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[-40:].strip("-") or "x"
