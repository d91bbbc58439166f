"""The part of `Gallery` that needs no capture: locks, the log and attendance."""

from dataclasses import replace
from datetime import date, datetime

from openveinnet.errors import InputError
from openveinnet.gallery.audit import events, lockout, permits
from openveinnet.gallery.audit.attendance import Presence, presences
from openveinnet.gallery.audit.events import Event
from openveinnet.gallery.audit.lockout import Lock
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.rules import as_day
from openveinnet.gallery.storage.store import Store

Day = date | str | None

MAX_LOG_DAYS = 36500


class Site:
    """A door is the holder of an access key, or the `by` of an attempt. Days are the site's."""

    store: Store

    def time_zone(self) -> str | None:
        """The site's. Until one is set, each machine goes by its own."""
        with self.store.records() as records:
            return records.settings.time_zone

    def set_time_zone(self, name: str, *, by: str | None = None) -> None:
        zone = permits.zone_named(name)
        with self.store.records(write=True) as records:
            records.save_settings(replace(records.settings, time_zone=zone))
            events.note(records, by, f"set time zone to {zone}")

    def retention(self) -> int | None:
        """For how many days the log keeps an event. None, until an administrator sets it, is for ever."""
        with self.store.records() as records:
            return records.settings.log_days

    def set_retention(self, days: int | None, *, by: str | None = None) -> None:
        """Older events are erased from now on, and the attendance that rests on them."""
        if days is not None and not 1 <= days <= MAX_LOG_DAYS:
            raise InputError(f"the log is kept for 1 to {MAX_LOG_DAYS:,} days, or for ever, not for {days}")
        with self.store.records(write=True) as records:
            records.save_settings(replace(records.settings, log_days=days))
            events.note(records, by, f"keep the log for {f'{days} days' if days else 'ever'}")
            events.expire(records)

    def locks(self, policy: AttemptPolicy | None = None) -> list[Lock]:
        """The names and doors that are locked now, under the doors' `policy`."""
        with self.store.records() as records:
            return lockout.locks(records, policy or AttemptPolicy())

    def unlock(self, name: str | None = None, *, door: str | None = None, by: str | None = None) -> None:
        """Forget the failures of a name, or of a door."""
        if (name is None) == (door is None):
            raise InputError("give either a name or a door to unlock")
        with self.store.records(write=True) as records:
            lockout.lift(records, by, _cleaned(name), _cleaned(door))

    def events(
        self,
        limit: int = 100,
        *,
        before: int | None = None,
        after: int | None = None,
        name: str | None = None,
        door: str | None = None,
        outcome: str | None = None,
        since: Day = None,
        until: Day = None,
    ) -> list[Event]:
        """The log, newest first or, from the id `after` onward, oldest first. Both days count in full.

        Ids rise in the order of commits, so asking again after the last one misses and repeats nothing.
        """
        with self.store.records() as records:
            which = events.matching(
                permits.site_zone(records.settings), _cleaned(name), _cleaned(door), outcome, since, until
            )
            return events.page(records, which, limit, before, after)

    def attendance(
        self, *, name: str | None = None, door: str | None = None, since: Day = None, until: Day = None
    ) -> list[Presence]:
        """Each person's first and last entry of each shift that began in these days."""
        with self.store.records() as records:
            zone = permits.site_zone(records.settings)
            which = events.matching(zone, _cleaned(name), _cleaned(door), "match", since, until, margin=2)
            entries = events.named(records, which)
            rules = permits.sound_rules(records)
        rows = presences(((datetime.fromtimestamp(time, zone), who, at) for time, who, at in entries), rules)
        first, last = str(as_day(since) or date.min), str(as_day(until) or date.max)
        return [row for row in rows if first <= row.date <= last]

    def bookmark(self, follower: str, event_id: int | None = None) -> int:
        """The last event that a follower of the log has dealt with, moved on to `event_id` if that is given.

        A new follower starts at the log's end.
        """
        if event_id is None:
            with self.store.records() as records:
                if (kept := events.bookmark(records, follower)) is not None:
                    return kept
        with self.store.records(write=True) as records:
            return events.move_bookmark(records, follower, event_id)


def _cleaned(name: str | None) -> str | None:
    return None if name is None else clean_name(name)
