"""The `enroll` command."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.options.camera import Camera
from openveinnet.cli.options.common import Framing
from openveinnet.cli.options.gallery import (
    FirstMatcherOption,
    Job,
    KeepImagesOption,
    NameArgument,
    ServerCertOption,
)
from openveinnet.cli.options.given import refuse_options, secret_in
from openveinnet.cli.output import counted
from openveinnet.support.errors import InputError


def enroll(
    context: typer.Context,
    name: NameArgument,
    images: Annotated[
        list[str],
        typer.Argument(metavar="IMAGE...", help="Captures of one finger, or one source as `watch` takes it."),
    ],
    finger: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Such as left-index.", show_default="the person's only finger"),
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Enrol at this `serve`, and not in a local gallery.")
    ] = None,
    access_key_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="An administrator's key for the server.",
            show_default="$OPENVEINNET_ACCESS_KEY",
        ),
    ] = None,
    server_cert: ServerCertOption = None,
    keep_images: KeepImagesOption = False,
    force: Annotated[
        bool, typer.Option("--force", help="Enrol even if the captures disagree or match another person.")
    ] = False,
    matcher: FirstMatcherOption = None,
    *,
    camera: Camera,
    framing: Framing,
    job: Job,
) -> None:
    """Enrol one finger of a person, or add captures to it.

    The first enrolment creates the gallery and its key, and decides the sensor's kind and pose. From a
    camera or other frames, the finger is asked for three times.
    """
    from openveinnet.capture import read_capture
    from openveinnet.gallery.names import clean_label, clean_name
    from openveinnet.live.collecting import ask_thrice, judge_of, without_the_odd
    from openveinnet.live.desk import Desk
    from openveinnet.live.server import KEY_VARIABLE, Server
    from openveinnet.live.sources import frames_of, is_footage

    # A slip in typing should not leave a new gallery and key behind.
    name, finger = clean_name(name), clean_label(finger)
    with ExitStack() as stack:
        frames = None
        if len(images) == 1 and (is_footage(images[0]) or Path(images[0]).is_dir()):
            source = stack.enter_context(closing(frames_of(images[0], camera.fps, camera.mounting())))
            frames = chain([next(source)], source)
        else:
            camera.mounting().check_unused()
            read_capture(images[0])
        if server is None:
            refuse_options(context, "needs --server", "access_key_file", "server_cert")
            gallery = stack.enter_context(job.open(create=True, matcher=matcher))
            add = partial(
                gallery.enroll,
                name,
                finger=finger,
                keep_images=keep_images,
                force=force,
                kind=framing.kind,
                pose=framing.pose,
            )
            judge = judge_of(gallery, **vars(framing)) if frames else None
        else:
            theirs = "location", "key_file", "keep_images", "matcher", "kind", "pose"
            refuse_options(context, "is for `serve` to decide; give it there", *theirs)
            if not (key := secret_in(access_key_file, KEY_VARIABLE)):
                raise InputError(
                    f"--server needs an administrator's key, in --access-key-file or {KEY_VARIABLE}"
                )
            desk = Desk(stack.enter_context(Server(server, key, server_cert)))
            add, judge = partial(desk.enroll, name, finger=finger, force=force), desk.judge
        if frames and judge:
            result = without_the_odd(add, ask_thrice(judge, frames))
        else:
            result = add(list(map(Path, images)))
    added = f"{counted(result.added, 'new capture')}, {result.captures} in all"
    job.say(asdict(result), f"enrolled {result.name}, finger {result.finger}: {added}")
