import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from benchmarks.common import picture
from openveinnet import Gallery
from openveinnet.gallery import GalleryError
from openveinnet.gallery.storage.locations import connect
from tests.gallery.fixtures import names

POSTGRES = "openveinnet.gallery.storage.postgres"


def test_a_gallery_at_rest_is_one_file_and_an_older_copy_is_followed(
    gallery, location, tmp_path, either_roster
):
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


def test_a_file_that_was_moved_is_neither_written_nor_read(gallery, location, tmp_path):
    with pytest.raises(GalleryError, match="cannot use"), gallery.store.records(write=True) as records:
        Path(location).rename(tmp_path / "aside.db")
        records.remove(1)
    with pytest.raises(GalleryError, match="unable to open"):
        gallery.identify(picture(1))


def test_a_file_that_takes_its_place_during_a_read_is_the_one_used_next(gallery, location, tmp_path):
    shutil.copy(location, tmp_path / "copy")
    gallery.remove("person-1")
    with gallery.store.records():
        (tmp_path / "copy").replace(location)
    assert names(gallery) == ["person-1", "person-2"]


def test_a_write_ahead_log_is_folded_in_and_dropped(gallery, location):
    with closing(sqlite3.connect(location)) as other:
        other.execute("PRAGMA journal_mode = WAL")
    with Gallery(location) as reopened, reopened.store.database.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "delete"


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_write_that_falls_silent_loses_the_lock(gallery, location, monkeypatch):
    with (
        Gallery(location) as other,
        pytest.raises(GalleryError),
        monkeypatch.context() as patch,
    ):
        patch.setattr(f"{POSTGRES}.SILENT_SECONDS", 1)
        with gallery.store.records(write=True) as records:
            records.remove(records.person_id("person-2"))
            other.grant("door")
    assert gallery.verify("person-2", picture(2))


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_client_that_freezes_within_a_batch_loses_the_lock(gallery, location, monkeypatch):
    monkeypatch.setattr(f"{POSTGRES}.SILENT_SECONDS", 1)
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


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        ("db.example/v", "require"),
        ("db.example/v?sslmode=disable", "disable"),
        ("/v?hostaddr=192.0.2.1", "require"),
        ("localhost/v", None),
        ("/v", None),
    ],
)
def test_another_machines_database_is_reached_only_with_encryption(place, mode, monkeypatch):
    def refuse(**options):
        raise psycopg.OperationalError(f"asked with {options.get('sslmode')}")

    psycopg = pytest.importorskip("psycopg")
    monkeypatch.setattr(psycopg.Connection, "connect", lambda *_, **options: refuse(**options))
    with (
        pytest.raises(GalleryError, match=f"asked with {mode}"),
        connect(f"postgresql://{place}").transaction(),
    ):
        pass
