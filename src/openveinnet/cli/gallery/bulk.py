"""The `gallery import` command."""

from dataclasses import asdict
from typing import Annotated

import typer

from openveinnet.cli.gallery.people import ForceOption
from openveinnet.cli.options.common import DatasetArgument, Framing
from openveinnet.cli.options.gallery import FirstMatcherOption, Job, KeepImagesOption
from openveinnet.cli.output import counted, warn


def import_dataset(
    dataset: DatasetArgument,
    same_people: Annotated[
        bool,
        typer.Option("--same-people", help="A name that is already enrolled is the same person."),
    ] = False,
    force: ForceOption = False,
    keep_images: KeepImagesOption = False,
    matcher: FirstMatcherOption = None,
    *,
    framing: Framing,
    job: Job,
) -> None:
    """Enrol every finger of a dataset, and list what is refused.

    A manifest may also have the columns group, card, disabled, first_day, last_day, doors and hours.
    Running it again adds nothing twice. Exits with 3 if no finger could be enrolled.
    """
    from openveinnet.datasets import load_dataset
    from openveinnet.gallery import enroll_dataset
    from openveinnet.gallery.manifests import listed_in

    # Read first, as a slip in typing should not leave a new gallery and key behind.
    found = load_dataset(dataset, prefer_crops=framing.kind == "crop")
    listed_in(found, force=force)
    with job.open(create=True, matcher=matcher) as gallery:
        if framing.kind is None and gallery.info().kind == "crop":
            found = load_dataset(dataset, prefer_crops=True)
        result = enroll_dataset(
            gallery,
            found,
            same_people=same_people,
            force=force,
            keep_images=keep_images,
            **vars(framing),
            progress=True,
        )
    lines = [
        f"refused {out.path}{f' ({out.name}, {out.finger})' if out.name else ''}: {out.reason}"
        for out in result.refused
    ]
    if result.people_set:
        lines.append(
            f"applied the manifest's rules, groups and cards to {counted(result.people_set, 'name')}"
        )
    warn(result.warnings)
    counts = f"{counted(result.added, 'new capture')}, {len(result.refused):,} refused"
    job.say(asdict(result), *lines, f"{counted(result.fingers, 'finger')} enrolled: {counts}")
    if not result.fingers:
        raise typer.Exit(3)
