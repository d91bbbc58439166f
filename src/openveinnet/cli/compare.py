"""The `compare` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.common import FmrOption, JsonOption, KindOption, MatcherOption, PoseOption, print_json


def compare(
    probe: Annotated[Path, typer.Argument(metavar="A", help="An image file.")],
    reference: Annotated[Path, typer.Argument(metavar="B", help="Another, from the same sensor.")],
    matcher: MatcherOption = "default",
    fmr: FmrOption = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell whether two captures show the same finger.

    Exits with 0 for a match and 1 for none. A matcher without a threshold gives only a score, and 0.
    """
    from openveinnet import comparison

    result = comparison.compare(probe, reference, matcher, fmr=fmr, kind=kind, pose=pose)
    if as_json:
        print_json(asdict(result))
    else:
        typer.echo(result)
    if result.match is False:
        raise typer.Exit(1)
