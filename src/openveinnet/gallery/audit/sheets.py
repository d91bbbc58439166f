"""Attendance and events as CSV that a spreadsheet shows as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from openveinnet.gallery.audit.attendance import Presence
from openveinnet.gallery.audit.events import Event
from openveinnet.support.errors import InputError

# What a spreadsheet would run as a formula, or turn into another number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\W.*|(?![1-9][0-9]{0,10}$)\d[\d\W]*(e[+-]?\d+|[ap]m?)?|true|false"
    r"|[\d\W]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\d\W]*",
    re.IGNORECASE,
)

_EVENT_COLUMNS = "id date time time_zone utc_offset door direction action outcome name reason"


def attendance_sheet(rows: Iterable[Presence], separator: str = ",") -> bytes:
    """CSV with the mark by which Excel knows UTF-8. An apostrophe keeps a name like `=1+1` or `01` text.

    Where semicolons separate, hours have a decimal comma.
    """

    def cells(row: Presence) -> list[object]:
        hours = "" if row.hours is None else f"{row.hours:.2f}".replace(".", "," if separator == ";" else ".")
        doors = _text(row.first_door), _text(row.last_door)
        return [row.date, _text(row.name), row.first, row.last, row.entries, *doors, row.note, hours]

    return _sheet(list(Presence.__annotations__), map(cells, rows), separator)


def events_sheet(
    events: Iterable[Event], zone: str, directions: Mapping[str | None, str], separator: str
) -> bytes:
    """The events' times are in the `zone` of that name."""

    def cells(event: Event) -> list[object]:
        day, time, offset = event.time[:10], event.time[11:19], f"UTC{event.time[19:]}"
        direction = directions.get(event.holder) if event.action in ("verify", "identify") else None
        texts = zone, offset, event.holder, direction, event.action, event.outcome, event.name, event.reason
        return [event.id, day, time, *map(_text, texts)]

    return _sheet(_EVENT_COLUMNS.split(), map(cells, events), separator)


def _sheet(header: Sequence[str], rows: Iterable[Sequence[object]], separator: str) -> bytes:
    if separator not in (",", ";"):
        raise InputError("the separator is a comma or a semicolon")
    writer = csv.writer(file := io.StringIO(), delimiter=separator)
    writer.writerow(header)
    writer.writerows(rows)
    return file.getvalue().encode("utf-8-sig")


def _text(name: str | None) -> str:
    """A spreadsheet that expects the other separator starts a new cell at one inside a name."""
    guarded = re.sub(r"([,;][\s\"]*)(?=[=+\-@])", r"\1'", name or "")
    return f"'{guarded}" if _NOT_TEXT.fullmatch(guarded) else guarded
