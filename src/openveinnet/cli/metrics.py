"""The `metrics` command."""

import logging
import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from openveinnet.cli.options.common import JsonOption
from openveinnet.cli.options.reporting import Reporter
from openveinnet.support.errors import InputError

_BACKWARDS = 0.4  # an AUC; chance gives 0.5

log = logging.getLogger(__name__)


def metrics(
    scores: Annotated[
        list[Path],
        typer.Argument(metavar="SCORES...", help="Files to pool, or pyeer's GENUINE IMPOSTOR."),
    ],
    form: Annotated[
        Literal["bob-csv", "bob-4col", "bob-5col", "labelled", "pyeer", "pyeer-hist"] | None,
        typer.Option("--format", help="The files' format.", show_default="detected"),
    ] = None,
    distance: Annotated[bool, typer.Option("--distance", help="Lower is more alike.")] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Also give the error rates at this threshold.")
    ] = None,
    dev: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Fix thresholds on these scores, and measure them on SCORES. Repeatable."
        ),
    ] = None,
    fmr: Annotated[
        float | None, typer.Option(metavar="RATE", help="With --dev, also fix a threshold for this fraction.")
    ] = None,
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Each file is one matcher's: fuse them, by weights from --dev.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="TEXT", help="What reports call the method.", show_default="its file"),
    ] = None,
    *,
    reporter: Reporter,
    as_json: JsonOption = False,
) -> None:
    """Measure error rates from another tool's score files."""
    from openveinnet.evaluation.from_files import evaluate_files
    from openveinnet.evaluation.out_folder import keep_exports

    if threshold is not None and not math.isfinite(threshold):
        raise InputError("--threshold must be a finite number")
    if fmr is not None and not (dev and 0 < fmr < 1):
        raise InputError("--fmr takes a fraction between 0 and 1, and needs --dev to fix its threshold on")
    result = evaluate_files(
        scores,
        dev=dev or (),
        form=form,
        distance=distance,
        threshold=threshold,
        fmr=fmr,
        fuse=fuse,
        name=name,
    )
    rates = result.protocols[result.headline]
    if rates.auc is not None and rates.auc < _BACKWARDS * (1 - rates.failed_genuine / rates.genuine):
        advice = "similarities, leave out --distance" if distance else "distances, add --distance"
        log.warning("impostor pairs look more alike than genuine ones; if the scores are %s", advice)
    if reporter.out:
        keep_exports(reporter.out, [*scores, *(dev or ())], result.scores_digest())
    reporter.give(result, rates.to_dict() | result.further_figures() if as_json else None)
