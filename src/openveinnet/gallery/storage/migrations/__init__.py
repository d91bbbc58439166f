"""Bring an older gallery to the present format when it is opened, so that all other code knows only that.

A change to the tables needs a script in `versions`, and a new entry in `VERSIONS`.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from sqlalchemy import Connection, inspect

from openveinnet.gallery.errors import GalleryError, ReadOnlyError
from openveinnet.gallery.storage.database import Database
from openveinnet.gallery.storage.schema import VERSION
from openveinnet.gallery.storage.sqlite import Sqlite

VERSIONS = ("1", "2", "3")
FOLDER = Path(__file__).parent

_one_upgrade = Lock()  # Alembic keeps its context in globals


def version_of(connection: Connection, name: str) -> str | None:
    """None for an empty database. Raises `GalleryError` for one that holds no gallery, or a newer one."""
    if not (tables := set(inspect(connection).get_table_names())):
        return None
    if not {"alembic_version", "gallery"} <= tables:
        raise GalleryError(f"{name} holds other tables than a gallery's; a gallery needs its own database")
    check_known(version := connection.scalar(VERSION), name)
    return str(version)


def check_known(version: str | None, name: str) -> None:
    if version not in VERSIONS:
        raise GalleryError(
            f"{name} has schema version {version}, newer than this openveinnet's {VERSIONS[-1]}; "
            "upgrade openveinnet"
        )


def up_to_date(database: Database, scratch: ExitStack, *, read_only: bool) -> Database | None:
    """The database in the present format, or None if it holds no gallery yet.

    An older file that must not or cannot be written, such as a backup, stays as it is. The result is then an
    upgraded copy, which is deleted when `scratch` closes.
    """
    if not database.exists():
        return None
    with database.transaction() as connection:
        if (version := version_of(connection, database.name)) is None:
            return None
    if isinstance(database, Sqlite) and not read_only:
        database.drop_write_ahead_log()
    if version == VERSIONS[-1]:
        return database
    if not isinstance(database, Sqlite):
        return _upgraded(database)
    if not read_only:
        with suppress(ReadOnlyError):
            return _upgraded(database)
    database.copy_to(copy := Path(scratch.enter_context(TemporaryDirectory()), "gallery.db"))
    database.close()
    return _upgraded(Sqlite(copy, database.name))


def upgrader() -> Callable[[Connection], None]:
    """What brings an empty or older database to the present format, within the caller's transaction.

    Get it before the transaction begins: Alembic is slow to import, and a write must not fall silent.
    """
    from alembic import command
    from alembic.config import Config

    def upgrade(connection: Connection) -> None:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        with _one_upgrade:
            command.upgrade(config, VERSIONS[-1])

    return upgrade


def _upgraded(database: Database) -> Database:
    upgrade = upgrader()
    with database.transaction(write=True) as connection:
        database.allow_silence(connection)
        upgrade(connection)
    return database
