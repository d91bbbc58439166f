"""The commands of the `gallery` group for rules, locks, the log and attendance."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from openveinnet.cli.common import JsonOption
from openveinnet.cli.deployment import (
    DEFAULT_GALLERY,
    GalleryOption,
    KeyFileOption,
    LockoutSecondsOption,
    NameArgument,
    NameFailuresOption,
    ReaderFailuresOption,
    counted,
    say,
)
from openveinnet.errors import InputError

_DAY = "YEAR-MM-DD"

PersonFilter = Annotated[str | None, typer.Option("--name", metavar="NAME", help="Only this person.")]
DoorFilter = Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Only this door.")]
SinceOption = Annotated[str | None, typer.Option("--since", metavar=_DAY, help="The first day.")]
UntilOption = Annotated[str | None, typer.Option("--until", metavar=_DAY, help="The last day.")]


def rules(
    name: NameArgument,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Deny the person everywhere, or stop doing so.")
    ] = None,
    first_day: Annotated[str | None, typer.Option(metavar=_DAY, help="No entry before this day.")] = None,
    last_day: Annotated[str | None, typer.Option(metavar=_DAY, help="No entry after this day.")] = None,
    doors: Annotated[
        list[str] | None, typer.Option("--door", metavar="DOOR", help="Only here. Repeat it for more doors.")
    ] = None,
    hours: Annotated[
        list[str] | None,
        typer.Option(metavar="SPAN", help="Only then, such as 'mon-fri 08:00-18:00'. Repeat it for more."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="First lift all the person's rules.")] = False,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change when and where a person may enter.

    An option replaces that one rule, and an empty value, as in --last-day "", lifts it.
    """
    from openveinnet.gallery import Gallery, Rules

    changes: dict[str, Any] = {} if disabled is None else {"disabled": disabled}
    for field, day in ("first_day", first_day), ("last_day", last_day):
        if day is not None:
            changes[field] = day or None
    for field, entries in ("doors", doors), ("hours", hours):
        if entries:
            changes[field] = () if entries == [""] else entries
    with Gallery(location, key_file=key_file) as opened:
        now = replace(Rules() if clear else opened.rules(name), **changes)
        if changes or clear:
            opened.set_rules(name, now)
        zone = opened.time_zone() or "each machine's own; set the site's with `gallery time-zone`"
    shown = {
        "disabled": "yes" if now.disabled else "no",
        "first day": now.first_day or "any",
        "last day": now.last_day or "any",
        "doors": ", ".join(now.doors) or "any",
        "hours": "; ".join(now.hours) or "any",
        "time zone": zone,
    }
    say(now.to_dict(), as_json, *(f"{title:<11}{value}" for title, value in shown.items()))


def time_zone(
    zone: Annotated[str | None, typer.Argument(metavar="[ZONE]", help="Such as Europe/Paris.")] = None,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the site's time zone, which rules and attendance go by."""
    from openveinnet.gallery import Gallery

    with Gallery(location, key_file=key_file) as opened:
        if zone is not None:
            opened.set_time_zone(zone)
        zone = opened.time_zone()
    say({"time_zone": zone}, as_json, zone or "not set; each machine goes by its own")


def retention(
    days: Annotated[int | None, typer.Argument(metavar="[DAYS]", help="Older events are erased.")] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Erase no event.")] = False,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set how long the log, and so attendance, is kept."""
    from openveinnet.gallery import Gallery

    if forever and days is not None:
        raise InputError("give either a number of days or --forever")
    with Gallery(location, key_file=key_file) as opened:
        if forever or days is not None:
            opened.set_retention(days)
        days = opened.retention()
    say({"days": days}, as_json, f"events are kept for {counted(days, 'day') if days else 'ever'}")


def locks(
    name_failures: NameFailuresOption = 5,
    reader_failures: ReaderFailuresOption = 20,
    lockout_seconds: LockoutSecondsOption = 300,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the names and doors that too many failures have locked.

    Give the limits that `serve` or `watch` was given.
    """
    from openveinnet.gallery import AttemptPolicy, Gallery

    policy = AttemptPolicy(
        name_failures=name_failures, reader_failures=reader_failures, lockout_seconds=lockout_seconds
    )
    with Gallery(location, key_file=key_file) as opened:
        found = opened.locks(policy)
    lines = [f"{lock.name or f'door {lock.door}'}: locked for {lock.seconds} s more" for lock in found]
    say({"locks": [asdict(lock) for lock in found]}, as_json, *lines or ["nothing is locked"])


def unlock(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The person's name or id.")] = None,
    door: Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Unlock this door.")] = None,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Lift the lock on a name, or on a door's reader."""
    from openveinnet.gallery import Gallery

    with Gallery(location, key_file=key_file) as opened:
        opened.unlock(name, door=door)
    say({"name": name, "door": door}, as_json, f"the failures of {name or door} no longer count")


def log(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="How many events.")] = 50,
    name: PersonFilter = None,
    door: DoorFilter = None,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="match, no-match, unknown, denied, refused, locked or done."),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    after: Annotated[
        int | None,
        typer.Option(metavar="ID", min=0, max=2**63 - 1, help="Those after this id, oldest first."),
    ] = None,
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the latest events, newest first."""
    from openveinnet.gallery import Gallery

    with Gallery(location, key_file=key_file) as opened:
        found = opened.events(
            limit, after=after, name=name, door=door, outcome=outcome, since=since, until=until
        )
    lines = [
        ("" if after is None else f"{e.id}  ")
        + f"{e.time}  {e.holder or '-'}  {e.action}  {e.outcome}  {e.name or '-'}"
        + (f"  ({e.reason})" if e.reason else "")
        for e in found
    ]
    say({"events": [asdict(event) for event in found]}, as_json, *lines)


def attendance(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here.", show_default="print it")
    ] = None,
    name: PersonFilter = None,
    door: DoorFilter = None,
    since: SinceOption = None,
    until: UntilOption = None,
    separator: Annotated[
        Literal[",", ";"], typer.Option(help="Excel wants ; where the decimal mark is a comma.")
    ] = ",",
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export each person's first and last entry of each shift, as CSV."""
    from openveinnet.files import atomic_write
    from openveinnet.gallery import Gallery, attendance_sheet

    if out and out.exists() and out.suffix.lower() != ".csv":
        raise InputError(f"{out} exists and is no .csv file, so it is not overwritten")
    with Gallery(location, key_file=key_file) as opened:
        rows = opened.attendance(name=name, door=door, since=since, until=until)
    sheet = attendance_sheet(rows, separator)
    if out:
        atomic_write(out, sheet)
    if out or as_json:
        written = f"wrote {counted(len(rows), 'row')} to {out}"
        say({"attendance": [asdict(row) for row in rows]}, as_json, written)
    else:
        typer.echo(sheet, nl=False)


SITE_COMMANDS = {
    command.__name__.replace("_", "-"): command
    for command in (log, attendance, rules, time_zone, retention, locks, unlock)
}
