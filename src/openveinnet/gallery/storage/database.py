"""SQLite and PostgreSQL behind the same promises: a reader sees one moment, and writers take turns."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from openveinnet.errors import InputError
from openveinnet.gallery.errors import GalleryError

Location = str | os.PathLike[str]

_WAIT_SECONDS = 60


class Database(ABC):
    """`name` is fit for messages: it holds no password."""

    _begin_reading: ClassVar[str]
    _begin_writing: ClassVar[str]

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        self._engine = engine
        self._turn = Lock()  # this process's writers queue here, as SQLite's own waiting is by polling

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """Commits at the end, durably, or rolls back. Whatever the database reports is a `GalleryError`."""
        with self._turn if write else nullcontext(), self._connection() as connection:
            connection.exec_driver_sql(self._begin_writing if write else self._begin_reading)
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

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise GalleryError(f"cannot use the gallery {self.name}: {reason}") from error


class Sqlite(Database):
    _begin_reading = "BEGIN"
    _begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, path: Path, name: str | None = None) -> None:
        self._path = path.absolute()
        url = URL.create("sqlite", database=str(self._path))
        super().__init__(name or str(path), create_engine(url, creator=self._connect, hide_parameters=True))

    def make(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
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
        with self._turn, self._connection() as connection:
            try:
                if rewrite:
                    connection.exec_driver_sql("VACUUM")
            finally:
                busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            if busy:
                raise GalleryError(f"another process is still reading {self.name}")

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=rw"  # never creates the file
        connection = sqlite3.connect(
            uri, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        for setting in "synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON":
            connection.execute(f"PRAGMA {setting}")
        return connection


class Postgres(Database):
    _begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # Each statement after the lock must see what its last holder committed. The lock's number is arbitrary.
    _begin_writing = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'; SELECT pg_advisory_xact_lock(1986357614)"
    )
    _PERSONAL_TABLES = ("captures", "people", "events")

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
