"""A gallery in one file, with SQLite's rollback journal.

Each transaction uses the file that is at the path by then, even if another has been put in its place. A read
holds up commits, so none may last long, and a result must be read to its end or closed.
"""

import math
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.storage.database import Database, patience, seconds_left

_NETWORK_PATH = re.compile(r"\\\\(?![?.]\\[A-Za-z]:)")  # UNC, but not the long form of a local drive
_SAFE_WRITES = (
    "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON"
)


class Sqlite(Database):
    def __init__(self, path: Path, name: str | None = None) -> None:
        self._path = path.absolute()
        if _NETWORK_PATH.match(self._path.drive or str(path)):
            raise GalleryError(
                f"{name or path} is on a network share, and a gallery needs a local disk; to share one, use "
                "`serve` or PostgreSQL"
            )
        self._uri = f"{self._path.as_uri()}?mode=rw"  # never creates the file
        engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,  # a new connection would add half to the cost of a decision's write
            pool_use_lifo=True,
            max_overflow=-1,  # a wait for the pool would know no deadline
            hide_parameters=True,
        )
        event.listen(engine, "checkout", self._check_untouched)
        event.listen(engine, "checkin", self._note_as_left)
        super().__init__(name or str(path), engine)

    def make(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(0o600)
        except OSError as error:
            raise GalleryError(f"cannot create the gallery {self.name}: {error.strerror}") from error

    def exists(self) -> bool:
        if self._path.is_dir():
            raise GalleryError(f"{self.name} is a folder; a gallery is a file, such as gallery.db")
        return self._path.exists()

    def is_same_file(self, other: Database) -> bool:
        return isinstance(other, Sqlite) and self.exists() and self._path.samefile(other._path)

    def size(self) -> int:
        return self._path.stat().st_size

    def rewrite(self) -> None:
        with self._turn, self._connection() as connection:
            connection.exec_driver_sql("VACUUM")

    def copy_to(self, path: Path) -> None:
        """The file as it is at one moment, as quickly as the disk allows."""
        try:
            with self.transaction() as source, closing(sqlite3.connect(path)) as target:
                source.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()  # waits for a write
                source.connection.backup(target)
        except sqlite3.Error as error:
            raise GalleryError(f"cannot copy the gallery {self.name}: {error}") from error

    def drop_write_ahead_log(self) -> None:
        """Turn off an older gallery's write-ahead log. A busy or read-only file keeps it for now."""
        self.close()  # or this process's idle connections would keep it busy
        with suppress(sqlite3.OperationalError), closing(self._connect()) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")

    def _begin(self, connection: Connection, write: bool) -> None:
        # With a deadline, readers are waited for now, so that the commit waits for nobody.
        kind = "IMMEDIATE" if seconds_left() == math.inf else "EXCLUSIVE"
        connection.connection.execute(f"PRAGMA busy_timeout = {math.ceil(1000 * patience())}")
        connection.exec_driver_sql(f"BEGIN {kind}" if write else "BEGIN")

    def _check_untouched(self, connection: object, entry: ConnectionPoolEntry, proxy: object) -> None:
        """A connection is used again only on the file as it left it. SQLite may miss a move or a copy."""
        if entry.info.setdefault("file", now := self._state()) != now:
            raise DisconnectionError

    def _note_as_left(self, connection: object, entry: ConnectionPoolEntry) -> None:
        if (now := self._state())[:1] == entry.info.get("file", ())[:1]:
            entry.info["file"] = now

    def _state(self) -> tuple[int, ...]:
        """Which file is at the path, and when it was changed. Empty if there is none."""
        with suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return ()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, patience(), isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            connection.executescript(_SAFE_WRITES)
        except sqlite3.Error:
            connection.close()
            raise
        return connection
