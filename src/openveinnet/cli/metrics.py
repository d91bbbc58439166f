"""The `metrics` command."""

import logging
import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from openveinnet.cli.common import JsonOption, print_json
from openveinnet.errors import InputError

_BACKWARDS = 0.4  # an AUC; chance gives 0.5

log = logging.getLogger(__name__)


def metrics(
    scores: Annotated[
        list[Path],
        typer.Argument(metavar="SCORES...", help="bob files, which are pooled, or pyeer's GENUINE IMPOSTOR."),
    ],
    form: Annotated[
        Literal["bob-csv", "bob-4col", "pyeer"] | None,
        typer.Option("--format", help="The files' format.", show_default="detected"),
    ] = None,
    distance: Annotated[bool, typer.Option("--distance", help="Lower is more alike.")] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Also give FMR and FNMR at this threshold.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure error rates from another tool's score files."""
    from openveinnet.evaluation.scorefiles import read_scores
    from openveinnet.reports import print_tables
    from openveinnet.reports.summary import rates_table

    if threshold is not None and not math.isfinite(threshold):
        raise InputError("--threshold must be a finite number")
    rates = read_scores(scores, form).rates(threshold, distance=distance)
    if rates.auc is not None and rates.auc < _BACKWARDS * (1 - rates.failed_genuine / rates.genuine):
        advice = "similarities, leave out --distance" if distance else "distances, add --distance"
        log.warning("impostor pairs look more alike than genuine ones; if the scores are %s", advice)
    if as_json:
        print_json(rates.to_dict())
    else:
        print_tables([rates_table({"all pairs": rates}, threshold)])
