"""The `inspect` command."""

from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.common import JsonOption, KindOption, MatcherOption, PoseOption, print_json
from openveinnet.text import printable


def inspect(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="A folder or a CSV manifest.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write inspection.json, quality.csv and contact sheets here."),
    ] = None,
    matcher: MatcherOption = "default",
    kind: KindOption = None,
    pose: PoseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a dataset: its layout, image quality, duplicates and wrong labels."""
    from openveinnet import inspection
    from openveinnet.datasets import load_dataset
    from openveinnet.matchers import load_matcher

    if out:
        inspection.check_inspectable(out)
    captures = load_dataset(dataset, prefer_crops=kind == "crop")
    found = inspection.inspect_dataset(
        captures, load_matcher(matcher), kind=kind, pose=pose, crops=out is not None, progress=True
    )
    if out:
        inspection.write_inspection(found, out)
    if as_json:
        print_json(found.to_dict())
    else:
        inspection.print_inspection(found)
        if out:
            typer.echo(printable(f"Contact sheets, and the quality of each capture: {out}"))
