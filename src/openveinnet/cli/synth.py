"""The `synth` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from openveinnet.cli.options.common import JsonOption
from openveinnet.cli.output import print_json
from openveinnet.support.text import printable


def synth(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    people: Annotated[int, typer.Option(min=1)] = 20,
    fingers: Annotated[int, typer.Option(min=1, help="Of each person.")] = 2,
    sessions: Annotated[int, typer.Option(min=1)] = 2,
    captures: Annotated[int, typer.Option(min=1, help="Of each finger in each session.")] = 2,
    kind: Annotated[Literal["frame", "crop"], typer.Option(help="Whole frames, or crops.")] = "frame",
    seed: Annotated[int, typer.Option(min=0, help="Decides the people.")] = 0,
    sensor: Annotated[
        int | None, typer.Option(min=0, help="Decides the sensor.", show_default="the seed")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a dataset of synthetic fingers."""
    from openveinnet.support.progress import progress_bar
    from openveinnet.synthetic.dataset import MANIFEST, write_dataset

    with progress_bar("Rendering", people * fingers * sessions * captures, True) as advance:
        count = write_dataset(
            out,
            people=people,
            fingers=fingers,
            sessions=sessions,
            captures=captures,
            kind=kind,
            seed=seed,
            sensor=sensor,
            advance=lambda: advance(1),
        )
    if as_json:
        print_json({"dataset": str(out), "captures": count, "fingers": people * fingers, "people": people})
    else:
        typer.echo(printable(f"Wrote {count:,} synthetic captures of {people * fingers:,} fingers to {out}"))
        typer.echo(printable(f"Give {out / MANIFEST} as the dataset to keep their people and sessions."))
