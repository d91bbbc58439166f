"""Reading the log and attendance, how long they are kept, and the time zone that they go by."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from typing import Any, TypedDict, Unpack, get_args

from sqlalchemy import ColumnElement, Row, delete, insert, select

from openveinnet.gallery.audit import permits
from openveinnet.gallery.audit.attendance import Presence, presences
from openveinnet.gallery.audit.events import ENTRY, SET_RETENTION, SET_ZONE, Event, Outcome, expire, note
from openveinnet.gallery.audit.sheets import events_sheet
from openveinnet.gallery.machine_zone import machine_zone
from openveinnet.gallery.names import clean_name, folded
from openveinnet.gallery.rules import as_day
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import bookmarks, events
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

MAX_LOG_DAYS = 36500

_MOST_NAMES = 10_000  # a statement takes only so many values


class Filter(TypedDict, total=False):
    name: str | None
    """If nobody has exactly this name, it stands for all that hold its words, as `Ada` does in `Ada Lee`."""
    search: str | None
    """Any part of a name."""
    door: str | None
    since: date | str | None
    until: date | str | None
    """Both days count in full, in the site's time zone."""


class Log:
    """A door is the holder of an access key, or the `by` of an attempt."""

    store: Store

    def time_zone(self) -> str | None:
        """The site's. Until one is set, each machine goes by its own."""
        with self.store.records() as records:
            return records.settings.time_zone

    def zone_in_use(self) -> str:
        """The name of the zone that days and hours go by: the site's, or else this machine's."""
        return self.time_zone() or machine_zone()

    def set_time_zone(self, name: str, *, by: str | None = None) -> None:
        zone = permits.zone_named(name)
        with self.store.records(write=True) as records:
            records.save_settings(replace(records.settings, time_zone=zone))
            note(records, by, SET_ZONE + zone)

    def retention(self) -> int | None:
        """For how many days the log keeps an event. None, until an administrator sets it, is for ever."""
        with self.store.records() as records:
            return records.settings.log_days or None

    def set_retention(self, days: int | None, *, shorten: bool = True, by: str | None = None) -> None:
        """Older events are erased from now on, and the attendance that rests on them.

        Without `shorten`, a longer time that was set before stays, even if it is for ever.
        """
        if days is not None and not 1 <= days <= MAX_LOG_DAYS:
            raise InputError(f"the log is kept for 1 to {MAX_LOG_DAYS:,} days, or for ever, not for {days}")
        with self.store.records(write=True) as records:
            kept = records.settings.log_days
            if not shorten and kept is not None and (kept or math.inf) >= (days or math.inf):
                return
            records.save_settings(replace(records.settings, log_days=days or 0))
            note(records, by, SET_RETENTION + (f"{days} days" if days else "ever"))
            expire(records)

    def events(
        self,
        limit: int = 100,
        *,
        before: int | None = None,
        after: int | None = None,
        outcome: str | None = None,
        **which: Unpack[Filter],
    ) -> list[Event]:
        """The log, newest first or, from the id `after` onward, oldest first.

        Ids rise in the order of commits, so asking again after the last one misses and repeats nothing.
        """
        query = select(events).order_by(events.c.id.desc() if after is None else events.c.id).limit(limit)
        if before is not None:
            query = query.where(events.c.id < before)
        if after is not None:
            query = query.where(events.c.id > after)
        with self.store.records() as records:
            rows = records.connection.execute(query.where(*_matching(records, which, outcome))).all()
        return [_event(row, UTC) for row in rows]

    def events_sheet(
        self, separator: str = ",", *, outcome: str | None = None, **which: Unpack[Filter]
    ) -> bytes:
        """All such events as CSV, oldest first and in the site's time."""
        with self.store.records() as records:
            query = select(events).where(*_matching(records, which, outcome))
            rows = records.connection.execute(query.order_by(events.c.time, events.c.id)).all()
        zone = permits.site_zone(settings := records.settings)
        name = settings.time_zone or machine_zone()
        return events_sheet((_event(row, zone) for row in rows), name, _directions(records), separator)

    def attendance(self, **which: Unpack[Filter]) -> list[Presence]:
        """Each shift that began in these days. It has hours if doors are marked as ways in and out."""
        entries = select(events.c.time, events.c.name, events.c.holder).where(
            ENTRY, events.c.name.is_not(None)
        )
        with self.store.records() as records:
            entries = entries.where(*_matching(records, which, None, margin=2)).order_by(events.c.time)
            found, rules = records.connection.execute(entries).all(), permits.sound_rules(records)
        zone = permits.site_zone(records.settings)
        directions = {} if which.get("door") else _directions(records)  # one door shows only half of a stay
        rows = presences(
            ((datetime.fromtimestamp(t, zone), who, at) for t, who, at in found), rules, directions
        )
        first, last = as_day(which.get("since")) or date.min, as_day(which.get("until")) or date.max
        return [row for row in rows if str(first) <= row.date <= str(last)]

    def bookmark(self, follower: str, event_id: int | None = None) -> int:
        """The last event that a follower of the log has dealt with, moved on to `event_id` if that is given.

        A new follower starts at the log's end.
        """
        stored = select(bookmarks.c.event_id).where(bookmarks.c.follower == follower)
        if event_id is None:
            with self.store.records() as records:
                if (kept := records.connection.scalar(stored)) is not None:
                    return int(kept)
        with self.store.records(write=True) as records:
            kept, end = records.connection.scalar(stored), records.last_id(events)
            if event_id is None:
                event_id = end if kept is None else kept
            event_id = min(max(event_id, kept or 0), end)  # never back: another server may have come further
            records.connection.execute(delete(bookmarks).where(bookmarks.c.follower == follower))
            records.connection.execute(insert(bookmarks).values(follower=follower, event_id=event_id))
        return event_id


def _event(row: Row[Any], zone: tzinfo | None) -> Event:
    moment = datetime.fromtimestamp(row.time, UTC).astimezone(zone).isoformat(timespec="seconds")
    return Event(row.id, moment, row.holder, row.action, row.outcome, row.name, row.reason)


def _directions(records: Records) -> dict[str | None, str]:
    return {door.name: door.direction for door in records.settings.doors if door.direction}


def _matching(
    records: Records, which: Filter, outcome: str | None, margin: int = 0
) -> list[ColumnElement[bool]]:
    """`margin` is a number of days to add at each end."""
    if unknown := which.keys() - Filter.__optional_keys__:
        raise TypeError(f"the log has no filter {min(unknown)!r}")
    conditions = []
    if outcome is not None:
        outcome = outcome.strip().lower().replace("_", " ").replace("-", " ")
        if outcome not in get_args(Outcome):
            raise InputError(f"an outcome is one of: {', '.join(get_args(Outcome))}")
        conditions.append(events.c.outcome == outcome)
    if (door := which.get("door")) is not None:
        conditions.append(events.c.holder == clean_name(door))
    if (name := which.get("name")) is not None:
        exact = events.c.name == (name := clean_name(name))
        known = records.person_id(name) or records.connection.scalar(
            select(events.c.id).where(exact).limit(1)
        )
        conditions.append(exact if known else _holding(records, f" {folded(name)} "))
    if search := (which.get("search") or "").strip():
        conditions.append(_holding(records, folded(clean_name(search, "a search"))))
    first, last = as_day(which.get("since")), as_day(which.get("until"))
    if first and last and first > last:
        raise InputError(f"the first day, {first}, is after the last, {last}")
    zone = permits.site_zone(records.settings)
    if first:
        conditions.append(events.c.time >= _midnight(first, -margin, zone))
    if last:
        conditions.append(events.c.time < _midnight(last, 1 + margin, zone))
    return conditions


def _holding(records: Records, part: str) -> ColumnElement[bool]:
    """Names are compared here, as each database has its own idea of letter case and accents."""
    logged = records.connection.scalars(select(events.c.name).where(events.c.name.is_not(None)).distinct())
    names = [name for name in logged if part in f" {folded(name)} "]
    if len(names) > _MOST_NAMES:
        raise InputError(f"more than {_MOST_NAMES:,} names hold {part.strip()!r}; give more of the name")
    return events.c.name.in_(names)


def _midnight(day: date, days_on: int, zone: tzinfo | None) -> float:
    within = min(max(day, date(1971, 1, 1)), date(2999, 1, 1))  # what every system's clock can convert
    return datetime.fromordinal(within.toordinal() + days_on).replace(tzinfo=zone).timestamp()
