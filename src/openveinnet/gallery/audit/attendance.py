"""Each person's first and last entry of each shift, and a sheet of them."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from openveinnet.errors import InputError
from openveinnet.gallery.hours import night_ends
from openveinnet.gallery.names import folded
from openveinnet.gallery.rules import Rules

# What a spreadsheet would run as a formula, or turn into another number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\W.*|(?![1-9][0-9]{0,10}$)\d[\d\W]*(e[+-]?\d+|[ap]m?)?|true|false"
    r"|[\d\W]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\d\W]*",
    re.IGNORECASE,
)

DOUBTFUL = "doubtful: a shift may run over midnight"

_LONGEST_SHIFT = timedelta(hours=13)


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


def presences(
    entries: Iterable[tuple[datetime, str, str | None]], rules: Mapping[str, Rules]
) -> list[Presence]:
    """From the time, person and door of each entry, in order of time. People's hours tell night shifts."""
    shifts: dict[tuple[date, str], list[tuple[datetime, str | None]]] = defaultdict(list)
    unlimited = Rules()
    for moment, name, door in entries:
        shifts[rules.get(name, unlimited).shift_day(moment), name].append((moment, door))
    doubtful = set()
    for (day, name), shift in shifts.items():
        before = shifts.get(eve := (day - timedelta(days=1), name))
        if before and night_ends(rules.get(name, unlimited).hours, day) is None and _may_join(before, shift):
            doubtful |= {eve, (day, name)}
    rows = []
    for (day, name), shift in shifts.items():
        times = [moment.time().isoformat("seconds") for moment, _ in (shift[0], shift[-1])]
        doors, note = (shift[0][1], shift[-1][1]), DOUBTFUL if (day, name) in doubtful else None
        rows.append(Presence(day.isoformat(), name, times[0], times[1], len(shift), *doors, note))
    return sorted(rows, key=lambda row: (row.date, folded(row.name), row.name))


def _may_join(*days: list[tuple[datetime, str | None]]) -> bool:
    """Whether the night between two days is as short as a shift, and one of them does not look like one."""
    night = days[1][0][0] - days[0][-1][0]
    spans = [day[-1][0] - day[0][0] for day in days]
    return night <= _LONGEST_SHIFT and any(not timedelta(hours=1) < span < night for span in spans)


def attendance_sheet(rows: Iterable[Presence], separator: str = ",") -> bytes:
    """CSV with the mark by which Excel knows UTF-8. An apostrophe keeps a name like `=1+1` or `01` text."""
    if separator not in (",", ";"):
        raise InputError("the separator is a comma or a semicolon")
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(Presence.__annotations__)
    for row in rows:
        doors = _text(row.first_door), _text(row.last_door)
        writer.writerow([row.date, _text(row.name), row.first, row.last, row.entries, *doors, row.note])
    return file.getvalue().encode("utf-8-sig")


def _text(name: str | None) -> str:
    """A spreadsheet that expects the other separator starts a new cell at one inside a name."""
    guarded = re.sub(r"([,;][\s\"]*)(?=[=+\-@])", r"\1'", name or "")
    return f"'{guarded}" if _NOT_TEXT.fullmatch(guarded) else guarded
