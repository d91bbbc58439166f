"""From what a user gives as a gallery's place to its database."""

import os
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from openveinnet.gallery.storage.database import Database, Location
from openveinnet.gallery.storage.sqlite import Sqlite
from openveinnet.support.errors import InputError

PathName = str | os.PathLike[str]


def optional_path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()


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
        from openveinnet.gallery.storage.postgres import Postgres  # needs an extra

        return Postgres(url)
    if url.get_backend_name() == "sqlite" and url.database:
        return Sqlite(Path(url.database))
    raise InputError(f"a gallery is a file's path or a postgresql:// URL, not {url.drivername}://")
