"""The options of `watch` for a door's other equipment, and the opening of it."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openveinnet.cli.deployment import refuse_options, secret_in
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.live import Monitor
    from openveinnet.live.cards import CardReader
    from openveinnet.live.door import Output

OnMatchOption = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Run this when someone is let in.")
]
OnOtherOption = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Run this after any other outcome.")
]
CardReaderOption = Annotated[
    str | None,
    typer.Option(
        metavar="DEVICE",
        help="Require a card, read from this serial port or keyboard, or with - from standard input.",
    ),
]
CardBaudOption = Annotated[int, typer.Option(metavar="N", min=50, help="The speed of a serial card reader.")]
MqttOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Tell this broker, as mqtts://USER@HOST:PORT/TOPIC.")
]
MqttPasswordOption = Annotated[Path | None, typer.Option(metavar="FILE", help="That user's password.")]
MqttCertOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A PEM certificate to trust for the broker.")
]
MqttUnencryptedOption = Annotated[
    bool, typer.Option("--mqtt-unencrypted", help="Allow mqtt:// to another machine.")
]
OsdpOption = Annotated[
    str | None, typer.Option(metavar="DEVICE", help="Report card numbers to a panel on this serial port.")
]
OsdpKeyOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The secure channel's key, as 32 hexadecimal digits.")
]
OsdpAddressOption = Annotated[int, typer.Option(metavar="N", help="This reader's address on the bus.")]
OsdpBaudOption = Annotated[int, typer.Option(metavar="N", help="The speed of the bus.")]
OsdpBitsOption = Annotated[
    int, typer.Option(metavar="N", help="A card's length: 26, 34 or 37 for Wiegand, or a plain 32, 56 or 64.")
]


def open_card_reader(context: typer.Context, monitor: "Monitor", stack: ExitStack) -> "CardReader | None":
    from openveinnet.live.cards import CardReader

    if (device := context.params["card_reader"]) is None:
        refuse_options(context, "needs --card-reader", "card_baud")
        return None
    refuse_options(context, "is one fixed name, and with --card-reader each card makes the claim", "claim")
    return stack.enter_context(closing(CardReader(device, monitor, context.params["card_baud"])))


def open_outputs(
    context: typer.Context, door: str | None, monitor: "Monitor", stack: ExitStack
) -> "list[Output]":
    """`door` is None if only the server knows the door's name."""
    from openveinnet.live.outputs.hooks import Hook

    given = context.params
    outputs: list[Output] = [
        Hook(command, monitor, on_match=on_match)
        for command, on_match in ((given["on_match"], True), (given["on_other"], False))
        if command is not None
    ]
    for kind in "osdp", "mqtt":
        if given[kind] is None:
            refuse_options(
                context, f"needs --{kind}", *(name for name in given if name.startswith(f"{kind}_"))
            )
    if given["osdp"] is not None:
        from openveinnet.live.outputs.panel import Panel

        if not given["osdp_key_file"]:
            raise InputError("--osdp needs the secure channel's key, in --osdp-key-file")
        settings = {name: given[f"osdp_{name}"] for name in ("address", "baud", "bits")}
        panel = Panel(given["osdp"], _secret(given["osdp_key_file"]), monitor, **settings)
        outputs.insert(0, stack.enter_context(closing(panel)))
    if given["mqtt"] is not None:
        from openveinnet.live.outputs.mqtt import Broker

        password, certificate = _secret(given["mqtt_password_file"]), given["mqtt_cert"]
        broker = Broker(
            given["mqtt"],
            door,
            monitor,
            password=password,
            certificate=certificate,
            unencrypted=given["mqtt_unencrypted"],
        )
        outputs.append(stack.enter_context(closing(broker)))
        stack.enter_context(monitor.telling(broker.report, every=None))
    return outputs


def _secret(file: str | Path | None) -> str:
    return secret_in(Path(file), "") if file else ""
