"""What `evaluate` and `metrics` share: the options of a report, and giving the result."""

import logging
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.output import print_json
from openveinnet.support.errors import InputError
from openveinnet.support.text import printable

if TYPE_CHECKING:
    from openveinnet.evaluation import Evaluation

PdfOption = Annotated[bool, typer.Option("--pdf", help="Write each plot as PDF as well as SVG.")]
NoCapturesOption = Annotated[
    bool, typer.Option("--no-captures", help="Write no captures.html, the page that shows the worst pairs.")
]

log = logging.getLogger(__name__)


@dataclass
class Reporter:
    """The options of a report. They are checked at once, so that a fault is found before the long work."""

    context: typer.Context
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write results and report.html here.")] = (
        None
    )
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="An earlier --out: another matcher on this dataset, or this one on another. Repeatable.",
        ),
    ] = None
    no_captures: NoCapturesOption = False
    pdf: PdfOption = False

    def __post_init__(self) -> None:
        from openveinnet import reports

        if self.out:
            reports.check_reportable(self.out)
        elif self.pdf:
            raise InputError("--pdf needs --out DIR")
        self._others = [(folder, _earlier(folder)) for folder in self.against or []]

    def give(self, result: "Evaluation", as_json: dict[str, Any] | None) -> None:
        """Write the report, and print either tables or `as_json`."""
        from openveinnet import reports
        from openveinnet.reports.side_by_side import contrast_tables, contrasts

        others = [other for _, other in self._others]
        for folder, other in self._others:
            if doubt := _doubt(result, other):
                log.warning("%s %s", folder, doubt)
        if self.out:
            origin = result.provenance and replace(result.provenance, command=_command_line(self.context))
            result = replace(result, provenance=origin)
            reports.write_reports(
                result, self.out, against=others, captures=not self.no_captures, pdf=self.pdf
            )
        if as_json:
            print_json(as_json | contrasts(result, others))
            return
        reports.print_summary(result)
        reports.print_tables(contrast_tables(result, others))
        if self.out:
            typer.echo(printable(f"Report: {self.out / reports.REPORT_FILE}"))


def _earlier(folder: Path) -> "Evaluation":
    """An evaluation for `--against`. If it was written with `--no-captures`, its captures stay hidden."""
    from openveinnet.evaluation.out_folder import CAPTURES_FILE
    from openveinnet.evaluation.record import load_evaluation

    evaluation = load_evaluation(folder)
    return evaluation if (folder / CAPTURES_FILE).exists() else replace(evaluation, worst_pairs={})


def _doubt(result: "Evaluation", other: "Evaluation") -> str | None:
    from openveinnet.evaluation.contrasts import are_paired, same_captures

    if are_paired(result, other):
        return None
    if not (result.geometry and other.geometry):
        return "does not name the same people in as many pairs, so it is shown but not paired"
    if same_captures(result, other):
        return "has these captures in other pairs, so it is not paired"
    if result.dataset_digest == other.dataset_digest:
        return "has these captures' names, but some files have changed since, so it is not paired"
    if result.matcher_digest != other.matcher_digest:
        return "has neither these captures nor this matcher, so nothing pairs with it"
    return None


def _command_line(context: typer.Context) -> str:
    """The command, rebuilt from its options. `sys.argv` would be wrong if another program called `main`."""
    words = ["openveinnet", context.info_name or ""]
    for parameter in context.command.params:
        given = context.params.get(name := parameter.name or "")
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            flag = [flag for flag in parameter.opts[:1] if flag.startswith("-")]
            for value in given if isinstance(given, list | tuple) else [given]:
                words += flag if value is True else [*flag, str(value)]
    return shlex.join(words)
