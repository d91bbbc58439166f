import shutil
import sqlite3
import time
from contextlib import closing, suppress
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


@pytest.mark.parametrize("newcomers", [1, 2])
def test_an_older_copy_is_followed_though_it_has_grown_since(gallery, location, tmp_path, newcomers):
    shutil.copy(location, tmp_path / "copy")
    gallery.remove("person-1")
    assert not gallery.identify(picture(1))
    shutil.copy(tmp_path / "copy", location)
    with Gallery(location) as other:
        for number in range(3, 3 + newcomers):
            other.enroll(f"person-{number}", picture(number))
    assert [gallery.identify(picture(number)).name for number in (1, 3)] == ["person-1", "person-3"]


def test_a_write_to_a_file_that_is_moved_meanwhile_is_not_acknowledged(gallery, location, tmp_path):
    with pytest.raises(GalleryError, match="moved or replaced"), gallery.store.records(write=True):
        Path(location).rename(tmp_path / "aside.db")


def test_a_connection_is_kept_only_while_busy_and_only_to_the_file_at_the_path(gallery, location, tmp_path):
    def driver():
        with gallery.store.records() as records:
            return records.connection.connection.driver_connection

    with gallery.store.records():
        assert driver() is driver()
        gallery.check_health()  # which waits less long for a write
        assert driver().execute("PRAGMA busy_timeout").fetchone() == (1000 * database.WAIT_SECONDS,)
    assert [path.name for path in tmp_path.glob("gallery.db*")] == ["gallery.db"]
    with gallery.store.records():
        driver()
        Path(location).rename(tmp_path / "aside.db")
        with pytest.raises(GalleryError, match="unable to open"):
            gallery.identify(picture(1))


@pytest.mark.parametrize("fails", [False, True])
def test_a_half_read_result_keeps_no_removed_person_alive(gallery, location, fails):
    with gallery.store.records():
        with suppress(OSError), gallery.store.records() as records:
            half_read = records.connection.exec_driver_sql("SELECT name FROM people")
            assert half_read.fetchone() == ("person-1",)
            if fails:
                raise OSError
        with Gallery(location) as other, other.store.records(write=True) as records:
            records.remove(records.person_id("person-1"))
        assert not gallery.identify(picture(1))


def test_the_log_of_a_gallery_that_was_moved_while_busy_is_kept(gallery, location, tmp_path, caplog):
    gallery.backup(tmp_path / "backup.db")
    with closing(sqlite3.connect(location)) as busy:
        busy.execute("SELECT * FROM people").fetchall()
        gallery.enroll("person-3", picture(3))
        Path(location).rename(tmp_path / "aside.db")
    with Gallery(tmp_path / "backup.db") as backup:
        backup.restore_to(location)
    (saved,) = tmp_path.glob("gallery.db-wal.*")
    assert str(saved) in caplog.text and names(gallery) == ["person-1", "person-2"]
    saved.rename(tmp_path / "aside.db-wal")
    with Gallery(tmp_path / "aside.db") as aside:
        assert aside.verify("person-3", picture(3))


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


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_client_that_freezes_within_a_batch_loses_the_lock(gallery, location, monkeypatch):
    monkeypatch.setattr(database, "SILENT_SECONDS", 1)
    with (
        Gallery(location) as other,
        pytest.raises(GalleryError),
        gallery.store.records(write=True) as records,
    ):
        records.remove(records.person_id("person-2"))
        driver = records.connection.connection.driver_connection
        with suppress(driver.Error), driver.pipeline():
            driver.execute("SELECT 1").fetchall()
            other.remove("person-1")
    assert names(gallery) == ["person-2"]


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_write_waits_no_longer_than_it_asks(gallery, location):
    with (
        Gallery(location) as other,
        gallery.store.records(write=True, long=True),
        pytest.raises(GalleryError, match="held it for 1 s"),
        other.store.database.transaction(write=True, wait=1),
    ):
        pass
