"""The commands of the `gallery` group for access keys, and for the doors that hold them."""

from typing import Annotated, Literal

import typer

from openveinnet.cli.options.gallery import Job
from openveinnet.cli.output import warn

HolderArgument = Annotated[str, typer.Argument(metavar="HOLDER", help="Who or what uses it, such as door-1.")]


def grant(
    holder: HolderArgument,
    role: Annotated[
        Literal["reader", "door", "admin"],
        typer.Option(
            help="A reader gets decisions, a door may also keep a replica, and an admin can do everything."
        ),
    ] = "reader",
    *,
    job: Job,
) -> None:
    """Make an access key for `serve`, and print it this once."""
    with job.open() as opened:
        warn(opened.door_warnings(None if role == "admin" else holder))
        token = opened.grant(holder, role)
    job.say({"holder": holder, "role": role, "key": token}, token)


def revoke(holder: HolderArgument, job: Job) -> None:
    """Withdraw an access key from every server, at once."""
    with job.open() as opened:
        opened.revoke(holder)
    job.say({"revoked": holder}, f"revoked the access key of {holder}")


def forget_door(door: Annotated[str, typer.Argument(metavar="DOOR")], job: Job) -> None:
    """Stop listing the health of a door that is retired. Revoking its key does that too."""
    with job.open() as opened:
        opened.forget_door(door)
    job.say({"forgot": door}, f"forgot the door {door}")
