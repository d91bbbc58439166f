"""Who may enter when and where."""

import re
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Any

from openveinnet.gallery import hours as weekly
from openveinnet.gallery.names import clean_name
from openveinnet.support.errors import InputError

MAX_ENTRIES = 100
"""Doors, and spans of hours, of one person."""

DENIALS = {
    "disabled": "this person is disabled",
    "before_first_day": "this person's first day has not come",
    "after_last_day": "this person's last day is over",
    "wrong_door": "this person may not use this door",
    "outside_hours": "this is outside this person's hours",
    "card_required": "this door needs a card with the finger",
}


@dataclass(frozen=True)
class Rules:
    """A person's or a group's limits, in the site's time zone. Those that are left out do not limit."""

    disabled: bool = False
    first_day: date | None = None
    last_day: date | None = None
    """Both days count in full, and so does a night shift that begins on the last."""
    doors: tuple[str, ...] = ()
    """Holders of access keys, or names given as `--door`."""
    hours: tuple[str, ...] = ()
    """Such as `mon-fri 08:00-18:00`, or `sat,sun 22:00-06:00`, which ends on the next morning."""

    def __post_init__(self) -> None:
        for field in "doors", "hours":
            given = getattr(self, field)
            entries = [given] if isinstance(given, str) else list(given)
            if len(entries) > MAX_ENTRIES:
                raise InputError(f"rules hold up to {MAX_ENTRIES} entries for {field}")
            cleaned = (clean_name(entry, f"an entry for {field}") for entry in entries)
            object.__setattr__(self, field, tuple(dict.fromkeys(cleaned)))
        for field in "first_day", "last_day":
            object.__setattr__(self, field, as_day(getattr(self, field)))
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise InputError(f"the first day, {self.first_day}, is after the last, {self.last_day}")
        weekly.minutes(self.hours)

    def denial(self, door: str | None, now: datetime) -> str | None:
        """The key in `DENIALS` of the first rule that forbids entry at the site's time `now`."""
        broken = {
            "disabled": self.disabled,
            "before_first_day": self.first_day and now.date() < self.first_day,
            "after_last_day": self.last_day and self.shift_day(now) > self.last_day,
            "wrong_door": not self.opens(door),
            "outside_hours": not weekly.allow(self.hours, now),
        }
        return next((reason for reason, is_broken in broken.items() if is_broken), None)

    def opens(self, door: str | None) -> bool:
        """Whether this is one of the doors, whatever the other rules say."""
        return not self.doors or door in self.doors

    def shift_day(self, moment: datetime) -> date:
        """The day on which the shift began that this time belongs to."""
        overnight = moment.hour * 60 + moment.minute < (weekly.night_ends(self.hours, moment.date()) or 0)
        return moment.date() - timedelta(days=overnight)

    def within(self, group: "Rules") -> "Rules":
        """Disabling and the days of both bind. One's own doors or hours take the place of the group's.

        Someone whose days lie outside their group's is disabled.
        """
        first = max(filter(None, (self.first_day, group.first_day)), default=None)
        last = min(filter(None, (self.last_day, group.last_day)), default=None)
        if never := bool(first and last and first > last):
            first = None
        disabled = self.disabled or group.disabled or never
        return Rules(disabled, first, last, self.doors or group.doors, self.hours or group.hours)

    def loosened_by(self, other: "Rules") -> tuple[str, ...]:
        """The fields in which `other` allows something that these do not."""
        now, then = weekly.minutes(self.hours), weekly.minutes(other.hours)
        looser = {
            "disabled": self.disabled and not other.disabled,
            "first_day": (other.first_day or date.min) < (self.first_day or date.min),
            "last_day": (other.last_day or date.max) > (self.last_day or date.max),
            "doors": self.doors and not (other.doors and set(other.doors) <= set(self.doors)),
            "hours": int.from_bytes(then) & ~int.from_bytes(now),
        }
        return tuple(field for field, is_looser in looser.items() if is_looser)

    def shown(self) -> dict[str, str]:
        """Each rule in words, under its title."""
        return {
            "disabled": "yes" if self.disabled else "no",
            "first day": str(self.first_day or "any"),
            "last day": str(self.last_day or "any"),
            "doors": ", ".join(self.doors) or "any",
            "hours": "; ".join(self.hours) or "any",
        }

    def to_dict(self) -> dict[str, Any]:
        return {key: str(value) if isinstance(value, date) else value for key, value in asdict(self).items()}


def as_day(given: date | str | None) -> date | None:
    """Text must start with the year, as 01/02/2027 has two readings."""
    if isinstance(given, str):
        try:
            if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", given.strip()):
                return date(*map(int, parts.groups()))
            return date.fromisoformat(given.strip())
        except ValueError:
            raise InputError(f"{given[:40]!r} is no date; write it as YEAR-MM-DD") from None
    return given.date() if isinstance(given, datetime) else given
