"""The commands of the `gallery` group for locks, the log and attendance."""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from openveinnet.cli.options.gallery import DAY, Job, Limits
from openveinnet.cli.options.given import refuse_options
from openveinnet.cli.output import counted, warn
from openveinnet.support.errors import InputError

OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write a CSV file.", show_default="print")
]
SeparatorOption = Annotated[
    Literal[",", ";"], typer.Option("--separator", help="Excel wants ; where the decimal mark is a comma.")
]


@dataclass(frozen=True)
class Filter:
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Only this person.")] = None
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Only names that contain this.")] = None
    door: Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Only this door.")] = None
    since: Annotated[str | None, typer.Option(metavar=DAY, help="The first day.")] = None
    until: Annotated[str | None, typer.Option(metavar=DAY, help="The last day.")] = None


def time_zone(
    zone: Annotated[str | None, typer.Argument(metavar="[ZONE]", help="Such as Europe/Paris.")] = None,
    *,
    job: Job,
) -> None:
    """Show or set the site's time zone, which rules and attendance go by."""
    with job.open() as opened:
        if zone is not None:
            opened.set_time_zone(zone)
        zone = opened.time_zone()
    job.say({"time_zone": zone}, zone or "not set; each machine goes by its own")


def retention(
    days: Annotated[int | None, typer.Argument(metavar="[DAYS]", help="Older events are erased.")] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Erase no event.")] = False,
    *,
    job: Job,
) -> None:
    """Show or set how long the log, and so attendance, is kept."""
    if forever and days is not None:
        raise InputError("give either a number of days or --forever")
    with job.open() as opened:
        if forever or days is not None:
            opened.set_retention(days)
        days = opened.retention()
    job.say({"days": days}, f"events are kept for {counted(days, 'day') if days else 'ever'}")


def locks(limits: Limits, job: Job) -> None:
    """List the names and doors that too many failures have locked.

    Give the limits that `serve` or `watch` was given.
    """
    with job.open() as opened:
        found = opened.locks(limits.policy())
    lines = [f"{lock.name or f'door {lock.door}'}: locked for {lock.seconds} s more" for lock in found]
    job.say({"locks": [asdict(lock) for lock in found]}, *lines or ["nothing is locked"])


def unlock(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The person's name or id.")] = None,
    door: Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Unlock this door.")] = None,
    *,
    job: Job,
) -> None:
    """Lift the lock on a name, or on a door's reader."""
    with job.open() as opened:
        opened.unlock(name, door=door)
    job.say({"name": name, "door": door}, f"the failures of {name or door} no longer count")


def log(
    which: Filter,
    job: Job,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="How many events.")] = 50,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Such as match, no-match, unknown, denied, refused or fault."),
    ] = None,
    after: Annotated[
        int | None,
        typer.Option(metavar="ID", min=0, max=2**63 - 1, help="Those after this id, oldest first."),
    ] = None,
    out: OutOption = None,
    separator: SeparatorOption = ",",
    *,
    context: typer.Context,
) -> None:
    """Show the latest events, newest first, or export all that the filters select."""
    if out:
        refuse_options(context, "does not go with --out, which exports all events", "limit", "after")
    with job.open() as opened:
        warn(opened.door_warnings(which.door))
        zone, set_zone = opened.zone_in_use(), opened.time_zone()
        if out:
            _write(out, opened.events_sheet(separator, outcome=outcome, **asdict(which)))
            job.say({"out": str(out), "time_zone": zone}, f"wrote {out}, with times in {zone}")
            return
        found = opened.events(limit, after=after, outcome=outcome, **asdict(which))
    clock = ZoneInfo(set_zone) if set_zone else None
    lines = [
        ("" if after is None else f"{e.id}  ")
        + datetime.fromisoformat(e.time).astimezone(clock).isoformat()
        + f"  {e.holder or '-'}  {e.action}  {e.outcome}  {e.name or '-'}"
        + (f"  ({e.reason})" if e.reason else "")
        for e in found
    ]
    if not job.as_json:
        typer.echo(f"days and times are in {zone}", err=True)
    job.say({"events": [asdict(event) for event in found], "time_zone": zone}, *lines)


def attendance(which: Filter, job: Job, out: OutOption = None, separator: SeparatorOption = ",") -> None:
    """Export each person's shifts as CSV. They have hours if doors are marked with `gallery door`."""
    from openveinnet.gallery import attendance_sheet

    with job.open() as opened:
        warn(opened.door_warnings(which.door))
        rows, zone = opened.attendance(**asdict(which)), opened.zone_in_use()
    sheet = attendance_sheet(rows, separator)
    if out:
        _write(out, sheet)
    if out or job.as_json:
        written = f"wrote {counted(len(rows), 'row')} to {out}"
        job.say({"attendance": [asdict(row) for row in rows], "time_zone": zone}, written)
    else:
        typer.echo(sheet, nl=False)


def _write(out: Path, sheet: bytes) -> None:
    from openveinnet.support.files import atomic_write

    if out.exists() and out.suffix.lower() != ".csv":
        raise InputError(f"{out} exists and is no .csv file, so it is not overwritten")
    atomic_write(out, sheet)
