"""A replica on a door's disk: a gallery's own tables, and one more in which its people are sealed whole."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    delete,
    insert,
    inspect,
    select,
)

from openveinnet.gallery import server_key
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.replication.clock import Clock, Marks
from openveinnet.gallery.replication.messages import Message
from openveinnet.gallery.storage import migrations, schema
from openveinnet.gallery.storage.keys import Key
from openveinnet.gallery.storage.records import Records, Revision
from openveinnet.gallery.storage.settings import Settings
from openveinnet.gallery.storage.sqlite import Sqlite
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

FORMAT = 1
TERMS, MARKS, PLACE = 0, -1, -2
"""The ids of the sealed rows that are no person's."""

_metadata = MetaData()
_replica = Table("replica", _metadata, Column("door", Text), Column("format", Integer))
_sealed = Table("sealed", _metadata, Column("id", Integer, primary_key=True), Column("data", LargeBinary))
_ALL_BUT_THE_LOG = _sealed, schema.gallery, schema.model, schema.sightings

_M = TypeVar("_M", bound=Message)


class ReplicaFile(Store):
    """Its key follows from the door's access key, of which the server keeps only another hash."""

    def __init__(self, path: Path, access_key: str) -> None:
        super().__init__(Sqlite(path), None)
        secret = access_key.strip().partition(server_key.SEPARATOR)[0]
        self._path, self._unsent = path, path.with_name(f"{path.name}.unsent")
        self._key = self.key = Key(hashlib.sha256(f"replica:{secret}".encode()).digest(), path)
        self.clock, self.door = Clock(Marks()), self._owner()
        self.readable = self.ours = False
        """A replica is `ours` if it was made with this access key, and `readable` if it is also sound."""
        with suppress(GalleryError):
            with self.database.transaction() as connection:
                self.ours = connection.scalar(select(schema.gallery.c.key_id)) == self.key.id
            self.open()
            with self.records() as records:
                self.clock = Clock(get(records, MARKS, Marks) or Marks())
            self.readable = self.ours

    def now(self) -> float:
        return self.clock.now()

    @contextmanager
    def writing(self, door: str, settings: Settings) -> Iterator[Records]:
        """Starts the replica if need be. Of one that cannot be read, it keeps the log."""
        if self.readable:
            with self.records(write=True) as records:
                yield records
            return
        if not self._path.exists() and self._unsent.exists():
            self._unsent.rename(self._path)
        if (owner := self._owner()) not in (None, door):
            raise InputError(
                f"{self._path} is the replica of the door {owner}; give {door} a file of its own"
            )
        self.database.make()
        upgrade = migrations.upgrader()
        with self.database.transaction(write=True) as connection:
            upgrade(connection)
            _metadata.create_all(connection)
            for table in _replica, *_ALL_BUT_THE_LOG:
                connection.execute(delete(table))
            connection.execute(insert(_replica).values(door=door, format=FORMAT))
            yield Records(self.name, connection, self.key, settings, Revision(settings, 0, None))
        self.door = door
        self.readable = self.ours = True

    def destroy(self, unsent: ColumnElement[bool]) -> None:
        """Overwrite and delete it. Events that are still `unsent` wait in another file for a new key."""
        self.readable = self.ours = waiting = False
        with suppress(GalleryError):
            with self.database.transaction(write=True) as connection:
                for table in _ALL_BUT_THE_LOG:
                    connection.execute(delete(table))
                connection.execute(delete(schema.events).where(unsent.is_not(True)))
                waiting = connection.scalar(select(schema.events.c.id).limit(1)) is not None
            self.database.rewrite()
        self.database.close()
        if waiting:
            self._path.replace(self._unsent)
        self._path.unlink(missing_ok=True)

    def _owner(self) -> str | None:
        """The door whose replica the file is. None if it is missing or empty."""
        if not self.database.exists():
            return None
        with self.database.transaction() as connection:
            if not (tables := inspect(connection).get_table_names()):
                return None
            if _replica.name not in tables:
                raise InputError(f"{self._path} is not a door's replica; name a new file")
            door, found = connection.execute(select(_replica)).one()
        if found > FORMAT:
            raise GalleryError(f"{self._path} was written by a newer openveinnet; upgrade this one")
        return str(door)


def get(records: Records, number: int, kind: type[_M]) -> _M | None:
    """None if it is missing or damaged."""
    sealed = records.connection.scalar(select(_sealed.c.data).where(_sealed.c.id == number))
    data = sealed and records.key.unseal(sealed, ("replica", number))
    return kind.model_validate_json(data) if data else None


def put(records: Records, number: int, message: Message | None) -> None:
    records.connection.execute(delete(_sealed).where(_sealed.c.id == number))
    if message is not None:
        data = records.key.seal(message.model_dump_json().encode(), ("replica", number))
        records.connection.execute(insert(_sealed).values(id=number, data=data))


def people_ids(records: Records) -> set[int]:
    return set(records.connection.scalars(select(_sealed.c.id).where(_sealed.c.id > TERMS)).all())
