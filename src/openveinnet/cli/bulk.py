"""The `gallery import` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.common import KindOption, PoseOption
from openveinnet.cli.deployment import (
    FirstMatcherOption,
    Job,
    KeepImagesOption,
    counted,
)


def import_dataset(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="A dataset's folder, or a manifest.")],
    same_people: Annotated[
        bool,
        typer.Option("--same-people", help="A name that is already enrolled is the same person."),
    ] = False,
    keep_images: KeepImagesOption = False,
    matcher: FirstMatcherOption = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    *,
    job: Job,
) -> None:
    """Enrol every finger of a dataset, and list what is refused.

    Running it again adds nothing twice. Exits with 3 if no finger could be enrolled.
    """
    from openveinnet.datasets import load_dataset
    from openveinnet.gallery import enroll_dataset

    # Read first, as a slip in typing should not leave a new gallery and key behind.
    found = load_dataset(dataset, prefer_crops=kind == "crop")
    with job.open(create=True, matcher=matcher) as gallery:
        if kind is None and gallery.info().kind == "crop":
            found = load_dataset(dataset, prefer_crops=True)
        result = enroll_dataset(
            gallery,
            found,
            same_people=same_people,
            keep_images=keep_images,
            kind=kind,
            pose=pose,
            progress=True,
        )
    lines = [
        f"refused {out.path}{f' ({out.name}, {out.finger})' if out.name else ''}: {out.reason}"
        for out in result.refused
    ]
    counts = f"{counted(result.added, 'new capture')}, {len(result.refused):,} refused"
    job.say(asdict(result), *lines, f"{counted(result.fingers, 'finger')} enrolled: {counts}")
    if not result.fingers:
        raise typer.Exit(3)
