"""Weekly hours: from the text that people type to the minutes of a week that it allows."""

import re
from datetime import date, datetime
from functools import lru_cache

from openveinnet.support.errors import InputError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60
_WEEK = 7 * _DAY
_OVERTIME = 4 * 60  # after a night shift's hours, an entry still belongs to it for so long
_LONGEST = 16 * 60  # a longer span, such as 08:00-03:00, is likely meant to end in the afternoon
_TIME = r"([0-9]{1,2})(?:[:.]([0-5][0-9]))?"
_SPAN = re.compile(rf"(?:([a-z,-]+)[ ,]?)?{_TIME}-{_TIME}( ?\+1)?")


@lru_cache(1024)
def minutes(spans: tuple[str, ...]) -> bytes:
    """For each minute from Monday's midnight, 1 if a span holds it. With no spans, all are allowed."""
    allowed = bytearray(_WEEK) if spans else bytearray(b"\1" * _WEEK)
    for span in spans:
        days, start, length = _parsed(span)
        for day in days:
            first = day * _DAY + start
            within = min(length, _WEEK - first)
            allowed[first : first + within] = b"\1" * within
            allowed[: length - within] = b"\1" * (length - within)
    return bytes(allowed)


def allow(spans: tuple[str, ...], moment: datetime) -> bool:
    return bool(minutes(spans)[moment.weekday() * _DAY + moment.hour * 60 + moment.minute])


def night_ends(spans: tuple[str, ...], day: date) -> int | None:
    """The minute of this day until which an entry belongs to the shift of the day before.

    It is 0 if no shift runs over that midnight, and None if the hours do not tell, as they run on and on.
    """
    week, midnight = minutes(spans), day.weekday() * _DAY
    onward = week[midnight:] + week[:midnight]
    if not (onward[0] and onward[-1]):
        return 0
    end, evening = onward.find(0), _WEEK - 1 - onward.rfind(0)
    if end < 0 or evening + end >= _DAY:
        return None
    return end + min((onward.find(1, end) - end) // 2, _OVERTIME)


def _parsed(span: str) -> tuple[set[int], int, int]:
    """The days on which it starts, the minute at which it does, and its length in minutes."""
    text = re.sub(r" ?([,-]) ?", r"\1", " ".join(re.sub("[–—−]", "-", span.lower()).split()))
    try:
        if not (match := _SPAN.fullmatch(text)):
            raise ValueError
        start, end = (60 * int(match[hour]) + int(match[hour + 1] or 0) for hour in (2, 4))
        if start >= _DAY or end > _DAY or start == end or (match[6] and end > start):
            raise ValueError
        days: set[int] = set()
        for part in (match[1] or "mon-sun").strip(",").split(","):
            first, last = map(_day, part.split("-") if "-" in part else [part, part])
            days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    except ValueError:
        raise InputError(
            f"cannot read the hours {span!r}; write them as 'mon-fri 08:00-18:00' or 'sat,sun 00:00-24:00'"
        ) from None
    length = (end - start) % _DAY or _DAY
    late_night = re.fullmatch("0[1-3]", match[4]) and match[5] and length <= _LONGEST  # as in 10:00-02:00
    if 60 <= end < start < 13 * 60 and not (match[6] or late_night):  # no 12-hour clock shows 0:30
        raise InputError(
            f"the hours {span!r} would run overnight; use the 24-hour clock, as in 09:00-17:00, or add +1 "
            "if they do end on the next day"
        )
    if re.fullmatch("[1-4]", match[2]) and start < end < 12 * 60:
        raise InputError(
            f"the hours {span!r} would begin at night; use the 24-hour clock, as in 13:00-17:00, or write "
            f"0{match[2]}:{match[3] or '00'} if they do"
        )
    return days, start, length


def _day(word: str) -> int:
    (day,) = (number for number, name in enumerate(_DAYS) if name.startswith(word))
    return day
