"""The `identify` command."""

import logging
from dataclasses import asdict

import typer

from openveinnet.cli.options.gallery import (
    EXTRAPOLATED,
    DoorOption,
    FpirOption,
    ImageArgument,
    Job,
    ShortlistOption,
)
from openveinnet.cli.output import counted, print_json
from openveinnet.support.text import printable

log = logging.getLogger(__name__)


def identify(
    image: ImageArgument,
    fpir: FpirOption = None,
    shortlist: ShortlistOption = None,
    door: DoorOption = None,
    *,
    job: Job,
) -> None:
    """Find whose finger a capture shows, or answer "unknown".

    Exits with 0 for a name and 1 for unknown. The FPIR holds whatever the gallery's size.
    """
    from openveinnet.gallery.rules import DENIALS

    with job.open() as gallery:
        result = gallery.identify(image, fpir=fpir, shortlist=shortlist, door=door)
    if result.extrapolated and fpir:
        log.info("note: %s", EXTRAPOLATED)
    if job.as_json:
        print_json(asdict(result))
    elif result.reason:
        typer.echo(f"denied: {DENIALS[result.reason]}")
    elif not result.candidates:
        typer.echo("unknown: nobody is enrolled")
    else:
        decision = f"{result.name}: finger {result.finger}," if result else "unknown: best"
        figures = f"score {result.candidates[0].score:.4f}, threshold {result.threshold:.4f}"
        typer.echo(printable(f"{decision} {figures} for {counted(result.references, 'reference')}"))
    if not result:
        raise typer.Exit(1)
