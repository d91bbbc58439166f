"""The `evaluate` command."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from openveinnet.cli.common import FmrOption, JsonOption, KindOption, MatcherOption, PoseOption, print_json
from openveinnet.errors import InputError
from openveinnet.text import printable

_FAILURES_NAMED = 10
_EXPORTS = ("bob-csv", "bob-4col", "pyeer", "embeddings")

log = logging.getLogger(__name__)


def evaluate(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="A folder or a CSV manifest.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write results.json and report.html here.")
    ] = None,
    matcher: MatcherOption = "default",
    fmr: FmrOption = None,
    fpir: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Also give FNIR at this share of strangers admitted, a fraction."),
    ] = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="An earlier --out: another matcher on this dataset, or this one on another. Repeatable.",
        ),
    ] = None,
    export: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMAT", help=f"Also write {', '.join(_EXPORTS)} to --out. Repeatable."),
    ] = None,
    no_captures: Annotated[
        bool, typer.Option("--no-captures", help="Leave captures and their names out of the report.")
    ] = False,
    no_tsne: Annotated[bool, typer.Option("--no-tsne", help="Leave t-SNE out, which is quicker.")] = False,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write each plot as PDF as well as SVG.")] = False,
    allow_training_people: Annotated[
        bool,
        typer.Option("--allow-training-people", help="Go on even if the model was trained on these people."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure a matcher's error rates on every pair of a dataset."""
    from openveinnet import evaluation, reports
    from openveinnet.evaluation.record import load_evaluation
    from openveinnet.reports.side_by_side import contrast_tables, results

    formats = _formats(export or [])
    if out:
        reports.check_writable(out)
    elif formats or pdf:
        raise InputError(f"{'--export' if formats else '--pdf'} needs --out DIR")
    others = [load_evaluation(folder) for folder in against or []]
    result = evaluation.evaluate(
        dataset,
        matcher,
        fmr=fmr,
        fpir=fpir,
        kind=kind,
        pose=pose,
        allow_training_people=allow_training_people,
        tsne=out is not None and not no_tsne,
        export=evaluation.Export(out, formats) if out and formats else None,
        progress=True,
    )
    for failure in result.failures[:_FAILURES_NAMED]:
        log.warning("failed to acquire %s: %s", failure.path, failure.reason)
    if (more := len(result.failures) - _FAILURES_NAMED) > 0:
        log.warning("failed to acquire %d more; --out and --json name them all", more)
    for folder, other in zip(against or [], others, strict=True):
        if other.dataset_digest != result.dataset_digest and other.matcher_digest != result.matcher_digest:
            log.warning("%s has neither these captures nor this matcher, so nothing pairs with it", folder)
    if out:
        reports.write_reports(result, out, against=others, captures=not no_captures, pdf=pdf)
    if as_json:
        print_json(results(result, others))
    else:
        reports.print_summary(result)
        reports.print_tables(contrast_tables(result, others))
        if out:
            typer.echo(printable(f"Report: {out / reports.REPORT_FILE}"))


def _formats(options: list[str]) -> list[Any]:
    formats = [name.strip().lower() for option in options for name in option.split(",")]
    for name in formats:
        if name not in _EXPORTS:
            raise InputError(f"cannot export {name!r}; choose from {', '.join(_EXPORTS)}")
    return formats
