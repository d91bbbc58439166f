"""Options of the commands that take a camera's frames."""

from typing import Annotated

import typer

RotateOption = Annotated[
    int,
    typer.Option(
        "--rotate", metavar="DEGREES", help="Turn the frames clockwise by 90, 180 or 270.", show_default=False
    ),
]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Swap left and right, after any turn.")]
