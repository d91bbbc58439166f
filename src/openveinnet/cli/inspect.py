"""The `inspect` command."""

from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.options.common import DatasetArgument, Framing, JsonOption, MatcherOption
from openveinnet.cli.output import print_json
from openveinnet.support.text import printable


def inspect(
    dataset: DatasetArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write inspection.json, quality.csv and contact sheets here."),
    ] = None,
    matcher: MatcherOption = "default",
    *,
    framing: Framing,
    as_json: JsonOption = False,
) -> None:
    """Check a dataset: its layout, image quality, duplicates and wrong labels."""
    from openveinnet import inspection
    from openveinnet.datasets import load_dataset
    from openveinnet.matchers import load_matcher

    if out:
        inspection.check_inspectable(out)
    captures = load_dataset(dataset, prefer_crops=framing.kind == "crop")
    found = inspection.inspect_dataset(
        captures, load_matcher(matcher), **vars(framing), crops=out is not None, progress=True
    )
    if out:
        inspection.write_inspection(found, out)
    if as_json:
        print_json(found.to_dict())
    else:
        inspection.print_inspection(found)
        if out:
            typer.echo(printable(f"Contact sheets, and the quality of each capture: {out}"))
