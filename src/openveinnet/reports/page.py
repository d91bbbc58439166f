"""The report: one HTML file that needs no other, and shows no capture."""

import jinja2

from openveinnet.evaluation import Evaluation
from openveinnet.reports.det import DetPlot
from openveinnet.reports.summary import counts, headline


def render_page(evaluation: Evaluation) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("openveinnet.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    curves = {name: rates for name, rates in evaluation.protocols.items() if rates.det}
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        counts=counts(evaluation),
        headline=headline(evaluation),
        curves=curves,
        plot=DetPlot.fitting(list(curves.values())) if curves else None,
    )
