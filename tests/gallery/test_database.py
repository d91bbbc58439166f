import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from benchmarks.gallery_common import picture
from openveinnet import Gallery
from openveinnet.gallery import GalleryError
from openveinnet.gallery.storage import database
from tests.gallery.fixtures import names


def test_a_gallery_at_rest_is_one_file_and_an_older_copy_is_followed(gallery, location, tmp_path):
    assert [path.name for path in tmp_path.glob("gallery.db*")] == ["gallery.db"]
    shutil.copy(location, tmp_path / "copy")
    gallery.remove("person-1")
    assert not gallery.identify(picture(1))
    shutil.copy(tmp_path / "copy", location)
    assert gallery.identify(picture(1)).name == "person-1"


def test_a_write_to_a_file_that_is_moved_meanwhile_is_not_acknowledged(gallery, location, tmp_path):
    with pytest.raises(GalleryError, match="moved or replaced"), gallery.store.records(write=True):
        Path(location).rename(tmp_path / "aside.db")


def test_no_commit_can_meet_a_checkpoint(gallery, location, monkeypatch):
    monkeypatch.setattr(database, "_LOG_BYTES", 0)
    could_write = []

    def try_writing(connection, cursor, statement, *rest):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(location, timeout=0)) as other:
                try:
                    could_write.append(other.execute("BEGIN IMMEDIATE"))
                except sqlite3.OperationalError:
                    could_write.append(False)

    with gallery.store.database.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    event.listen(Engine, "before_cursor_execute", try_writing)
    try:
        gallery.remove("person-1")
    finally:
        event.remove(Engine, "before_cursor_execute", try_writing)
    assert set(could_write) == {False}


def test_erasure_empties_a_log_that_another_connection_keeps_open(gallery, location):
    with closing(sqlite3.connect(location)) as other:
        other.execute("SELECT * FROM people").fetchall()
        gallery.rename("person-1", "to be forgotten")
        log = Path(f"{location}-wal")
        assert b"to be forgotten" in log.read_bytes()
        gallery.remove("to be forgotten")
        assert b"to be forgotten" not in log.read_bytes() + Path(location).read_bytes()


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_only_maintenance_may_be_silent_for_long(gallery, location, monkeypatch):
    monkeypatch.setattr(database, "SILENT_SECONDS", 1)
    with gallery.store.records(write=True, long=True) as records:
        time.sleep(1.5)
        records.remove(records.person_id("person-1"))
    with (
        Gallery(location) as other,
        pytest.raises(GalleryError),
        gallery.store.records(write=True) as records,
    ):
        records.remove(records.person_id("person-2"))
        other.grant("door")
    assert names(gallery) == ["person-2"]
