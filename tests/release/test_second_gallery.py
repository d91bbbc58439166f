"""A gallery of the second release opens whole, in SQLite and in PostgreSQL."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config

from openveinnet.gallery import Gallery, GalleryError, Rules
from openveinnet.gallery.storage import migrations
from openveinnet.gallery.storage.locations import connect
from tests.gallery.fixtures import postgres  # noqa: F401
from tests.release.stored import ADA, JOSE, SECOND, STRANGER, assert_kept, shipped, sql

FOLDER = SECOND / "gallery"
FACTS = json.loads((FOLDER / "second.json").read_bytes())
TABLES = "gallery model people captures changes access_keys events sightings rules bookmarks"


@pytest.fixture(autouse=True)
def second_release(fresh_copy):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    Path("second-key.txt").chmod(0o600)
    sql("second.db", "UPDATE model SET onnx = ?", shipped("*.onnx", FACTS["model"]).read_bytes())


def assert_whole(location):
    with Gallery(location, key_file="second-key.txt") as gallery:
        assert_kept(FACTS["events"], gallery.events(before=FACTS["events"][0]["id"] + 1))
        assert_kept(FACTS["people"], gallery.people())
        assert_kept(FACTS["attendance"], gallery.attendance())
        assert (gallery.time_zone(), gallery.retention()) == ("Europe/Paris", None)
        assert gallery.bookmark("webhook") == FACTS["bookmark"]
        assert [bool(gallery.authenticate(key)) for key in FACTS["keys"].values()] == [True, False]
        assert gallery.rules("ada") == Rules(doors=["front"], last_day="2999-01-01")
        assert gallery.rules("José/指 2").hours == ("mon-fri 9:00 – 5:00+1", "sat 10:00-02:00")
        outcomes = [gallery.attempt(image, by="front").outcome for image in (ADA, JOSE, STRANGER)]
        assert outcomes == ["match", "denied", "unknown"]
        assert gallery.verify("ada", ADA).threshold < 0.4  # the measured table, which needs the third scoring
        assert gallery.migrate(drop_missing=True) == 2


def test_in_sqlite(caplog):
    assert_whole("second.db")
    assert "of José/指 2 open at night" in caplog.text


def test_a_file_that_cannot_be_written_is_read_through_a_copy(monkeypatch):
    writable = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda at, *a, **k: writable(read_only(at), *a, **k))

    def read_only(address):
        return str(address).replace("second.db?mode=rw", "second.db?mode=ro")

    with Gallery("second.db", key_file="second-key.txt") as gallery:
        assert gallery.verify("ada", ADA, door="front")
        with pytest.raises(GalleryError, match="reading only"):
            gallery.remove("ada")
    assert sql("second.db", "SELECT * FROM alembic_version") == [("2",)]


def test_hours_that_are_refused_today_keep_their_meaning():
    hours = ["mon 1:00-5:00", "tue 08:00-03:00", "wed 2-10", "thu 9-17"]
    sql("second.db", "UPDATE rules SET rules = ?", json.dumps({"hours": hours}))
    with Gallery("second.db", key_file="second-key.txt") as gallery:
        assert gallery.rules("ada").hours == ("mon 01:00-5:00", "tue 08:00-03:00+1", "wed 02-10", "thu 9-17")


def test_as_a_backup_that_is_restored_over_itself_as_it_was():
    shutil.copy("second.db", "today.db")
    with Gallery("second.db", key_file="second-key.txt", read_only=True) as backup:
        assert not backup.restore_to("today.db", replace=True, dry_run=True).gains
        assert sql("today.db", "SELECT * FROM alembic_version") == [("2",)]
        backup.restore_to("today.db", replace=True)
    assert_whole("today.db")


@pytest.mark.slow
def test_in_postgres(postgres):  # noqa: F811
    database = connect(postgres)
    with database.transaction(write=True) as connection:
        database.allow_silence(connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(migrations.FOLDER))
        command.upgrade(config, "2")
        for table in TABLES.split():
            rows = sql("second.db", f"SELECT * FROM {table}")
            connection.exec_driver_sql(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows
            )
    database.close()
    assert_whole(postgres)
