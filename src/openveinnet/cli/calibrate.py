"""The `calibrate` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.options.common import FmrOption, Framing
from openveinnet.cli.options.gallery import FirstMatcherOption, Job
from openveinnet.cli.output import print_json


def calibrate(
    dataset: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET", exists=True, help="Captures of this sensor: a folder or a CSV manifest."
        ),
    ],
    fmr: FmrOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report, and keep the present threshold.")
    ] = False,
    matcher: FirstMatcherOption = None,
    *,
    framing: Framing,
    job: Job,
) -> None:
    """Set a gallery's threshold from captures of its own sensor.

    An FMR of 0.01 takes about 13 fingers with 4 captures each, 0.001 takes 37, and 0.0001 takes 113.
    """
    from openveinnet.matchers import DEFAULT_FMR

    with job.open(create=not dry_run, matcher=matcher) as gallery:
        result = gallery.calibrate(
            dataset, fmr or DEFAULT_FMR, save=not dry_run, **vars(framing), progress=True
        )
    if job.as_json:
        print_json(asdict(result) | {"saved": not dry_run})
        return
    typer.echo(
        f"{result.people:,} people, {result.fingers:,} fingers, {result.genuine:,} genuine and "
        f"{result.impostor:,} impostor pairs; failed to acquire: {result.failed_to_acquire:,}\n"
        f"Threshold {result.threshold:.4f}, {'not saved' if dry_run else 'saved'}\n"
        f"FMR  {_percent(result.fmr)}{_between(result.fmr_interval)}\n"
        f"FNMR {_percent(result.fnmr)}{_between(result.fnmr_interval)}\n"
        f"Thresholds for an FMR below {_percent(result.measured_fmr)} a comparison are extrapolated."
    )
    if not dry_run:
        typer.echo(f"A claim is now checked at an FMR of {fmr or DEFAULT_FMR:g}, unless it gives --fmr.")


def _percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"


def _between(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return " (too few errors for an interval)"
    return f" (95% interval: {_percent(interval[0])} to {_percent(interval[1])})"
