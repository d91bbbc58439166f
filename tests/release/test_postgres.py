"""The release's galleries in PostgreSQL."""

import os
import secrets
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url

from tests.release.stored import done, sql
from tests.release.test_galleries import assert_serves_a_door, assert_whole

SERVER = os.environ.get("OPENVEINNET_TEST_POSTGRES")
TABLES = ("alembic_version", "gallery", "model", "people", "captures", "changes", "access_keys", "events")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SERVER, reason="needs a server in OPENVEINNET_TEST_POSTGRES"),
]


def connect(url):
    return create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")


@pytest.fixture
def database(monkeypatch):
    """An empty one, which the commands then take for their gallery."""
    url = make_url(SERVER).set(database=f"release_{secrets.token_hex(8)}")
    monkeypatch.setenv("OPENVEINNET_GALLERY", url.render_as_string(hide_password=False))
    server, engine = connect(make_url(SERVER)), connect(url)
    with server.connect() as superuser:
        superuser.exec_driver_sql(f"CREATE DATABASE {url.database}")
        yield engine
        engine.dispose()
        superuser.exec_driver_sql(f"DROP DATABASE {url.database} WITH (FORCE)")
    server.dispose()


@pytest.mark.parametrize("name", ["gallery", "backup"])
def test_a_file_is_restored_there(database, name):
    done(f"gallery restore {name}.db")
    Path("gallery.db").unlink()
    assert_whole(name)


def test_a_gallery_that_the_release_kept_there_opens_whole(database):
    with database.connect() as connection:
        connection.exec_driver_sql(Path("postgres.sql").read_text())
        for table in TABLES:
            rows = sql("gallery.db", f"SELECT * FROM {table}")
            connection.exec_driver_sql(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows
            )
    Path("gallery.db").unlink()
    assert_whole("gallery")
    assert_serves_a_door()
    assert done("gallery migrate --matcher model")["captures"] == 3
