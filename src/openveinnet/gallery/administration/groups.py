"""Named groups, whose rules hold for all their members."""

from dataclasses import replace
from typing import Unpack

from sqlalchemy import delete, func, insert, or_, select, update

from openveinnet.gallery import lookalikes
from openveinnet.gallery.administration.doors import question
from openveinnet.gallery.audit import events, permits
from openveinnet.gallery.errors import ConflictError, NotEnrolledError
from openveinnet.gallery.names import clean_name, folded
from openveinnet.gallery.profiles import RULES, Group, RuleChanges, changed, check_version, told, version_of
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import groups, people
from openveinnet.gallery.storage.store import Store

_NAME = "a group's name"
_MEMBERS = select(func.count()).where(people.c.group_id == groups.c.id).scalar_subquery()
_GROUPS = select(groups, _MEMBERS.label("members"))


class Groups:
    """A person is in one group, or else goes by the default one. Letter case does not tell groups apart."""

    store: Store

    def groups(self) -> list[Group]:
        with self.store.records() as records:
            names = records.connection.scalars(select(groups.c.name)).all()
            return [_read(records, group_named(records, name)[0]) for name in sorted(names, key=folded)]

    def group(self, name: str) -> Group:
        with self.store.records() as records:
            return _read(records, group_named(records, name)[0])

    def add_group(
        self,
        name: str,
        *,
        default: bool = False,
        force: bool = False,
        by: str | None = None,
        **rules: Unpack[RuleChanges],
    ) -> Group:
        """A `default` group takes the place of the one that was. `force` is as in `change_person`."""
        name = clean_name(name, _NAME)
        with self.store.records(write=True) as records:
            _check_free(records, name)
            number = records.last_id(groups) + 1
            row = {"id": number, "name": name, "rules": permits.as_text(Rules()), "is_default": False}
            records.connection.execute(insert(groups), row)
            events.note(records, by, f"add group {name}")
            return _change(records, number, name, default, rules, None, force, by)

    def change_group(
        self,
        name: str,
        *,
        new_name: str | None = None,
        default: bool | None = None,
        version: str | None = None,
        force: bool = False,
        by: str | None = None,
        **rules: Unpack[RuleChanges],
    ) -> Group:
        """Change what is given, for all members at every door at once. See `change_person`."""
        with self.store.records(write=True) as records:
            number, name = group_named(records, name)
            if new_name is not None:
                _check_free(records, name := clean_name(new_name, _NAME), number)
            return _change(records, number, name, default, rules, version, force, by)

    def remove_group(self, name: str, *, by: str | None = None) -> None:
        """Refused while anybody goes by it, as they would lose its limits."""
        with self.store.records(write=True) as records:
            number, name = group_named(records, name)
            row = records.connection.execute(_GROUPS.where(groups.c.id == number)).one()
            if row.is_default:
                raise ConflictError(f"{name} is the default group; make another the default first, or none")
            if row.members:
                raise ConflictError(f"{name} still has members ({row.members:,}); move them out first")
            records.connection.execute(delete(groups).where(groups.c.id == number))
            events.note(records, by, f"remove group {name}")


def group_named(records: Records, name: str) -> tuple[int, str]:
    """Its id, and its name as it is stored."""
    name = clean_name(name, _NAME)
    rows = records.connection.execute(select(groups.c.id, groups.c.name)).all()
    for number, stored in rows:
        if stored.casefold() == name.casefold():
            return number, stored
    others = ", ".join(sorted((row.name for row in rows), key=folded)[:20])
    advice = f"choose from {others}, or add it" if others else "add it"
    raise NotEnrolledError(f"there is no group {name!r}; {advice} with `gallery group --new`")


def _check_free(records: Records, name: str, own: int = 0) -> None:
    others = records.connection.scalars(select(groups.c.name).where(groups.c.id != own)).all()
    for other in others:
        if other.casefold() == name.casefold():
            raise ConflictError(f"there is already a group {other}", code="name_taken")
    lookalikes.check_new(name, others, _NAME)


def _read(records: Records, number: int) -> Group:
    row = records.connection.execute(_GROUPS.where(groups.c.id == number)).one()
    if (rules := permits.parsed(row.rules)) is None:
        raise permits.damaged(f"the group {row.name}")
    return Group(row.name, rules, row.is_default, row.members, version_of(row.rules, row.is_default))


def _change(
    records: Records,
    number: int,
    name: str,
    default: bool | None,
    changes: RuleChanges,
    version: str | None,
    force: bool,
    by: str | None,
) -> Group:
    this = groups.c.id == number
    row = records.connection.execute(select(groups).where(this)).one()
    if (old := permits.parsed(row.rules)) is None and changes.keys() < set(RULES):
        raise permits.damaged(f"the group {row.name}")
    before = _shown(row.name, old or Rules(), row.is_default)
    check_version(f"the group {row.name}", version, version_of(row.rules, row.is_default), before)
    new, default = changed(old or Rules(), changes), row.is_default if default is None else default
    warnings = question(records, old or Rules(), new, force=force)
    if default:
        records.connection.execute(update(groups).values(is_default=False))
    stored = {"name": name, "rules": permits.as_text(new), "is_default": default}
    records.connection.execute(update(groups).where(this).values(stored))
    if new != old or default != row.is_default:
        ungrouped = [people.c.group_id.is_(None)] if default or row.is_default else []
        records.note_changes(or_(people.c.group_id == number, *ungrouped))
    if differences := told(before, _shown(name, new, default)):
        events.note(records, by, f"set rules of group {name}", reason="; ".join(differences))
    return replace(_read(records, number), warnings=warnings)


def _shown(name: str, rules: Rules, default: bool) -> dict[str, str]:
    return {"name": name, **rules.shown(), "default": "yes" if default else "no"}
