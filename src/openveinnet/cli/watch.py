"""The `watch` command."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openveinnet.cli import equipment
from openveinnet.cli.camera import MirrorOption, RotateOption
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
    say,
    secret_in,
    until_stopped,
    warn,
)
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.gallery import AttemptPolicy, Gallery
    from openveinnet.live import Health, Replica, Server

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
    on_match: equipment.OnMatchOption = None,
    on_other: equipment.OnOtherOption = None,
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
            metavar="FILE", help="A reader's or a door's key.", show_default="$OPENVEINNET_ACCESS_KEY"
        ),
    ] = None,
    server_cert: ServerCertOption = None,
    replica: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Decide here, on a copy of the door's people that is kept in FILE."
        ),
    ] = None,
    replica_hours: Annotated[
        float, typer.Option(metavar="N", help="Admit nobody once the server has been away for this long.")
    ] = 72,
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
    card_reader: equipment.CardReaderOption = None,
    card_baud: equipment.CardBaudOption = 9600,
    osdp: equipment.OsdpOption = None,
    osdp_key_file: equipment.OsdpKeyOption = None,
    osdp_address: equipment.OsdpAddressOption = 0,
    osdp_baud: equipment.OsdpBaudOption = 9600,
    osdp_bits: equipment.OsdpBitsOption = 26,
    mqtt: equipment.MqttOption = None,
    mqtt_password_file: equipment.MqttPasswordOption = None,
    mqtt_cert: equipment.MqttCertOption = None,
    mqtt_unencrypted: equipment.MqttUnencryptedOption = False,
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

    monitor = Supervised()
    with until_stopped(), ExitStack() as stack, small_matrices():
        asked, policy = _back_end(context, stack)
        outputs = equipment.open_outputs(context, None if server else door or DEFAULT_DOOR, monitor, stack)
        if show_health:
            stack.enter_context(monitor.telling(partial(_say_health, as_json=as_json), every=None))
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
            outputs=outputs,
            cards=equipment.open_card_reader(context, monitor, stack),
        )
        presentation = None
        for presentation in stack.enter_context(closing(found)):
            # A card number opens other doors, so it is kept out of the journal.
            shown = {name: value for name, value in asdict(presentation).items() if name != "card"}
            words = presentation.outcome, presentation.name or presentation.detail
            say(shown, as_json, ": ".join(filter(None, words)))
        if presentation is None:
            typer.echo(
                "note: no finger lay still in these frames; `identify` takes single captures", err=True
            )


def _back_end(
    context: typer.Context, stack: ExitStack
) -> "tuple[Gallery | Server | Replica, AttemptPolicy | None]":
    from openveinnet.gallery import AttemptPolicy, Gallery
    from openveinnet.live import Replica, Server
    from openveinnet.live.outputs.hooks import KEY_VARIABLE

    given = context.params
    if given["replica"] is None:
        refuse_options(context, "needs --replica", "replica_hours")
    if given["server"] is None:
        refuse_options(context, "needs --server", "access_key_file", "server_cert", "replica")
        if given["location"].lower().startswith(("http://", "https://")):
            raise InputError("give a server's address as --server, not as --gallery")
        policy = AttemptPolicy(**{name: given[name] for name in _POLICY})
        policy.check_used(claims=given["claim"] is not None or given["card_reader"] is not None)
        gallery = stack.enter_context(Gallery(given["location"], key_file=given["key_file"]))
        keep_log(gallery, given["log_days"])
        warn(gallery.door_warnings(given["door"]))
        return gallery, policy
    refuse_options(
        context, "is for `serve` to decide; give it there", "location", "key_file", "log_days", *_POLICY
    )
    refuse_options(context, "is not for a server, which knows a door by its key's holder", "door")
    key_file = given["access_key_file"]
    if not (key := secret_in(key_file and Path(key_file), KEY_VARIABLE)):
        raise InputError(f"--server needs an access key, in --access-key-file or {KEY_VARIABLE}")
    if given["replica"] is not None:
        replica = Replica(
            given["server"], key, given["replica"], given["server_cert"], hours=given["replica_hours"]
        )
        return stack.enter_context(replica), None
    return stack.enter_context(Server(given["server"], key, given["server_cert"])), None


def _say_health(health: "Health", *, as_json: bool) -> None:
    troubles = [f"{part} {trouble}" for part, trouble in asdict(health).items() if trouble]
    say({"health": asdict(health)}, as_json, f"health: {', '.join(troubles) or 'sound'}")
