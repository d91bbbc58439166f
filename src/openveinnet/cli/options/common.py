"""The options of commands that compare captures, and `--json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer


def _check_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 < rate < 1:
        raise typer.BadParameter(f"{rate:g} is not a fraction between 0 and 1, such as 0.0001 for 0.01%")
    return rate


def _note_json(context: typer.Context, wanted: bool) -> bool:
    """Tells `main` that `--json` was given, so that it prints a refusal as JSON too."""
    context.ensure_object(dict)["json"] = wanted
    return wanted


MatcherOption = Annotated[
    str,
    typer.Option(
        "--matcher", metavar="NAME", help="default, embedding, v1, mcp, rlt, wld, or a trained model's path."
    ),
]
FmrOption = Annotated[
    float | None,
    typer.Option(
        "--fmr",
        metavar="RATE",
        callback=_check_rate,
        help="The false match rate that sets the threshold, as a fraction.",
        show_default="0.0001",
    ),
]
KindOption = Annotated[
    Literal["frame", "crop"] | None,
    typer.Option("--kind", help="A raw frame, or a ready-made crop.", show_default="detected"),
]
PoseOption = Annotated[
    Literal["lying", "standing"] | None,
    typer.Option("--pose", help="The finger runs along the width, or the height.", show_default="detected"),
]
JsonOption = Annotated[bool, typer.Option("--json", callback=_note_json, help="Print one JSON object.")]
DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="A folder or a CSV manifest.")]


@dataclass(frozen=True)
class Framing:
    """The options that say how captures show the finger. The library's calls take them by the same names."""

    kind: KindOption = None
    pose: PoseOption = None


@dataclass(frozen=True)
class Pair:
    """The arguments and options of one comparison."""

    probe: Annotated[Path, typer.Argument(metavar="A", help="An image file.")]
    reference: Annotated[Path, typer.Argument(metavar="B", help="Another, from the same sensor.")]
    matcher: MatcherOption = "default"
    fmr: FmrOption = None
