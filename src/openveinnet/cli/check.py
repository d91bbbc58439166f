"""The `check` command."""

from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.options.camera import Camera
from openveinnet.cli.options.common import Framing, JsonOption, MatcherOption
from openveinnet.cli.options.gallery import KeyFileOption
from openveinnet.cli.output import print_json
from openveinnet.support.text import printable


def check(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A folder of a few fingers' captures, or frames as for `watch`."
        ),
    ],
    picture: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write the PNG of the pattern that they share.")
    ] = Path("openveinnet-pattern.png"),
    matcher: MatcherOption = "default",
    location: Annotated[
        str | None,
        typer.Option(
            "--gallery",
            metavar="PATH_OR_URL",
            help="Also tell whether the picture lies as this gallery's do. Present enrolled fingers.",
        ),
    ] = None,
    key_file: KeyFileOption = None,
    *,
    camera: Camera,
    framing: Framing,
    as_json: JsonOption = False,
) -> None:
    """Tell whether a rig is fit for use, and what to change.

    Exits with 0 for a rig that is fit, and 3 for one that is not.
    """
    from openveinnet.gallery import Gallery
    from openveinnet.gallery.rig import check_rig
    from openveinnet.live.collecting import rig_captures
    from openveinnet.live.orientation import captures_in, orientation
    from openveinnet.matchers import load_matcher
    from openveinnet.support.files import atomic_write

    loaded, mounting = load_matcher(matcher), camera.mounting()
    with nullcontext() if location is None else Gallery(location, key_file=key_file) as gallery:
        if (captures := rig_captures(source, loaded, camera.fps, mounting, **vars(framing))) is None:
            mounting.check_unused()
        result = check_rig(source if captures is None else captures, loaded, **vars(framing))
        if gallery is not None:
            found = orientation(gallery, captures or captures_in(Path(source)), mounting)
            result = replace(result, findings=(*result.findings, found))
    if result.picture:
        atomic_write(picture, result.picture)
    if as_json:
        print_json({"fit": bool(result)} | asdict(result) | {"picture": result.picture and str(picture)})
    else:
        typer.echo(f"{result.captures} captures of {result.fingers} fingers")
        for finding in result.findings:
            typer.echo(f"{'ok' if finding.fit else 'FAULT':<7}{finding.topic:<12}{finding.summary}")
            if finding.advice:
                typer.echo(f"{'':<19}What to do: {finding.advice}.")
        if result.picture:
            typer.echo(printable(f"What the fingers share is in {picture}; flat grey is clean."))
        typer.echo("The rig is fit for use." if result else "The rig is not fit for use.")
    if not result:
        raise typer.Exit(3)
