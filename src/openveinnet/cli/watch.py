"""The `watch` command."""

from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openveinnet.cli.long_running import LogDaysOption, keep_log, until_stopped
from openveinnet.cli.options.camera import Camera
from openveinnet.cli.options.equipment import Cards, Commands, Mqtt, Osdp
from openveinnet.cli.options.gallery import (
    DEFAULT_GALLERY,
    ClaimFmrOption,
    DoorOption,
    FpirOption,
    GalleryOption,
    KeyFileOption,
    Limits,
    ServerCertOption,
    ShortlistOption,
)
from openveinnet.cli.options.given import refuse_options, secret_in
from openveinnet.cli.output import say, warn
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.gallery import AttemptPolicy, Gallery
    from openveinnet.live import Health, Replica, Server


@dataclass(frozen=True)
class Remote:
    """The options of a door that belongs to a server."""

    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Ask this `serve`, and not a local gallery.")
    ] = None
    access_key_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A reader's or a door's key.", show_default="$OPENVEINNET_ACCESS_KEY"
        ),
    ] = None
    server_cert: ServerCertOption = None
    replica: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Decide here, on a copy of the door's people that is kept in FILE."
        ),
    ] = None
    replica_hours: Annotated[
        float, typer.Option(metavar="N", help="Admit nobody once the server has been away for this long.")
    ] = 72

    def open(self, url: str, stack: ExitStack) -> "Server | Replica":
        from openveinnet.live.replica import Replica
        from openveinnet.live.server import KEY_VARIABLE, Server

        if not (key := secret_in(self.access_key_file, KEY_VARIABLE)):
            raise InputError(f"--server needs an access key, in --access-key-file or {KEY_VARIABLE}")
        if self.replica is None:
            return stack.enter_context(Server(url, key, self.server_cert))
        replica = Replica(url, key, self.replica, self.server_cert, hours=self.replica_hours)
        return stack.enter_context(replica)


@dataclass(frozen=True)
class Own(Limits):
    """The options of a door that has a gallery of its own. With a server, they are those of `serve`."""

    location: GalleryOption = DEFAULT_GALLERY
    key_file: KeyFileOption = None
    fmr: ClaimFmrOption = None
    fpir: FpirOption = None
    shortlist: ShortlistOption = None
    log_days: LogDaysOption = None

    def policy(self) -> "AttemptPolicy":
        from openveinnet.gallery import AttemptPolicy

        names = "fmr", "fpir", "shortlist", "name_failures", "reader_failures", "lockout_seconds"
        return AttemptPolicy(**{name: getattr(self, name) for name in names})

    def open(self, stack: ExitStack) -> "Gallery":
        from openveinnet.gallery import Gallery

        if self.location.lower().startswith(("http://", "https://")):
            raise InputError("give a server's address as --server, not as --gallery")
        gallery = stack.enter_context(Gallery(self.location, key_file=self.key_file))
        keep_log(gallery, self.log_days)
        return gallery


def watch(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A camera's number or device, a stream's URL, a video, or a folder of frames.",
        ),
    ],
    *,
    commands: Commands,
    door: DoorOption = None,
    claim: Annotated[
        str | None, typer.Option(metavar="NAME", help="Verify against this person, and search nobody else.")
    ] = None,
    camera: Camera,
    remote: Remote,
    own: Own,
    cards: Cards,
    panel: Osdp,
    broker: Mqtt,
    show_health: Annotated[
        bool, typer.Option("--health", help="Also print the door's health, at the start and at each change.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Be a door: decide once on each finger that a camera sees.

    A command is run without a shell, and finds OPENVEINNET_NAME, OPENVEINNET_OUTCOME and OPENVEINNET_REASON
    in its environment. Hints go to standard error. Exits with 0 when the source ends, or at Ctrl-C.
    """
    from openveinnet import live
    from openveinnet.compute.cores import small_matrices
    from openveinnet.live.collecting import say_hint
    from openveinnet.live.door import DEFAULT_DOOR
    from openveinnet.live.health import Supervised

    _refuse_what_would_be_ignored(context, remote, own, cards, panel, broker)
    monitor = Supervised()
    with until_stopped(), ExitStack() as stack, small_matrices():
        asked: Gallery | Server | Replica
        if remote.server is None:
            (policy := own.policy()).check_used(claims=claim is not None or cards.card_reader is not None)
            asked, name = own.open(stack), door or DEFAULT_DOOR
            warn(asked.door_warnings(door))
        else:
            asked, name, policy = remote.open(remote.server, stack), None, None
        hooks = commands.hooks(monitor)
        outputs = [*panel.open(monitor, stack), *hooks, *broker.open(name, monitor, stack)]
        if show_health:
            stack.enter_context(monitor.telling(partial(_say_health, as_json=as_json), every=None))
        found = live.watch(
            source,
            asked,
            claim=claim,
            door=door,
            policy=policy,
            **asdict(camera),
            on_hint=say_hint,
            monitor=monitor,
            outputs=outputs,
            cards=cards.open(monitor, stack),
        )
        presentation = None
        for presentation in stack.enter_context(closing(found)):
            # A card number opens other doors, so it is kept out of the journal.
            shown = {key: value for key, value in asdict(presentation).items() if key != "card"}
            words = presentation.outcome, presentation.name or presentation.detail
            say(shown, as_json, ": ".join(filter(None, words)))
        if presentation is None:
            typer.echo(
                "note: no finger lay still in these frames; `identify` takes single captures", err=True
            )


def _refuse_what_would_be_ignored(
    context: typer.Context, remote: Remote, own: Own, cards: Cards, panel: Osdp, broker: Mqtt
) -> None:
    for option, given, dependent in (
        ("--server", remote.server, asdict(remote)),
        ("--replica", remote.replica, ["replica_hours"]),
        ("--card-reader", cards.card_reader, asdict(cards)),
        ("--osdp", panel.osdp, asdict(panel)),
        ("--mqtt", broker.mqtt, asdict(broker)),
    ):
        if given is None:
            refuse_options(context, f"needs {option}", *dependent)
    if remote.server is not None:
        refuse_options(context, "is for `serve` to decide; give it there", *asdict(own))
        refuse_options(context, "is not for a server, which knows a door by its key's holder", "door")
    if cards.card_reader is not None:
        refuse_options(
            context, "is one fixed name, and with --card-reader each card makes the claim", "claim"
        )


def _say_health(health: "Health", *, as_json: bool) -> None:
    troubles = [f"{part} {trouble}" for part, trouble in asdict(health).items() if trouble]
    say({"health": asdict(health)}, as_json, f"health: {', '.join(troubles) or 'sound'}")
