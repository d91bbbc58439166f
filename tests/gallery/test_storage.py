import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchmarks.common import picture
from openveinnet import Gallery, InputError
from openveinnet.gallery import ConflictError, GalleryError, NotEnrolledError
from openveinnet.gallery.storage import migrations, schema, store
from openveinnet.gallery.storage.keys import provide_key
from openveinnet.gallery.storage.locations import connect
from tests.gallery.fixtures import MODEL, names, on_both, sql

OF_ONE = "person_id = (SELECT id FROM people WHERE name = 'person-1')"


def flip(gallery, table, column, where="1 = 1"):
    data = bytearray(sql(gallery, f"SELECT {column} FROM {table} WHERE {where}")[0][0])
    data[len(data) // 2] ^= 1
    sql(gallery, f"UPDATE {table} SET {column} = :data WHERE {where}", data=bytes(data))


@on_both
def test_servers_see_each_others_changes(gallery, location):
    with Gallery(location) as other:
        assert not other.identify(picture(3))
        gallery.enroll("person-3", picture(3))
        assert other.identify(picture(3, 1)).name == "person-3"
        gallery.rename("person-3", "third")
        gallery.rename("third", "thumb", "default")
        found = other.identify(picture(3, 1))
        assert (found.name, found.finger) == ("third", "thumb")
        gallery.remove("third")
        assert not other.identify(picture(3, 1))
        with pytest.raises(NotEnrolledError):
            other.verify("third", picture(3, 1))


@on_both
def test_renaming_and_removing_touch_only_their_own(gallery):
    gallery.enroll("person-1", picture(3), "thumb")
    with pytest.raises(ConflictError):
        gallery.rename("person-1", "person-2")
    with pytest.raises(ConflictError):
        gallery.rename("person-1", "default", "thumb")
    with pytest.raises(NotEnrolledError, match="no finger labelled toe"):
        gallery.remove("person-1", "toe")
    with pytest.raises(InputError, match="label"):
        gallery.remove("person-1", "")
    assert gallery.remove("person-1", "default") == 2
    assert gallery.verify("person-1", picture(3, 1)) and not gallery.verify("person-1", picture(1))
    gallery.remove("person-1")
    assert names(gallery) == ["person-2"]
    assert {event.name for event in gallery.events()} == {None, "person-2"}


@on_both
def test_tampered_templates_are_refused(gallery, location):
    flip(gallery, "captures", "template", OF_ONE)
    for attempt in lambda: gallery.verify("person-1", picture(1)), lambda: gallery.identify(picture(1)):
        with pytest.raises(GalleryError, match=r"template of person-1 .* tampered"):
            attempt()
    assert gallery.verify("person-2", picture(2))
    with Gallery(location) as fresh:
        fresh.remove("person-1")
    assert gallery.identify(picture(2)).name == "person-2"


@on_both
@pytest.mark.parametrize(
    "forgery",
    [
        f"UPDATE captures SET template = (SELECT template FROM captures WHERE NOT {OF_ONE})",
        "UPDATE captures SET person_id = (SELECT id FROM people WHERE name = 'person-1')",
        "UPDATE people SET name = 'was' WHERE name = 'person-1'; "
        "UPDATE people SET name = 'person-1' WHERE name = 'person-2'",
        "UPDATE captures SET finger = 'other'",
        "UPDATE captures SET template = 'text'",
    ],
    ids=["copied", "moved", "renamed", "relabelled", "cut"],
)
def test_a_template_is_bound_to_its_owner(gallery, forgery):
    for statement in forgery.split("; "):
        sql(gallery, statement)
    with pytest.raises(GalleryError, match="tampered"):
        gallery.verify("person-1", picture(2))


@on_both
@pytest.mark.parametrize(("table", "column"), [("model", "onnx"), ("gallery", "settings")])
def test_the_model_and_the_threshold_are_authenticated(gallery, location, table, column):
    flip(gallery, table, column)
    with pytest.raises(GalleryError, match="tampered"), Gallery(location) as fresh:
        fresh.verify("person-1", picture(1))


def test_an_access_key_cannot_be_promoted(gallery):
    token = gallery.grant("door-1")
    gallery.grant("desk", "admin")
    sql(gallery, "UPDATE access_keys SET role = (SELECT role FROM access_keys WHERE holder = 'desk')")
    with pytest.raises(GalleryError, match="tampered"):
        gallery.authenticate(token)


@on_both
def test_a_missing_wrong_or_exposed_key_is_refused_and_never_replaced(gallery, location, keys, tmp_path):
    (path,) = keys.iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    moved = path.rename(tmp_path / "moved")
    with pytest.raises(GalleryError, match="is missing"):
        Gallery(location, create=True)
    assert not list(keys.iterdir())
    with pytest.raises(GalleryError, match="wrong key"):
        Gallery(location, key_file=provide_key(tmp_path / "another").path)
    with pytest.raises(GalleryError, match="not a gallery's key"):
        Gallery(location, key_file=MODEL)
    moved.write_bytes(b"\xef\xbb\xbf" + moved.read_bytes().replace(b"\n", b"\r\n"))
    with Gallery(location, key_file=moved) as found:
        assert found.verify("person-1", picture(1))
    moved.chmod(0o640)
    with pytest.raises(GalleryError, match="chmod 600"):
        Gallery(location, key_file=moved)


def test_the_files_hold_no_key_template_or_image(gallery, location, keys):
    secret = next(keys.iterdir()).read_text().strip().partition(":")[2]
    with gallery.store.records() as records:
        template = records.of_person("person-1")[0].template
    stored = b"".join(path.read_bytes() for path in Path(location).parent.glob("gallery.db*"))
    assert not any(part in stored for part in (secret.encode(), bytes.fromhex(secret), template[200:232]))
    assert sql(gallery, "SELECT count(image) FROM captures") == [(0,)]
    assert Path(location).stat().st_mode & 0o077 == 0


def raw_bytes(gallery, location):
    if "://" not in location:
        return b"".join(path.read_bytes() for path in Path(location).parent.glob("gallery.db*"))
    sql(gallery, "CHECKPOINT")
    tables = "SELECT oid, reltoastrelid FROM pg_class WHERE relnamespace = current_schema()::regnamespace"
    path = "pg_relation_filepath(unnest(ARRAY[oid, reltoastrelid]))"
    files = f"SELECT pg_read_binary_file({path}) FROM ({tables}) t"
    return b"".join(data for (data,) in sql(gallery, files) if data)


@on_both
def test_removal_erases_the_bytes(gallery, location):
    rng = np.random.default_rng(0)
    with gallery.store.records(write=True) as records:
        for number in rng.permutation(60):
            records.add(f"name-{number:03}-" + "x" * 80, "1", [(rng.bytes(7936), rng.bytes(3000))])
    name = names(gallery)[7]
    (row,) = sql(
        gallery,
        "SELECT template, image FROM captures JOIN people p ON person_id = p.id AND name = :n",
        n=name,
    )
    traces = [name.encode(), *(part[start : start + 16] for part in row for start in range(0, 2900, 100))]
    before = raw_bytes(gallery, location)
    assert name.encode() in before and sum(trace in before for trace in traces) > 50
    gallery.remove(name)
    after = raw_bytes(gallery, location)
    assert not [trace for trace in traces if trace in after]


def test_a_large_gallery_says_that_it_needs_compacting(gallery, monkeypatch, caplog):
    monkeypatch.setattr(store, "REWRITE_LIMIT", 1000)
    gallery.remove("person-1")
    assert "gallery compact" in caplog.text
    size = gallery.store.database.size()
    gallery.compact()
    assert gallery.store.database.size() < size


@on_both
def test_a_newer_schema_is_refused_even_by_a_running_server(gallery, location):
    sql(gallery, "UPDATE alembic_version SET version_num = '99'")
    for attempt in lambda: Gallery(location, create=True), lambda: gallery.verify("person-1", picture(1)):
        with pytest.raises(GalleryError, match=r"schema version 99.*upgrade openveinnet"):
            attempt()


@on_both
def test_the_migrations_build_the_schema(gallery):
    with gallery.store.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


@on_both
def test_an_older_schema_is_migrated_in_full_or_not_at_all(gallery, location, tmp_path, monkeypatch):
    scripts = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    script = (
        f"from alembic import op\nrevision, down_revision = 'next', '{migrations.VERSIONS[-1]}'\n"
        "def upgrade():\n    op.execute('ALTER TABLE people ADD COLUMN badge TEXT')\n"
    )
    monkeypatch.setattr(migrations, "FOLDER", scripts)
    monkeypatch.setattr(migrations, "VERSIONS", (*migrations.VERSIONS, "next"))
    (scripts / "versions" / "next.py").write_text(script + "    op.execute('nonsense')\n")
    with pytest.raises(GalleryError, match="syntax"):
        Gallery(location)
    (scripts / "versions" / "next.py").write_text(script)
    with Gallery(location) as migrated:
        assert migrated.verify("person-1", picture(1))
        assert sql(migrated, "SELECT count(badge) FROM people") == [(0,)]


@on_both
def test_what_is_no_gallery_is_left_alone(location, keys):
    with pytest.raises(GalleryError, match="there is no gallery"):
        Gallery(location)
    assert not Path(location).exists()
    with closing(connect(location)) as database:
        database.make()
        with database.transaction(write=True) as connection:
            connection.exec_driver_sql("CREATE TABLE invoices (id INTEGER)")
    with pytest.raises(GalleryError, match="other tables"):
        Gallery(location, create=True)
    assert not keys.exists()


def test_bad_locations_are_named(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, and to be kept")
    for place, message in [
        (tmp_path / "notes.txt", "not a database"),
        (tmp_path / "notes.txt" / "g.db", "cannot create"),
        (tmp_path, "is a folder"),
        ("mysql://localhost/x", "not mysql://"),
    ]:
        with pytest.raises(InputError, match=message):
            Gallery(place, create=True)
    assert (tmp_path / "notes.txt").read_text() == "not a database, and to be kept"


def test_a_password_stays_out_of_messages(tmp_path):
    pytest.importorskip("psycopg")
    with pytest.raises(GalleryError, match="cannot use the gallery") as caught:
        Gallery(
            f"postgresql://user:hunter2@/db?host={tmp_path}&password=hunter2"
        )  # a socket that is not there
    assert "hunter2" not in str(caught.value)
