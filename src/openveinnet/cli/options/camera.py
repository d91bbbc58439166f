"""Options of the commands that take a camera's frames."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from openveinnet.live.frames import Mounting

FpsOption = Annotated[
    float | None,
    typer.Option(
        "--fps", metavar="N", help="Frames a second.", show_default="the source's own; 15 for a folder"
    ),
]
RotateOption = Annotated[
    int,
    typer.Option(
        "--rotate", metavar="DEGREES", help="Turn the frames clockwise by 90, 180 or 270.", show_default=False
    ),
]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Swap left and right, after any turn.")]


@dataclass(frozen=True)
class Camera:
    fps: FpsOption = None
    rotate: RotateOption = 0
    mirror: MirrorOption = False

    def mounting(self) -> "Mounting":
        from openveinnet.live.frames import Mounting

        return Mounting(self.rotate, self.mirror)
