"""The report: one HTML file that needs no other, and shows no capture."""

import jinja2

from openveinnet.evaluation import Evaluation
from openveinnet.reports.det import DetPlot
from openveinnet.reports.summary import counts, headline
from openveinnet.reports.tables import Table


def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("openveinnet.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_tables(title: str, tables: list[Table]) -> str:
    return _environment().get_template("comparison.html").render(title=title, tables=tables)


def render_page(evaluation: Evaluation) -> str:
    environment = _environment()
    curves = {name: rates for name, rates in evaluation.protocols.items() if rates.det}
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        counts=counts(evaluation),
        headline=headline(evaluation),
        curves=curves,
        plot=DetPlot.fitting(list(curves.values())) if curves else None,
    )
