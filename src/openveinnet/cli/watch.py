"""The `watch` command."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.camera import MirrorOption, RotateOption
from openveinnet.cli.common import print_json
from openveinnet.cli.deployment import (
    DEFAULT_GALLERY,
    ClaimFmrOption,
    DoorOption,
    FpirOption,
    FpsOption,
    GalleryOption,
    KeyFileOption,
    LockoutSecondsOption,
    LogDaysOption,
    NameFailuresOption,
    ReaderFailuresOption,
    ServerCertOption,
    ShortlistOption,
    keep_log,
    refuse_options,
    secret_in,
    until_stopped,
)
from openveinnet.errors import InputError
from openveinnet.text import printable

_POLICY = "fmr", "fpir", "shortlist", "name_failures", "reader_failures", "lockout_seconds"


def watch(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A camera's number or device, a stream's URL, a video, or a folder of frames.",
        ),
    ],
    on_match: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this when someone is let in.")
    ] = None,
    on_other: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this after any other outcome.")
    ] = None,
    claim: Annotated[
        str | None, typer.Option(metavar="NAME", help="Verify against this person, and search nobody else.")
    ] = None,
    fps: FpsOption = None,
    rotate: RotateOption = 0,
    mirror: MirrorOption = False,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Ask this `serve`, and not a local gallery.")
    ] = None,
    access_key_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A reader's key for the server.", show_default="$OPENVEINNET_ACCESS_KEY"
        ),
    ] = None,
    server_cert: ServerCertOption = None,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    door: DoorOption = None,
    fmr: ClaimFmrOption = None,
    fpir: FpirOption = None,
    shortlist: ShortlistOption = None,
    name_failures: NameFailuresOption = 5,
    reader_failures: ReaderFailuresOption = 20,
    lockout_seconds: LockoutSecondsOption = 300,
    log_days: LogDaysOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Be a door: decide once on each finger that a camera sees.

    A command is run without a shell, and finds OPENVEINNET_NAME, OPENVEINNET_OUTCOME and OPENVEINNET_REASON
    in its environment. Hints go to standard error. Exits with 0 when the source ends, or at Ctrl-C.
    """
    from openveinnet import live
    from openveinnet.cores import small_matrices
    from openveinnet.gallery import AttemptPolicy, Gallery
    from openveinnet.live.collecting import say_hint
    from openveinnet.live.health import Supervised
    from openveinnet.live.hooks import KEY_VARIABLE, Hook

    monitor = Supervised()
    with until_stopped(), ExitStack() as stack, small_matrices():
        opener, other = (
            None if command is None else stack.enter_context(closing(Hook(command, monitor)))
            for command in (on_match, on_other)
        )
        asked: Gallery | live.Server
        if server is None:
            refuse_options(context, "needs --server", "access_key_file", "server_cert")
            if location.lower().startswith(("http://", "https://")):
                raise InputError("give a server's address as --server, not as --gallery")
            policy = AttemptPolicy(**{name: context.params[name] for name in _POLICY})
            policy.check_used(claims=claim is not None)
            asked = stack.enter_context(Gallery(location, key_file=key_file))
            keep_log(asked, log_days)
        else:
            refuse_options(
                context,
                "is for `serve` to decide; give it there",
                "location",
                "key_file",
                "log_days",
                *_POLICY,
            )
            refuse_options(context, "is not for a server, which knows a door by its key's holder", "door")
            if not (key := secret_in(access_key_file, KEY_VARIABLE)):
                raise InputError(f"--server needs a reader's key, in --access-key-file or {KEY_VARIABLE}")
            policy, asked = None, stack.enter_context(live.Server(server, key, server_cert))
        found = live.watch(
            source,
            asked,
            claim=claim,
            door=door,
            policy=policy,
            fps=fps,
            rotate=rotate,
            mirror=mirror,
            on_hint=say_hint,
            monitor=monitor,
        )
        presentation = None
        for presentation in stack.enter_context(closing(found)):
            if hook := opener if presentation else other:
                hook.start(presentation)
            if as_json:
                print_json(asdict(presentation))
            else:
                words = presentation.outcome, presentation.name or presentation.detail
                typer.echo(printable(": ".join(filter(None, words))))
        if presentation is None:
            typer.echo(
                "note: no finger lay still in these frames; `identify` takes single captures", err=True
            )
