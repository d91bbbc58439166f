"""The `evaluate` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.common import (
    FmrOption,
    JsonOption,
    KindOption,
    MatcherOption,
    PoseOption,
    one_line,
    print_json,
)

_FAILURES_NAMED = 10

log = logging.getLogger(__name__)


def evaluate(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="A folder or a CSV manifest.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write results.json and report.html here.")
    ] = None,
    matcher: MatcherOption = "default",
    fmr: FmrOption = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    allow_training_people: Annotated[
        bool,
        typer.Option("--allow-training-people", help="Go on even if the model was trained on these people."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure a matcher's error rates on every pair of a dataset."""
    from openveinnet import evaluation, reports

    if out:
        reports.check_writable(out)
    result = evaluation.evaluate(
        dataset,
        matcher,
        fmr=fmr,
        kind=kind,
        pose=pose,
        allow_training_people=allow_training_people,
        progress=True,
    )
    for failure in result.failures[:_FAILURES_NAMED]:
        log.warning("failed to acquire %s: %s", failure.path, failure.reason)
    if (more := len(result.failures) - _FAILURES_NAMED) > 0:
        log.warning("failed to acquire %d more; --out and --json name them all", more)
    if out:
        reports.write_reports(result, out)
    if as_json:
        print_json(result.to_dict())
    else:
        reports.print_summary(result)
        if out:
            typer.echo(one_line(f"Report: {out / reports.REPORT_FILE}"))
