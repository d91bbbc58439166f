"""The commands of the `gallery` group for people, their rules and cards, groups, and doors."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from openveinnet.cli.options.gallery import DAY, FingerOption, FirstMatcherOption, Job, NameArgument
from openveinnet.cli.output import counted, warn
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.gallery import Gallery, Group, Profile


ForceOption = Annotated[
    bool, typer.Option("--force", help="Accept a door's name or a day that looks like a slip in typing.")
]
ClearOption = Annotated[bool, typer.Option("--clear", help="First lift all the rules.")]


@dataclass(frozen=True)
class RuleOptions:
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Deny entry everywhere, or stop doing so.")
    ] = None
    first_day: Annotated[str | None, typer.Option(metavar=DAY, help="No entry before this day.")] = None
    last_day: Annotated[str | None, typer.Option(metavar=DAY, help="No entry after this day.")] = None
    doors: Annotated[
        list[str] | None, typer.Option("--door", metavar="DOOR", help="Only here. Repeat it for more doors.")
    ] = None
    hours: Annotated[
        list[str] | None,
        typer.Option(metavar="SPAN", help="Only then, such as 'mon-fri 08:00-18:00'. Repeat it for more."),
    ] = None

    def changes(self, *, clear: bool = False) -> dict[str, Any]:
        from openveinnet.gallery import Rules

        given: dict[str, Any] = {
            key: [] if value == [""] else value for key, value in vars(self).items() if value is not None
        }
        return (vars(Rules()) if clear else {}) | given


@dataclass(frozen=True)
class PersonOptions(RuleOptions):
    group: Annotated[str | None, typer.Option("--group", metavar="GROUP", help="The person's group.")] = None
    card: Annotated[str | None, typer.Option(metavar="NUMBER", help="The number of their card.")] = None


def add(
    name: NameArgument,
    wanted: PersonOptions,
    job: Job,
    force: ForceOption = False,
    matcher: FirstMatcherOption = None,
) -> None:
    """Add a person who has no finger yet, so that their rules hold from their enrolment on."""
    with job.open(create=True, matcher=matcher) as opened:
        _show_person(job, opened, opened.add_person(name, force=force, **wanted.changes()))


def rules(
    name: NameArgument,
    wanted: PersonOptions,
    job: Job,
    clear: ClearOption = False,
    force: ForceOption = False,
) -> None:
    """Show or change when and where a person may enter, their group and their card.

    An option replaces that one rule, and an empty value, as in --last-day "", lifts it.
    """
    changes = wanted.changes(clear=clear)
    with job.open() as opened:
        profile = opened.change_person(name, force=force, **changes) if changes else opened.profile(name)
        _show_person(job, opened, profile)


def list_people(
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only names that contain this.")] = "",
    *,
    job: Job,
) -> None:
    """List the people, with their fingers' captures, their group and their card."""
    with job.open() as opened:
        people = opened.people(search)
        profiles = opened.profiles([person.name for person in people])
    extras = {name: {"group": each.group, "card": each.card} for name, each in profiles.items()}
    lines = [
        f"{person.name}: "
        + (", ".join(f"{f.label} ({counted(f.captures, 'capture')})" for f in person.fingers) or "no finger")
        + "".join(f"; {what} {value}" for what, value in extras.get(person.name, {}).items() if value)
        for person in people
    ]
    job.say({"people": [asdict(person) for person in people], "profiles": extras}, *lines or ["nobody"])


def rename(
    name: NameArgument,
    new_name: Annotated[str, typer.Argument(metavar="NEW", help="The new name, or the finger's new label.")],
    finger: FingerOption = None,
    *,
    job: Job,
) -> None:
    """Rename a person, or one of their fingers."""
    with job.open() as opened:
        opened.rename(name, new_name, finger)
    job.say({"renamed": new_name}, f"renamed {finger or name} to {new_name}")


def remove(
    name: NameArgument,
    job: Job,
    finger: FingerOption = None,
    keep_hours: Annotated[
        bool, typer.Option("--keep-hours", help="Erase their fingers and card, but keep their attendance.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be erased.")] = False,
) -> None:
    """Erase a person with their rules, card and attendance. Backups still hold them.

    With --finger the person stays, with all of those, even if it was their last.
    """
    with job.open() as opened:
        foreseen = opened.removal(name, finger, keep_hours=keep_hours)
        removed = foreseen.removed if dry_run else opened.remove(name, finger, keep_hours=keep_hours)
    line = f"{'would erase' if dry_run else 'erased'} {counted(removed, 'capture')} of {name}"
    job.say(
        {"removed": removed, "also": foreseen.also, "dry_run": dry_run},
        line + (f", and also {', '.join(foreseen.also)}" if foreseen.also else ""),
    )


def groups(job: Job) -> None:
    """List the groups."""
    with job.open() as opened:
        found = opened.groups()
    lines = [
        f"{each.name}: {counted(each.members, 'member')}"
        + (", and everyone in no group" if each.default else "")
        for each in found
    ]
    job.say({"groups": list(map(_group_as_json, found))}, *lines or ["no groups"])


def group(
    name: Annotated[str, typer.Argument(metavar="GROUP", help="The group's name.")],
    wanted: RuleOptions,
    job: Job,
    new: Annotated[bool, typer.Option("--new", help="Add the group.")] = False,
    default: Annotated[
        bool | None, typer.Option("--default/--no-default", help="It holds for everyone who is in no group.")
    ] = None,
    rename: Annotated[str | None, typer.Option(metavar="NEW", help="Give it this name.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it, once nobody goes by it.")] = False,
    clear: ClearOption = False,
    force: ForceOption = False,
) -> None:
    """Show, add or change a group, whose rules hold for all its members.

    Put somebody in it with `gallery rules NAME --group GROUP`.
    """
    changes = wanted.changes(clear=clear)
    changes |= {
        key: value for key, value in (("default", default), ("new_name", rename)) if value is not None
    }
    if (remove and (new or changes)) or (new and rename is not None):
        raise InputError("--remove goes with no other change, and --new does not go with --rename")
    with job.open(create=new) as opened:
        if remove:
            opened.remove_group(name)
            job.say({"removed": name}, f"removed the group {name}")
            return
        save = opened.add_group if new else opened.change_group
        found = save(name, force=force, **changes) if new or changes else opened.group(name)
    shown = {"group": found.name, "members": str(found.members), "default": "yes" if found.default else "no"}
    warn(found.warnings)
    job.say(_group_as_json(found), *_table(shown | found.rules.shown()))


def door(
    job: Job,
    name: Annotated[str | None, typer.Argument(metavar="[DOOR]", help="Without one, all are listed.")] = None,
    direction: Annotated[
        Literal["in", "out", "none"] | None, typer.Option(help="Which way it leads, for attendance.")
    ] = None,
    needs_card: Annotated[
        bool | None,
        typer.Option("--needs-card/--no-card", help="A finger opens it only with its owner's card."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Show or change whether a door leads in or out, and whether it needs a card."""
    changes: dict[str, Any] = {} if needs_card is None else {"needs_card": needs_card}
    if direction:
        changes["direction"] = None if direction == "none" else direction
    if changes and name is None:
        raise InputError("name the door to change")
    with job.open() as opened:
        if name is not None and changes:
            marks = [opened.mark_door(name, force=force, **changes)]
        elif not (marks := [mark for mark in opened.door_marks() if name in (None, mark.name)]) and name:
            raise InputError(f"no door is called {name!r}; `gallery door` lists them")
    warn(warning for mark in marks for warning in mark.warnings)
    lines = [
        f"{mark.name}: {f'leads {mark.direction}' if mark.direction else 'neither in nor out'}"
        + (", needs a card" if mark.needs_card else "")
        for mark in marks
    ]
    job.say({"doors": list(map(asdict, marks))}, *lines or ["no doors"])


def _show_person(job: Job, opened: "Gallery", profile: "Profile") -> None:
    """The text gives the rules that doors go by, and the JSON has the person's own at its top."""
    own, effective = profile.rules.shown(), profile.effective.shown()
    shown = {
        key: value + ("" if value == own[key] else " (by their group)") for key, value in effective.items()
    }
    default = next((f"{each.name} (the default)" for each in opened.groups() if each.default), "none")
    zone = opened.time_zone() or f"each machine's own, here {opened.zone_in_use()}; see `gallery time-zone`"
    shown |= {"group": profile.group or default, "card": profile.card or "none", "time zone": zone}
    more = {"group": profile.group, "card": profile.card, "effective": profile.effective.to_dict()}
    warn(profile.warnings)
    job.say(profile.rules.to_dict() | more, *_table(shown))


def _group_as_json(found: "Group") -> dict[str, Any]:
    return asdict(found) | {"rules": found.rules.to_dict()}


def _table(shown: Mapping[str, str]) -> Iterable[str]:
    return (f"{title:<11}{value}" for title, value in shown.items())
