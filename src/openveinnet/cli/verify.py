"""The `verify` command."""

import logging
from dataclasses import asdict

import typer

from openveinnet.cli.options.gallery import (
    EXTRAPOLATED,
    ClaimFmrOption,
    DoorOption,
    FingerOption,
    ImageArgument,
    Job,
    NameArgument,
)
from openveinnet.cli.output import print_json
from openveinnet.support.text import printable

log = logging.getLogger(__name__)


def verify(
    name: NameArgument,
    image: ImageArgument,
    finger: FingerOption = None,
    fmr: ClaimFmrOption = None,
    door: DoorOption = None,
    *,
    job: Job,
) -> None:
    """Check that a capture shows a finger of the person named.

    Exits with 0 for a match and 1 for none. The FMR holds for the whole attempt, however many references
    the person has. A calibrated gallery has its own default.
    """
    from openveinnet.gallery.rules import DENIALS

    with job.open() as gallery:
        result = gallery.verify(name, image, finger, fmr=fmr, door=door)
    if result.extrapolated and fmr:
        log.info("note: %s", EXTRAPOLATED)
    if job.as_json:
        print_json(asdict(result))
    elif result.reason:
        typer.echo(f"denied: {DENIALS[result.reason]}")
    else:
        decision = f"match: {result.name}, finger {result.finger}," if result else "no match:"
        typer.echo(printable(f"{decision} score {result.score:.4f}, threshold {result.threshold:.4f}"))
    if not result:
        raise typer.Exit(1)
