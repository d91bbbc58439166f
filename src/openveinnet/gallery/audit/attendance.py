"""People's shifts, from their entries in the log."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise
from typing import NamedTuple

from openveinnet.gallery.hours import night_ends
from openveinnet.gallery.names import folded
from openveinnet.gallery.rules import Rules

DOUBTFUL = "doubtful: a shift may run over midnight"
NO_WAY_IN = "no hours: left without having come in"
NO_WAY_OUT = "no hours: came in and was not seen to leave"

_HOUR = 3600
_LONGEST_NIGHT = 13 * _HOUR  # entries on two days that lie further apart are not one night shift
_LONGEST_STAY = 16 * _HOUR  # after this, someone has more likely left unseen
_LONGEST_BREAK = 4 * _HOUR
_ONE_PASSAGE = _HOUR / 2  # entries this close count as one, such as at a gate and then a door


@dataclass
class Presence:
    """One person's shift. The day and the times are the site's."""

    date: str
    """On which the shift began."""
    name: str
    first: str
    last: str
    entries: int
    first_door: str | None
    last_door: str | None
    note: str | None = None
    hours: float | None = None
    """From each way in to the next way out. None if one of them is missing, or if no doors are marked."""


class _Entry(NamedTuple):
    moment: datetime
    door: str | None
    direction: str | None

    def since(self, earlier: "_Entry") -> float:
        """In seconds that really passed, even if the clocks were changed meanwhile."""
        return self.moment.timestamp() - earlier.moment.timestamp()


def presences(
    entries: Iterable[tuple[datetime, str, str | None]],
    rules: Mapping[str, Rules],
    directions: Mapping[str | None, str] = {},
) -> list[Presence]:
    """From the time, person and door of each entry, in order of time.

    `directions` says which doors lead "in" and "out". They tell night shifts, and so do people's hours.
    """
    if set(directions.values()) != {"in", "out"}:
        directions = {}
    people, rows = defaultdict(list), []
    for moment, name, door in entries:
        people[name].append(_Entry(moment, door, directions.get(door)))
    for name, theirs in people.items():
        limits = rules.get(name) or Rules()
        shifts = _shifts(theirs, limits)
        doubtful = _doubtful(shifts, limits)
        for day, shift in shifts.items():
            first, last = (entry.moment.time().isoformat("seconds") for entry in (shift[0], shift[-1]))
            hours, missing = _hours([entry for entry in shift if entry.direction])
            doors, note = (shift[0].door, shift[-1].door), missing or (DOUBTFUL if day in doubtful else None)
            rows.append(Presence(day.isoformat(), name, first, last, len(shift), *doors, note, hours))
    return sorted(rows, key=lambda row: (row.date, folded(row.name), row.name))


def _shifts(entries: Sequence[_Entry], rules: Rules) -> dict[date, list[_Entry]]:
    """By the day on which each began. A shift goes on while its person is inside, or on a break."""
    shifts: dict[date, list[_Entry]] = defaultdict(list)
    day, passage = date.min, None
    for entry in entries:
        if passage is None:
            goes_on = False
        elif passage.direction == "in" and entry.direction != "in":
            goes_on = entry.since(passage) <= _LONGEST_STAY
        else:
            goes_on = entry.since(passage) <= _LONGEST_BREAK and entry.since(shifts[day][0]) < 24 * _HOUR
        if not goes_on:
            day = rules.shift_day(entry.moment)
        shifts[day].append(entry)
        passage = entry if entry.direction else passage
    return shifts


def _hours(passages: Sequence[_Entry]) -> tuple[float | None, str | None]:
    """The hours inside, or why they are not known."""
    if not passages:
        return None, None
    runs = [list(run) for _, run in groupby(passages, lambda entry: entry.direction)]
    repeated = {run[0].direction for run in runs if run[-1].since(run[0]) > _ONE_PASSAGE}
    if passages[0].direction == "out" or "out" in repeated:
        return None, NO_WAY_IN
    stays = [left[-1].since(came[0]) for came, left in zip(runs[::2], runs[1::2], strict=False)]
    if passages[-1].direction == "in" or "in" in repeated or max(stays) > _LONGEST_STAY + 2 * _ONE_PASSAGE:
        return None, NO_WAY_OUT
    return round(sum(stays) / _HOUR, 2), None


def _doubtful(shifts: Mapping[date, list[_Entry]], rules: Rules) -> set[date]:
    """The days whose entries could be one night's, where neither doors nor the person's hours tell."""
    days = set()
    for (eve, before), (day, after) in pairwise(sorted(shifts.items())):
        marked = any(entry.direction for entry in before + after)
        if marked or day - eve != timedelta(days=1) or night_ends(rules.hours, day) is not None:
            continue
        night, spans = after[0].since(before[-1]), [each[-1].since(each[0]) for each in (before, after)]
        # The night is as short as a shift, and one of the days does not look like one.
        if night <= _LONGEST_NIGHT and any(not _HOUR < span < night for span in spans):
            days |= {eve, day}
    return days
