"""People, with or without fingers: their rules, their group and their card."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

from sqlalchemy import Row, delete, insert, select, update

from openveinnet.gallery import lookalikes
from openveinnet.gallery.administration.doors import known_doors, question, question_days, question_doors
from openveinnet.gallery.administration.groups import group_named
from openveinnet.gallery.audit import events, permits
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.names import clean_card, clean_name
from openveinnet.gallery.profiles import RULES, Changes, Profile, changed, check_version, told, version_of
from openveinnet.gallery.results import Person
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import people
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

_AT_ONCE = 500


class People:
    store: Store

    def people(self, search: str = "", *, offset: int = 0, limit: int | None = None) -> list[Person]:
        """Those whose name contains `search`, in alphabetical order."""
        with self.store.records() as records:
            return records.list_people(search.strip() and clean_name(search, "a search"), offset, limit)

    def profile(self, name: str) -> Profile:
        with self.store.records() as records:
            return _profile(_row(records, clean_name(name)))

    def profiles(self, names: Sequence[str]) -> dict[str, Profile]:
        """These people's profiles, by name. Unknown names and people with damaged rules are left out."""
        rows: list[Row[Any]] = []
        for start in range(0, len(names), _AT_ONCE):
            with self.store.records() as records:
                some = permits.PEOPLE.where(people.c.name.in_(names[start : start + _AT_ONCE]))
                rows += records.connection.execute(some).all()
        return {row.name: _profile(row) for row in rows if permits.effective(row)}

    def rules(self, name: str) -> Rules:
        """The person's own. `profile` also has those that their group adds."""
        return self.profile(name).rules

    def set_rules(
        self,
        name: str,
        rules: Rules,
        *,
        version: str | None = None,
        force: bool = False,
        by: str | None = None,
    ) -> Profile:
        """Replace a person's own rules, as `change_person` would. `Rules()` lifts them all."""
        return self.change_person(name, version=version, force=force, by=by, **cast(Changes, vars(rules)))

    def add_person(
        self, name: str, *, force: bool = False, by: str | None = None, **changes: Unpack[Changes]
    ) -> Profile:
        """Add someone who has no finger yet, so that their rules hold from their enrolment on."""
        name = clean_name(name)
        with self.store.records(write=True) as records:
            if records.person_id(name) is not None:
                raise ConflictError(f"{name} is already in the gallery", code="name_taken")
            lookalikes.check_new_name(records, name)
            records.add_person(name)
            events.note(records, by, "add", name)
            return _change(records, name, changes, None, force, by)

    def change_person(
        self,
        name: str,
        *,
        version: str | None = None,
        force: bool = False,
        by: str | None = None,
        **changes: Unpack[Changes],
    ) -> Profile:
        """Change the rules, group or card that are given, at every door at once. The log says what changed.

        Raises `ConflictError` if `version` is no longer that of the person's profile or, unless `force` is
        set, if a door's name or a day looks like a slip in typing.
        """
        with self.store.records(write=True) as records:
            return _change(records, clean_name(name), changes, version, force, by)

    def check_people(self, wanted: Mapping[str, Changes], *, force: bool = False) -> list[str]:
        """Raises what `change_person` would for any of these changes, by name. Returns warnings.

        Nothing is changed, so a long list can be checked before any of it is applied.
        """
        warnings: list[str] = []
        holders: dict[str, str] = {}
        with self.store.records() as records:
            doors = known_doors(records)
            for name, changes in wanted.items():
                try:
                    rules = changed(Rules(), changes, "group", "card")
                    if not force:
                        question_days(Rules(), rules)
                    warnings += question_doors(rules.doors, doors, force=force)
                    doors.update(rules.doors)
                    if group := changes.get("group"):
                        group_named(records, group)
                    card = _free_card(records, records.person_id(name) or 0, changes.get("card"))
                    if card and holders.setdefault(card, name) != name:
                        raise ConflictError(
                            f"the card {card} is given to {holders[card]} too", code="card_taken"
                        )
                except InputError as error:
                    error.args = (f"for {name}: {error}",)
                    raise
        return warnings


def _row(records: Records, name: str) -> Row[Any]:
    if (row := records.connection.execute(permits.PEOPLE.where(people.c.name == name)).first()) is None:
        raise records.not_enrolled(name)
    return row


def _profile(row: Row[Any]) -> Profile:
    if (own := permits.parsed(row.rules)) is None or (effective := permits.effective(row)) is None:
        raise permits.damaged(row.name if own is None else f"the group of {row.name}")
    return Profile(row.name, own, _group(row), row.card, effective, _version(row))


def _group(row: Row[Any]) -> str | None:
    return None if row.group_id is None else row.group_name


def _version(row: Row[Any]) -> str:
    return version_of(row.id, row.rules, row.group_id, row.card)


def _change(
    records: Records, name: str, changes: Changes, version: str | None, force: bool, by: str | None
) -> Profile:
    row = _row(records, name)
    if (stored := permits.parsed(row.rules)) is None and not changes.keys() >= set(RULES):
        raise permits.damaged(name)
    old = stored or Rules()
    before = old.shown() | {"group": _group(row) or "none"}
    check_version(name, version, _version(row), before | {"card": row.card or "none"})
    new, group_id, group = changed(old, changes, "group", "card"), row.group_id, _group(row)
    if "group" in changes:
        group_id, group = group_named(records, changes["group"]) if changes["group"] else (None, None)
    card = _free_card(records, row.id, changes.get("card", row.card))
    warnings = question(records, old, new, force=force)
    if (new, group_id, card) != (stored, row.group_id, row.card):
        _save(records, row.id, new, group_id, card)
        differences = told(before, new.shown() | {"group": group or "none"})
        if card != row.card:  # its number would still identify someone whose name is erased from the log
            differences.append(f"card: {'replaced' if card and row.card else 'given' if card else 'taken'}")
        events.note(records, by, "set rules", name, reason="; ".join(differences) or None)
    return replace(_profile(_row(records, name)), warnings=warnings)


def _free_card(records: Records, person_id: int, given: str | None) -> str | None:
    if not given:
        return None
    card = clean_card(given)
    others = select(people.c.name).where(people.c.card == card, people.c.id != person_id)
    if holder := records.connection.scalar(others):
        raise ConflictError(
            f"the card {card} is that of {holder}; take it from them first", code="card_taken"
        )
    return card


def _save(records: Records, person_id: int, rules: Rules, group_id: int | None, card: str | None) -> None:
    records.connection.execute(
        update(people).where(people.c.id == person_id).values(group_id=group_id, card=card)
    )
    records.connection.execute(delete(schema.rules).where(schema.rules.c.person_id == person_id))
    if rules != Rules():
        row = {"person_id": person_id, "rules": permits.as_text(rules)}
        records.connection.execute(insert(schema.rules), row)
    records.note_change(person_id)
