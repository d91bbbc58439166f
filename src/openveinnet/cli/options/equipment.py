"""The options of `watch` for a door's other equipment. Each group opens what it describes, if anything."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from openveinnet.cli.options.given import secret_in
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.live import CardReader, Monitor
    from openveinnet.live.door import Output


@dataclass(frozen=True)
class Commands:
    on_match: Annotated[str | None, Option(metavar="COMMAND", help="Run this when someone is let in.")] = None
    on_other: Annotated[str | None, Option(metavar="COMMAND", help="Run this after any other outcome.")] = (
        None
    )

    def hooks(self, monitor: "Monitor") -> "list[Output]":
        from openveinnet.live.outputs.hooks import Hook

        given = (self.on_match, True), (self.on_other, False)
        return [Hook(command, monitor, on_match=when) for command, when in given if command is not None]


@dataclass(frozen=True)
class Cards:
    card_reader: Annotated[
        str | None,
        Option(
            metavar="DEVICE",
            help="Require a card, read from this serial port or keyboard, or with - from standard input.",
        ),
    ] = None
    card_baud: Annotated[int, Option(metavar="N", min=50, help="The speed of a serial card reader.")] = 9600

    def open(self, monitor: "Monitor", stack: ExitStack) -> "CardReader | None":
        from openveinnet.live import CardReader

        if self.card_reader is None:
            return None
        return stack.enter_context(closing(CardReader(self.card_reader, monitor, self.card_baud)))


@dataclass(frozen=True)
class Osdp:
    osdp: Annotated[
        str | None, Option(metavar="DEVICE", help="Report card numbers to a panel on this serial port.")
    ] = None
    osdp_key_file: Annotated[
        Path | None, Option(metavar="FILE", help="The secure channel's key, as 32 hexadecimal digits.")
    ] = None
    osdp_address: Annotated[int, Option(metavar="N", help="This reader's address on the bus.")] = 0
    osdp_baud: Annotated[int, Option(metavar="N", help="The speed of the bus.")] = 9600
    osdp_bits: Annotated[
        int, Option(metavar="N", help="A card's length: 26, 34 or 37 for Wiegand, or a plain 32, 56 or 64.")
    ] = 26

    def open(self, monitor: "Monitor", stack: ExitStack) -> "list[Output]":
        if self.osdp is None:
            return []
        from openveinnet.live.outputs.panel import Panel

        if not self.osdp_key_file:
            raise InputError("--osdp needs the secure channel's key, in --osdp-key-file")
        key = secret_in(self.osdp_key_file, "")
        panel = Panel(
            self.osdp, key, monitor, address=self.osdp_address, baud=self.osdp_baud, bits=self.osdp_bits
        )
        return [stack.enter_context(closing(panel))]


@dataclass(frozen=True)
class Mqtt:
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Tell this broker, as mqtts://USER@HOST:PORT/TOPIC.")
    ] = None
    mqtt_password_file: Annotated[Path | None, Option(metavar="FILE", help="That user's password.")] = None
    mqtt_cert: Annotated[
        Path | None, Option(metavar="FILE", help="A PEM certificate to trust for the broker.")
    ] = None
    mqtt_unencrypted: Annotated[
        bool, Option("--mqtt-unencrypted", help="Allow mqtt:// to another machine.")
    ] = False

    def open(self, door: str | None, monitor: "Monitor", stack: ExitStack) -> "list[Output]":
        """`door` is None if only the server knows the door's name."""
        if self.mqtt is None:
            return []
        from openveinnet.live.outputs.mqtt import Broker

        broker = Broker(
            self.mqtt,
            door,
            monitor,
            password=secret_in(self.mqtt_password_file, ""),
            certificate=self.mqtt_cert,
            unencrypted=self.mqtt_unencrypted,
        )
        stack.enter_context(closing(broker))
        stack.enter_context(monitor.telling(broker.report, every=None))
        return [broker]
