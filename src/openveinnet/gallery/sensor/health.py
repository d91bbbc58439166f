"""Which readers need cleaning, and since when."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from openveinnet.gallery.audit import events
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import dirty_readers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DirtyReader:
    reader: str | None
    """The holder of its access key. None for callers without one."""
    since: str
    """ISO 8601, in UTC."""

    def __str__(self) -> str:
        who = "the reader without a key" if self.reader is None else f"the reader {self.reader}"
        return f"{who} has needed cleaning since {self.since}"


def dirty(records: Records) -> list[DirtyReader]:
    rows = records.connection.execute(select(dirty_readers).order_by(dirty_readers.c.reader))
    return [_described(*row) for row in rows]


def record(records: Records, reader: str, dirty_since: float | None) -> None:
    """Only a change is logged."""
    if mark(records, reader, dirty_since):
        events.note(records, reader or None, "sensor", outcome="needs cleaning" if dirty_since else "clean")


def mark(records: Records, reader: str, dirty_since: float | None) -> bool:
    """Returns whether that is a change."""
    this = dirty_readers.c.reader == reader
    if dirty_since is None:
        return bool(records.connection.execute(delete(dirty_readers).where(this)).rowcount)
    if new := records.connection.scalar(select(dirty_readers.c.since).where(this)) is None:
        records.connection.execute(insert(dirty_readers).values(reader=reader, since=dirty_since))
        log.warning("%s: different fingers share a pattern on it", _described(reader, dirty_since))
    return new


def _described(reader: str, since: float) -> DirtyReader:
    return DirtyReader(reader or None, datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds"))
