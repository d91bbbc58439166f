"""The `enroll` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.common import JsonOption, KindOption, PoseOption, print_json
from openveinnet.cli.deployment import (
    DEFAULT_GALLERY,
    FirstMatcherOption,
    GalleryOption,
    KeepImagesOption,
    KeyFileOption,
    NameArgument,
    counted,
)
from openveinnet.text import printable


def enroll(
    name: NameArgument,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Captures of one finger.")],
    finger: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Such as left-index.", show_default="the person's only finger"),
    ] = None,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    keep_images: KeepImagesOption = False,
    force: Annotated[
        bool, typer.Option("--force", help="Enrol even if the captures disagree or match another person.")
    ] = False,
    matcher: FirstMatcherOption = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol one finger of a person, or add captures to it.

    The first enrolment creates the gallery and its key, and decides the sensor's kind and pose.
    """
    from openveinnet.capture import read_capture
    from openveinnet.gallery import Gallery
    from openveinnet.gallery.names import clean_label, clean_name

    # A slip in typing should not leave a new gallery and key behind.
    name, finger = clean_name(name), clean_label(finger)
    read_capture(images[0])
    with Gallery(location, create=True, matcher=matcher, key_file=key_file) as gallery:
        result = gallery.enroll(
            name, images, finger, keep_images=keep_images, force=force, kind=kind, pose=pose
        )
    if as_json:
        print_json(asdict(result))
    else:
        added = f"{counted(result.added, 'new capture')}, {result.captures} in all"
        typer.echo(printable(f"enrolled {result.name}, finger {result.finger}: {added}"))
