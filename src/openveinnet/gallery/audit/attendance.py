"""Each person's first and last entry of each day, and a sheet of them."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from openveinnet.errors import InputError
from openveinnet.gallery.names import folded

# What a spreadsheet would run as a formula, or turn into another number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\W.*|(?![1-9][0-9]{0,10}$)\d[\d\W]*(e[+-]?\d+|[ap]m?)?|true|false"
    r"|[\d\W]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\d\W]*",
    re.IGNORECASE,
)


@dataclass
class Presence:
    """One person on one day. The day and the times are the site's."""

    date: str
    name: str
    first: str
    last: str
    entries: int
    first_door: str | None
    last_door: str | None


def presences(entries: Iterable[tuple[datetime, str, str | None]]) -> list[Presence]:
    """From the time, person and door of each entry, in order of time."""
    found: dict[tuple[str, str], Presence] = {}
    for moment, name, door in entries:
        day, time = moment.date().isoformat(), moment.time().isoformat("seconds")
        presence = found.setdefault((day, name), Presence(day, name, time, time, 0, door, door))
        presence.last, presence.last_door, presence.entries = time, door, presence.entries + 1
    return sorted(found.values(), key=lambda presence: (presence.date, folded(presence.name), presence.name))


def attendance_sheet(rows: Iterable[Presence], separator: str = ",") -> bytes:
    """CSV with the mark by which Excel knows UTF-8. An apostrophe keeps a name like `=1+1` or `01` text."""
    if separator not in (",", ";"):
        raise InputError("the separator is a comma or a semicolon")
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(Presence.__annotations__)
    for row in rows:
        doors = _text(row.first_door), _text(row.last_door)
        writer.writerow([row.date, _text(row.name), row.first, row.last, row.entries, *doors])
    return file.getvalue().encode("utf-8-sig")


def _text(name: str | None) -> str:
    """A spreadsheet that expects the other separator starts a new cell at one inside a name."""
    guarded = re.sub(r"([,;][\s\"]*)(?=[=+\-@])", r"\1'", name or "")
    return f"'{guarded}" if _NOT_TEXT.fullmatch(guarded) else guarded
