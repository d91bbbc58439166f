"""Who may enter when and where."""

import re
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any

from openveinnet.errors import InputError
from openveinnet.gallery.names import clean_name

MAX_ENTRIES = 100
"""Doors, and spans of hours, of one person."""

DENIALS = {
    "disabled": "this person is disabled",
    "before_first_day": "this person's first day has not come",
    "after_last_day": "this person's last day is over",
    "wrong_door": "this person may not use this door",
    "outside_hours": "this is outside this person's hours",
}

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MINUTES = 24 * 60
_TIME = r"([0-9]{1,2})(?:[:.]([0-5][0-9]))?"
_SPAN = re.compile(rf"(?:([a-z,-]+)[ ,]?)?{_TIME}-{_TIME}")


@dataclass(frozen=True)
class Rules:
    """One person's limits, in the site's time zone. Those that are left out do not limit."""

    disabled: bool = False
    first_day: date | None = None
    last_day: date | None = None
    """Both days count in full."""
    doors: tuple[str, ...] = ()
    """Holders of access keys, or names given as `--door`."""
    hours: tuple[str, ...] = ()
    """Such as `mon-fri 08:00-18:00`, or `sat,sun 22:00-06:00`, which ends on the next morning."""

    def __post_init__(self) -> None:
        for field in "doors", "hours":
            given = getattr(self, field)
            entries = [given] if isinstance(given, str) else list(given)
            if len(entries) > MAX_ENTRIES:
                raise InputError(f"a person's rules hold up to {MAX_ENTRIES} entries for {field}")
            cleaned = (clean_name(entry, f"an entry for {field}") for entry in entries)
            object.__setattr__(self, field, tuple(dict.fromkeys(cleaned)))
        for field in "first_day", "last_day":
            object.__setattr__(self, field, as_day(getattr(self, field)))
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise InputError(f"the first day, {self.first_day}, is after the last, {self.last_day}")
        for span in self.hours:
            _parsed(span)

    def denial(self, door: str | None, now: datetime) -> str | None:
        """The key in `DENIALS` of the first rule that forbids entry at the site's time `now`."""
        broken = {
            "disabled": self.disabled,
            "before_first_day": self.first_day and now.date() < self.first_day,
            "after_last_day": self.last_day and now.date() > self.last_day,
            "wrong_door": self.doors and door not in self.doors,
            "outside_hours": self.hours and not any(_within(span, now) for span in self.hours),
        }
        return next((reason for reason, is_broken in broken.items() if is_broken), None)

    def to_dict(self) -> dict[str, Any]:
        return {key: str(value) if isinstance(value, date) else value for key, value in asdict(self).items()}


def as_day(given: date | str | None) -> date | None:
    """Text must be an ISO date, as 01/02/2027 has two readings."""
    if isinstance(given, str):
        try:
            return date.fromisoformat(given.strip())
        except ValueError:
            raise InputError(f"{given[:40]!r} is no date; write it as YEAR-MM-DD") from None
    return given.date() if isinstance(given, datetime) else given


def _within(span: str, now: datetime) -> bool:
    days, start, length = _parsed(span)
    minute = now.weekday() * _MINUTES + now.hour * 60 + now.minute
    return any((minute - day * _MINUTES - start) % (7 * _MINUTES) < length for day in days)


def _parsed(span: str) -> tuple[set[int], int, int]:
    """The days on which it starts, the minute at which it does, and its length in minutes."""
    text = re.sub(r" ?([,-]) ?", r"\1", " ".join(re.sub("[–—−]", "-", span.lower()).split()))
    try:
        if not (match := _SPAN.fullmatch(text)):
            raise ValueError
        start, end = (60 * int(match[hour]) + int(match[hour + 1] or 0) for hour in (2, 4))
        if start >= _MINUTES or end > _MINUTES or start == end:
            raise ValueError
        days: set[int] = set()
        for part in (match[1] or "mon-sun").strip(",").split(","):
            first, last = map(_day, part.split("-") if "-" in part else [part, part])
            days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    except ValueError:
        raise InputError(
            f"cannot read the hours {span!r}; write them as 'mon-fri 08:00-18:00' or 'sat,sun 00:00-24:00'"
        ) from None
    if ":" not in text and "." not in text and end < start <= 12 * 60:
        raise InputError(f"the hours {span!r} would run overnight; use the 24-hour clock, as in 09:00-17:00")
    return days, start, (end - start) % _MINUTES or _MINUTES


def _day(word: str) -> int:
    (day,) = (number for number, name in enumerate(_DAYS) if name.startswith(word))
    return day
