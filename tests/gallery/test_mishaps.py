"""What users do by accident, and must not lose anything by."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest

from benchmarks.common import picture
from openveinnet import Gallery, InputError, cli
from openveinnet.gallery import ConflictError, GalleryError
from openveinnet.gallery.lookalikes import appearance
from tests.gallery.fixtures import FORMAT1, MODEL, names, on_both


@on_both
def test_a_restore_and_a_migration_name_who_goes(gallery, location, tmp_path, capsys):
    def run(*arguments):
        assert cli.main(["gallery", *arguments, "--gallery", location]) == 0
        return capsys.readouterr().out

    gallery.backup(backup := str(tmp_path / "backup.db"))
    gallery.enroll("late", picture(3))
    gallery.enroll("person-2", picture(4), "thumb")
    assert "would remove late\nwould remove 1 capture of person-2\n" in run(
        "restore", backup, "--replace", "--dry-run"
    )
    assert "late" in names(gallery)
    assert "removed late\n" in run("restore", backup, "--replace")
    gallery.enroll("person-2", picture(2), keep_images=True)
    migrate = "migrate", "--matcher", str(MODEL), "--drop-missing"
    plan = json.loads(run(*migrate, "--dry-run", "--json"))
    assert (plan["captures"], plan["losses"]) == (1, [{"name": "person-1", "captures": 2, "removed": True}])
    assert names(gallery) == ["person-1", "person-2"]
    assert cli.main(["gallery", "migrate", "--matcher", "typo", "--dry-run", "--gallery", location]) == 2
    assert "removed person-1\n" in run(*migrate) and names(gallery) == ["person-2"]


def test_restoring_leaves_a_backup_of_an_older_schema_as_it_is(tmp_path, location):
    folder = shutil.copytree(FORMAT1, tmp_path / "format1")
    (key := folder / "key.txt").chmod(0o600)
    assert (
        cli.main(
            ["gallery", "restore", str(folder / "gallery.db"), "--key-file", str(key), "--gallery", location]
        )
        == 0
    )
    assert (folder / "gallery.db").read_bytes() == (FORMAT1 / "gallery.db").read_bytes()
    with Gallery(folder / "gallery.db", key_file=key, read_only=True) as backup:
        assert backup.verify("person-1", folder / "probe-1.png")
        with pytest.raises(GalleryError, match="reading only"):
            backup.remove("person-1")


def test_a_key_may_be_handed_over_as_containers_do(gallery, location, keys, monkeypatch, caplog):
    (key,) = keys.iterdir()
    key.chmod(0o440)
    Gallery(location).close()
    key.chmod(0o444)
    with pytest.raises(GalleryError, match="chmod 600"):
        Gallery(location)
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_RDONLY))
    Gallery(location).close()
    assert "mount it with" in caplog.text


@on_both
def test_a_new_name_must_look_new(gallery):
    gallery.enroll("ada b", picture(3), "left")
    for name in "ada\u200b b", "ada\xa0b", "ada  b", "\u0430da b", "ad\u200da b\u3164", "ada b\u200f":
        for attempt in gallery.enroll, lambda name, _: gallery.rename("person-1", name):
            with pytest.raises(ConflictError, match="looks just like 'ada b'"):
                attempt(name, picture(4))
    for name, message in (
        ("\u200b\u2060", "can be seen"),
        ("\u2800", "can be seen"),
        ("\u202eb ada", "direction"),
    ):
        with pytest.raises(InputError, match=message):
            gallery.enroll(name, picture(4))
    with pytest.raises(ConflictError, match="looks just like"):
        gallery.enroll("ada b", picture(4), "le\xadft")
    gallery.rename("ada b", "eve")
    assert gallery.enroll("ada\xa0b", picture(4)).added == 1


def test_a_key_holder_must_look_new_too(gallery):
    for name, twin in ("door", "do\u200bor"), ("O'Neil-Li", "O\u2019Neil\u2011Li"):
        gallery.grant(name)
        with pytest.raises(ConflictError, match=f"looks just like {name!r}"):
            gallery.grant(twin)
    with pytest.raises(InputError, match="must be a string, not int"):
        gallery.grant(7)


def test_stored_lookalikes_stay_reachable_and_apart(gallery):
    with gallery.store.records(write=True) as records:
        records.add("person-2\u200b", "default", [(records.of_person("person-1")[0].template, None)])
    assert gallery.verify("person-2\u200b", picture(1)) and not gallery.verify("person-2", picture(1))
    assert gallery.enroll("person-2\u200b", picture(1, 2), force=True).captures == 2
    gallery.rename("person-2\u200b", "other")
    assert names(gallery) == ["other", "person-1", "person-2"]


@pytest.mark.parametrize("name", ["\u0639\u0644\u06cc\u200c\u0631\u0636\u0627", "\u0915\u094d\u200d\u0937"])
def test_a_joiner_that_shapes_letters_counts(name):
    assert appearance(name) != appearance(name.replace("\u200c", "").replace("\u200d", ""))


def test_a_network_path_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GalleryError, match="needs a local disk"):
        Gallery(r"\\server\share\gallery.db", create=True)
    assert not list(tmp_path.iterdir())


def test_every_path_may_be_a_string(tmp_path):
    place, key, new_key, backup, copy = (str(tmp_path / name) for name in "abcde")
    with Gallery(place, create=True, matcher=str(MODEL), key_file=key) as gallery:
        assert str(gallery.rekey(new_key)) == new_key and gallery.migrate(str(MODEL)) == 0
        gallery.backup(backup)
        assert gallery.restore_to(copy) == []
