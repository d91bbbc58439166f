"""The doors that a site is known to have, what is set for each, and slips in typing their names."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TypedDict, Unpack

from sqlalchemy import select

from openveinnet.gallery.audit import access, events, permits
from openveinnet.gallery.errors import doubt
from openveinnet.gallery.lookalikes import appearance
from openveinnet.gallery.names import clean_name, folded
from openveinnet.gallery.profiles import told
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.settings import Direction, DoorMark
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

_ALIKE = 0.8  # a similarity that `frunt` and `front` reach, and `east` and `west` do not
_YEARS = range(1900, 10000)
_HEARD = (
    select(schema.events.c.holder)
    .where(schema.events.c.holder.is_not(None), schema.events.c.action.in_(["verify", "identify"]))
    .where(events.NO_TRIAL)
    .distinct()
)


class MarkChanges(TypedDict, total=False):
    direction: Direction | None
    needs_card: bool


class DoorMarks:
    """A door is the holder of an access key, or the `by` of an attempt."""

    store: Store

    def door_marks(self) -> list[DoorMark]:
        """Of every door that has a key or a mark, or is in the log or in somebody's rules."""
        with self.store.records() as records:
            return [records.settings.door(door) for door in sorted(known_doors(records), key=folded)]

    def door_warnings(self, door: str | None) -> list[str]:
        """Says so if no door has this name and a known one resembles it."""
        if door is None:
            return []
        with self.store.records() as records:
            known = known_doors(records)
        return [slip] if (slip := _slip(clean_name(door, "a door's name"), known)) else []

    def mark_door(
        self, door: str, *, force: bool = False, by: str | None = None, **changes: Unpack[MarkChanges]
    ) -> DoorMark:
        """Change what is given: which way the door leads, and whether it needs a card with the finger.

        Raises `ConflictError`, unless `force` is set, if the name looks like a slip in typing.
        """
        door = clean_name(door, "a door's name")
        if changes.get("direction") not in ("in", "out", None):
            raise InputError("a door leads in or out, or is not marked")
        with self.store.records(write=True) as records:
            warnings = question_doors([door], known_doors(records), force=force)
            old = records.settings.door(door)
            records.save_settings(records.settings.with_doors(new := replace(old, **changes)))
            if differences := told(_shown(old), _shown(new)):
                events.note(records, by, events.MARK_DOOR + door, reason="; ".join(differences))
        return replace(new, warnings=warnings)


def _shown(mark: DoorMark) -> dict[str, str]:
    return {"direction": mark.direction or "none", "needs a card": "yes" if mark.needs_card else "no"}


def known_doors(records: Records) -> set[str]:
    return _named_doors(records).union(records.connection.scalars(_HEARD).all())


def _named_doors(records: Records) -> set[str]:
    """The doors that keys, marks or rules name. These are found without reading the whole log."""
    known = {key.holder for key in access.holders(records) if key.role != "admin"}
    known.update(door.name for door in records.settings.doors)
    return known.union(*(rules.doors for rules in permits.all_rules(records)))


def question(records: Records, old: Rules, new: Rules, *, force: bool) -> tuple[str, ...]:
    """Refuses what looks like a slip in typing among the changes, unless `force` is set. Returns warnings."""
    if not force:
        question_days(old, new)
    added = [door for door in new.doors if door not in old.doors]
    if not added or _named_doors(records).issuperset(added):
        return ()
    return question_doors(added, known_doors(records), force=force)


def question_days(old: Rules, new: Rules) -> None:
    for title, before, day in ("first", old.first_day, new.first_day), ("last", old.last_day, new.last_day):
        if day and day != before and day.year not in _YEARS:
            raise doubt(f"the {title} day, {day}, is in the year {day.year}; write the year in full")


def question_doors(doors: Iterable[str], known: Collection[str], *, force: bool) -> tuple[str, ...]:
    """A door that resembles no other only gets a warning, as rules are often set before it is installed."""
    new = [door for door in doors if door not in known]
    for door in () if force else new:
        if slip := _slip(door, known):
            raise doubt(slip)
    return tuple(f"no door called {door!r} has been used yet; check its spelling" for door in new)


def _slip(door: str, known: Collection[str]) -> str | None:
    if door in known:
        return None
    if re.search("[,;]", door):
        return f"{door!r} would be one door's name; give each door by itself"
    meant = [other for other in known if _resembles(door, other)]
    return f"no door is called {door!r}; did you mean {min(meant)!r}?" if meant else None


def _resembles(one: str, other: str) -> bool:
    """Whether one could be a slip for the other. `gate 2` is none for `gate 1`, nor `lab b` for `lab a`."""
    ours, theirs = (re.findall(r"\d+|[^\W\d_]+", folded(appearance(name))) for name in (one, other))
    if len(ours) != len(theirs):
        return "".join(ours) == "".join(theirs)
    return bool(ours) and all(a == b or _mistyped(a, b) for a, b in zip(ours, theirs, strict=True))


def _mistyped(word: str, other: str) -> bool:
    if word.isdecimal() and other.isdecimal():
        return int(word) == int(other)
    return sorted(word) == sorted(other) or SequenceMatcher(None, word, other).ratio() >= _ALIKE
