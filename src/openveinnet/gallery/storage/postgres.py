"""A gallery in a PostgreSQL database, for several servers."""

import math
import os
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from sqlalchemy import URL, Connection, create_engine, event

from openveinnet.gallery.addresses import is_this_machine
from openveinnet.gallery.storage.database import WAIT_SECONDS, Database, patience, seconds_left

SILENT_SECONDS = 3
"""PostgreSQL ends a write whose client has said nothing for this long, as every door waits behind it."""

_CONNECT_SECONDS = 10
_PERSONAL_TABLES = ("captures", "rules", "sightings", "people", "events")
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

_Result = TypeVar("_Result")


class _Impatient(psycopg.Connection[Any]):
    """Hangs up at the deadline. No timeout of the server's can do that if the server itself is frozen."""

    def wait(self, gen: Generator[Any, Any, _Result], *arguments: Any, **options: Any) -> _Result:
        return super().wait(self._in_time(gen), *arguments, **options)

    def _in_time(self, exchange: Generator[Any, Any, _Result]) -> Generator[Any, Any, _Result]:
        """psycopg resumes an exchange ten times a second, whether the server has answered or not."""
        ready = None
        while True:
            try:
                awaited = exchange.send(ready)
            except StopIteration as done:
                result: _Result = done.value
                return result
            if seconds_left() < 0:
                self.pgconn.finish()
                raise psycopg.OperationalError("no answer in time")
            ready = yield awaited


def _connect(dialect: object, record: object, arguments: list[Any], options: dict[str, Any]) -> _Impatient:
    if (left := seconds_left()) < 0:
        raise psycopg.OperationalError("no answer in time")
    seconds = min(int(options.get("connect_timeout", _CONNECT_SECONDS)) or _CONNECT_SECONDS, left)
    limited: dict[str, Any] = {**options, "connect_timeout": math.ceil(seconds)}
    return _Impatient.connect(*arguments, **limited)


def _encryption(url: URL) -> dict[str, str]:
    """Left to itself, libpq would fall back on sending names and rules over a network in the clear."""
    if {"sslmode", "service"} & url.query.keys() or os.environ.get("PGSSLMODE"):
        return {}
    given = url.normalized_query.get("host") or [url.host or os.environ.get("PGHOST", "")]
    addresses = url.normalized_query.get("hostaddr") or [os.environ.get("PGHOSTADDR", "")]
    hosts = [
        host for listed in (*given, *addresses) for host in listed.split(",") if host and host[0] not in "/@"
    ]
    return {} if all(map(is_this_machine, hosts)) else {"sslmode": "require"}


class Postgres(Database):
    def __init__(self, url: URL) -> None:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"client_encoding": "utf8"} | _encryption(url),
            pool_pre_ping=True,
            max_overflow=-1,  # a wait for the pool would know no deadline
            hide_parameters=True,
        )
        event.listen(engine, "do_connect", _connect)
        super().__init__(url.set(query={}).render_as_string(hide_password=True), engine)

    def make(self) -> None:
        """The database is its administrator's to create."""

    def exists(self) -> bool:
        return True

    def allow_silence(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'")

    def size(self) -> int:
        sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in _PERSONAL_TABLES)
        with self._connection() as connection:
            return int(connection.exec_driver_sql(f"SELECT {sizes}").scalar_one())

    def rewrite(self) -> None:
        with self._connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            # While it waits behind a backup, every door would wait behind it.
            connection.exec_driver_sql(f"SET lock_timeout = '{SILENT_SECONDS}s'")
            try:
                connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {', '.join(_PERSONAL_TABLES)}")
            finally:
                connection.exec_driver_sql("RESET lock_timeout")

    def _begin(self, connection: Connection, write: bool) -> None:
        if not write:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return
        silent, wait = round(1000 * SILENT_SECONDS), patience()
        connection.exec_driver_sql(
            # Each statement after the lock must see what its last holder committed.
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            # So a server that wakes after the deadline drops the write, even if its commit is on the way.
            f"SET LOCAL idle_in_transaction_session_timeout = {min(silent, math.ceil(1000 * wait))}; "
            f"SET LOCAL tcp_user_timeout = {silent}; "  # for a client that freezes while it is sent rows
            f"{_TAKE_LOCK.format(lock=_LOCK, seconds=math.ceil(wait), silent=silent)}; "
            f"SET LOCAL lock_timeout = {math.ceil(1000 * wait)}"
        )
