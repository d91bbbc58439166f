"""SQLite and PostgreSQL behind the same promises: a reader sees one moment, and writers take turns."""

import logging
import math
import os
import re
import shutil
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any, ClassVar
from weakref import WeakSet

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DisconnectionError, SQLAlchemyError

from openveinnet.errors import InputError
from openveinnet.gallery.errors import GalleryError

Location = str | os.PathLike[str]

WAIT_SECONDS = 60
SILENT_SECONDS = 5
"""PostgreSQL ends a write whose client has said nothing for this long, as every door waits behind it."""

_NETWORK_PATH = re.compile(r"\\\\(?![?.]\\[A-Za-z]:)")  # UNC, but not the long form of a local drive
_LOG_BYTES = 4 << 20  # where SQLite's own checkpoints would begin
_LOCK = 1986357614  # an arbitrary number
# PostgreSQL times out only a client that falls silent between statements. One that does so within a statement
# or a batch counts as active, so whoever waits for the lock ends that session.
_TAKE_LOCK = """
DO $$ BEGIN
    SET LOCAL lock_timeout = '1s';
    FOR turn IN 1..{seconds} LOOP
        BEGIN
            PERFORM pg_advisory_xact_lock({lock});
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND objid = {lock} AND granted
                AND datname = current_database() AND usename = current_user
                AND state = 'active' AND wait_event = 'ClientRead'
                AND state_change < clock_timestamp() - interval '{silent} ms';
        END;
    END LOOP;
    RAISE 'a write has held it for {seconds} s';
END $$"""

log = logging.getLogger(__name__)


class Database(ABC):
    """`name` is fit for messages: it holds no password."""

    _begin_reading: ClassVar[str]

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        self._engine = engine
        self._turn = Lock()  # this process's writers queue here, as SQLite's own waiting is by polling

    @contextmanager
    def transaction(
        self, *, write: bool = False, long: bool = False, wait: float = WAIT_SECONDS
    ) -> Iterator[Connection]:
        """Commits at the end, durably, or rolls back. Whatever the database reports is a `GalleryError`.

        A write waits about `wait` seconds for its turn. Only a `long` one may compute for `SILENT_SECONDS`.
        """
        with self._in_turn(wait) if write else nullcontext(), self._connection() as connection:
            if write:
                with self._writing(connection, long, wait):
                    yield connection
            else:
                connection.exec_driver_sql(self._begin_reading)
                yield connection
                connection.commit()

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def make(self) -> None:
        """Prepare for a new gallery. Changes nothing that exists."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def erase(self, *, rewrite: bool) -> None:
        """Get deleted bytes out of the files. Only rewriting them, which blocks writers, leaves no trace."""

    @abstractmethod
    def _writing(self, connection: Connection, long: bool, wait: float) -> AbstractContextManager[None]:
        """Takes the write lock, and commits."""

    @contextmanager
    def _in_turn(self, wait: float) -> Iterator[None]:
        if not self._turn.acquire(timeout=wait):
            raise GalleryError(f"cannot use the gallery {self.name}: a write has held it for {wait:g} s")
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise GalleryError(f"cannot use the gallery {self.name}: {reason}") from error


class _SqliteConnection(sqlite3.Connection):
    """Knows its cursors: one that is half read would keep its snapshot beyond the transaction's end."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *arguments: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*arguments))
        return cursor

    def close_cursors(self) -> None:
        for cursor in list(self._cursors):
            cursor.close()


class Sqlite(Database):
    """Connections are kept only while transactions overlap. The last to close folds the log into the file.

    So a gallery at rest is one whole file, and each transaction uses the file that is at the path by then.
    """

    _begin_reading = "BEGIN"

    def __init__(self, path: Path, name: str | None = None) -> None:
        self._path = path.absolute()
        if _NETWORK_PATH.match(self._path.drive or str(path)):
            raise GalleryError(
                f"{name or path} is on a network share, and a gallery needs a local disk; to share one, use "
                "`serve` or PostgreSQL"
            )
        url = URL.create("sqlite", database=str(self._path))
        engine = create_engine(url, poolclass=QueuePool, max_overflow=-1, hide_parameters=True)
        event.listen(engine, "do_connect", self._open)
        event.listen(engine, "checkout", self._check_file)
        event.listen(engine, "reset", lambda connection, *_: connection.close_cursors())
        self._users, self._counting = 0, Lock()
        super().__init__(name or str(path), engine)

    def close(self) -> None:
        if self._logged_bytes():  # two connections that close at once each leave the log to the other
            with suppress(sqlite3.Error), closing(self._connect()) as connection:
                connection.execute("PRAGMA user_version")

    def make(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._logged_bytes() and not self._path.exists():
                self._save_log()
            if not self._path.exists():
                self._path.touch(0o600)
        except OSError as error:
            raise GalleryError(f"cannot create the gallery {self.name}: {error.strerror}") from error
        if self._path.stat().st_size == 0:
            # A write-ahead log lets doors read during a write. Of several creators, one gets to set it.
            with suppress(sqlite3.OperationalError), closing(self._connect()) as connection:
                connection.execute("PRAGMA journal_mode = WAL")

    def exists(self) -> bool:
        if self._path.is_dir():
            raise GalleryError(f"{self.name} is a folder; a gallery is a file, such as gallery.db")
        return self._path.exists()

    def size(self) -> int:
        return self._path.stat().st_size

    def erase(self, *, rewrite: bool) -> None:
        try:
            if rewrite:
                with self._in_turn(WAIT_SECONDS), self._connection() as connection:
                    connection.exec_driver_sql("VACUUM")
        finally:
            self._empty_log()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._counting:
            self._users += 1
        try:
            with super()._connection() as connection:
                yield connection
        finally:
            with self._counting:
                self._users -= 1
                if not self._users:
                    self._engine.pool.dispose()

    def _open(self, _: object, record: Any, *arguments: object) -> sqlite3.Connection:
        record.info["file"] = self._file()
        return self._connect()

    def _check_file(self, _: object, record: Any, proxy: object) -> None:
        if record.info["file"] != self._file():
            raise DisconnectionError  # the pool then connects anew

    @contextmanager
    def _writing(self, connection: Connection, long: bool, wait: float) -> Iterator[None]:
        opened = connection.info["file"]
        if wait != WAIT_SECONDS:
            connection.detach()  # so that no other transaction inherits this
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1000 * wait)}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
        if opened and self._file() == opened:
            connection.commit()
        if not opened or self._file() != opened:
            raise GalleryError(f"{self.name} was moved or replaced during a write; try again")
        if self._logged_bytes() > _LOG_BYTES:
            with suppress(GalleryError):  # the commit stands
                self._checkpoint()

    def _checkpoint(self) -> int:
        """Copies the log into the file as far as readers allow, and returns the log's length in pages.

        It holds the write lock meanwhile: before 3.51.3, SQLite can lose a commit that meets a checkpoint
        (the "WAL-reset bug"). So its automatic ones are off, and no mode that may do without the lock is
        used. The checkpoint of the last connection to close is safe, as it has the file to itself.
        """
        with self._connection() as holder, self._connection() as worker:
            holder.exec_driver_sql("BEGIN IMMEDIATE")
            return int(worker.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()[1])

    def _empty_log(self) -> None:
        """A write after a full checkpoint starts the log anew, and cuts off what it held."""
        deadline = time.monotonic() + WAIT_SECONDS
        while self._logged_bytes():
            pages = self._checkpoint()
            with self.transaction(write=True) as connection:
                connection.exec_driver_sql("PRAGMA user_version = 0")
            if self._checkpoint() <= pages:
                return
            if time.monotonic() > deadline:
                raise GalleryError(f"another process is still reading {self.name}")
            time.sleep(0.1)

    def _save_log(self) -> None:
        """A gallery that was moved while busy, or after a crash, left it behind. SQLite would delete it."""
        saved = shutil.copy(self._log(), f"{self._log()}.{time.time_ns()}")
        log.warning(
            "the gallery that was at %s left its last changes behind; to keep them, move %s beside that "
            "file, under its name with -wal added",
            self.name,
            saved,
        )

    def _log(self) -> Path:
        return Path(f"{self._path.resolve()}-wal")

    def _file(self) -> int | None:
        with suppress(OSError):
            return self._path.stat().st_ino or 1  # some file systems have no such numbers
        return None

    def _logged_bytes(self) -> int:
        with suppress(OSError):
            return self._log().stat().st_size
        return 0

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=rw"  # never creates the file
        connection = sqlite3.connect(
            uri,
            WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_SqliteConnection,
            uri=True,
        )
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; "
            "PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0"
        )
        return connection


class Postgres(Database):
    _begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
    _PERSONAL_TABLES = ("captures", "rules", "sightings", "people", "events")

    def __init__(self, url: URL) -> None:
        options: dict[str, Any] = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=options | {"client_encoding": "utf8"},
            pool_pre_ping=True,
            hide_parameters=True,
        )
        super().__init__(url.set(query={}).render_as_string(hide_password=True), engine)

    def make(self) -> None:
        """The database is its administrator's to create."""

    def exists(self) -> bool:
        return True

    def size(self) -> int:
        sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in self._PERSONAL_TABLES)
        with self._connection() as connection:
            return int(connection.exec_driver_sql(f"SELECT {sizes}").scalar_one())

    def erase(self, *, rewrite: bool) -> None:
        if rewrite:
            with self._connection() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                # While it waits behind a backup, every door would wait behind it.
                connection.exec_driver_sql("SET lock_timeout = '5s'")
                try:
                    connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {', '.join(self._PERSONAL_TABLES)}")
                finally:
                    connection.exec_driver_sql("RESET lock_timeout")

    @contextmanager
    def _writing(self, connection: Connection, long: bool, wait: float) -> Iterator[None]:
        silent = round(1000 * SILENT_SECONDS)
        connection.exec_driver_sql(
            # Each statement after the lock must see what its last holder committed.
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL idle_in_transaction_session_timeout = {silent}; "
            f"SET LOCAL tcp_user_timeout = {silent}; "  # for a client that freezes while it is sent rows
            f"{_TAKE_LOCK.format(lock=_LOCK, seconds=math.ceil(wait), silent=silent)}; "
            f"SET LOCAL lock_timeout = {round(1000 * wait)}"
        )
        with _heartbeat(connection.connection.driver_connection) if long else nullcontext():
            yield
        connection.commit()


@contextmanager
def _heartbeat(connection: Any) -> Iterator[None]:
    """Keeps a transaction alive for as long as this process runs. Threads may share psycopg's connections."""
    done = Event()

    def beat() -> None:
        with suppress(connection.Error):  # the transaction's next statement reports it
            while not done.wait(SILENT_SECONDS / 5):
                connection.execute("SELECT 1", prepare=False)

    thread = Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def connect(location: Location) -> Database:
    """A file's path, a `sqlite:///` URL or a `postgresql://` URL."""
    text = os.fspath(location)
    if "://" not in text:
        return Sqlite(Path(text).expanduser())
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(
            "the gallery's URL is malformed; write postgresql://USER@HOST:PORT/DATABASE"
        ) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        if "@" in (url.host or ""):
            raise InputError("the gallery's URL has two @ signs; write one in a password as %40")
        return Postgres(url)
    if url.get_backend_name() == "sqlite" and url.database:
        return Sqlite(Path(url.database))
    raise InputError(f"a gallery is a file's path or a postgresql:// URL, not {url.drivername}://")
