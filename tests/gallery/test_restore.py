"""A restore over a gallery keeps what happened since the backup, and names whom it lets back in."""

import json
import os
from pathlib import Path

import pytest

from benchmarks.common import picture
from openveinnet import Gallery, InputError, cli
from openveinnet.gallery import Rules
from tests.gallery.fixtures import names, on_both, sql


@pytest.fixture
def backup(tmp_path):
    return str(tmp_path / "backup.db")


@pytest.fixture
def restore(backup, location, capsys):
    def run(*options):
        assert cli.main(["gallery", "restore", backup, "--replace", "--gallery", location, *options]) == 0
        return capsys.readouterr().out

    return run


@on_both
@pytest.mark.parametrize("rekeyed", [False, True])
def test_todays_keys_and_log_are_kept(gallery, backup, restore, rekeyed):
    lost = gallery.grant("lost")
    gallery.set_retention(1)
    gallery.backup(backup)
    gallery.revoke("lost")
    gallery.set_retention(None)
    if rekeyed:
        gallery.rekey()
    new, server = gallery.grant("new", "admin"), gallery.server_key().private_numbers()
    assert gallery.attempt(picture(1), by="front")
    log = gallery.events()
    gallery.bookmark("webhook", log[0].id)
    restore()
    assert gallery.authenticate(lost) is None and gallery.authenticate(new).role == "admin"
    assert gallery.server_key().private_numbers() == server and gallery.retention() is None
    assert gallery.events()[1:] == log and len(gallery.attendance()) == 1
    assert [event.action for event in gallery.events(after=gallery.bookmark("webhook"))] == ["restore"]


@on_both
def test_everyone_who_returns_or_whose_rules_loosen_is_named(gallery, backup, restore):
    gallery.enroll("ada", picture(3), "left")
    gallery.enroll("stricter then", picture(4))
    gallery.set_rules("stricter then", Rules(disabled=True))
    gallery.backup(backup)
    gallery.remove("person-1")
    gallery.set_rules("person-2", Rules(disabled=True, doors=["front"]))
    gallery.set_rules("stricter then", Rules())
    gallery.remove("ada", "left")
    gallery.enroll("ada", picture(5), "left")
    log = gallery.events()
    assert restore("--dry-run").splitlines()[:-1] == [
        "would remove 1 capture of ada",
        "would bring back captures of ada (left)",
        "would bring back person-1",
        "would loosen the rules of person-2: no longer disabled, doors",
    ]
    assert gallery.events() == log and "person-1" not in names(gallery)
    assert [gain["name"] for gain in json.loads(restore("--json"))["gains"]] == [
        "ada",
        "person-1",
        "person-2",
    ]
    assert gallery.events(name="person-1")[0].reason == "returns" and gallery.identify(picture(1))


def test_without_todays_key_a_revoked_access_key_still_stays_revoked(gallery, backup, restore, tmp_path):
    lost, kept = gallery.grant("lost"), gallery.grant("kept")
    gallery.backup(backup)
    gallery.revoke("lost")
    gallery.rekey(tmp_path / "elsewhere")
    gallery.grant("new")
    assert "the access key of new cannot be kept" in restore()
    gallery.store.key_file = None
    assert gallery.authenticate(lost) is None and gallery.authenticate(kept)


def test_a_new_gallery_after_a_crash_gets_the_backups_keys_and_log_too(gallery, tmp_path):
    door = gallery.grant("door")
    assert gallery.attempt(picture(1), by="door")
    log = gallery.events()
    with Gallery(tmp_path / "new.db", create=True) as new:
        desk = new.grant("desk", "admin")
        gallery.restore_to(tmp_path / "new.db", replace=True)
        assert new.authenticate(door) and new.authenticate(desk) and new.events()[-len(log) :] == log
        assert gallery.attempt(picture(2), by="door")  # as a spare copy is kept up to date
        gallery.restore_to(tmp_path / "new.db", replace=True)
        assert [(row.name, row.entries) for row in new.attendance()] == [("person-1", 1), ("person-2", 1)]


def test_a_gallery_is_not_restored_onto_itself(gallery, location):
    with pytest.raises(InputError, match="onto itself"):
        gallery.restore_to(location, replace=True)


def test_a_damaged_file_must_make_way_and_then_the_backups_keys_are_named(gallery, location, tmp_path):
    gallery.grant("front")
    gallery.backup(tmp_path / "backup.db")
    with Gallery(tmp_path / "backup.db", read_only=True) as backup:
        assert backup.restore_to(location, replace=True).restored_keys == ()
        os.truncate(location, 9000)
        with pytest.raises(InputError, match="move the file aside"):
            backup.restore_to(location, replace=True)
        Path(location).rename(tmp_path / "damaged.db")
        for dry_run in True, False:
            assert backup.restore_to(location, dry_run=dry_run).restored_keys == ("front",)
    assert gallery.attempt(picture(1), by="front")


@on_both
def test_a_follower_of_the_log_misses_nothing_after_a_disk_is_lost(enrolled, location, tmp_path):
    key = {"key_file": enrolled.store.key_file}
    enrolled.backup(tmp_path / "lost.db")
    with Gallery(tmp_path / "lost.db", **key) as lost:
        for holder in "abc":
            lost.grant(holder)
        seen = lost.events(1)[0].id
    enrolled.restore_to(location)
    with Gallery(location, **key) as restored:
        assert restored.attempt(picture(1), by="front")
        assert [event.action for event in restored.events(after=seen)] == ["restore", "identify"]


@on_both
def test_a_spare_copy_takes_what_a_newer_backup_changed_last(gallery, location, backup):
    keys = {holder: gallery.grant(holder) for holder in ("revoked there", "revoked here", "renewed")}
    gallery.set_retention(30)
    gallery.set_time_zone("UTC")
    gallery.mark_door("front", direction="in")
    gallery.backup(backup)
    gallery.revoke("revoked here")
    with Gallery(backup) as main:
        main.revoke("revoked there")
        main.revoke("renewed")
        renewed = main.grant("renewed")
        main.set_retention(365)
        main.set_time_zone("Asia/Tokyo")
        main.mark_door("front", needs_card=True)
        assert main.restore_to(location, replace=True).restored_keys == ("renewed",)
    assert not any(map(gallery.authenticate, keys.values())) and gallery.authenticate(renewed)
    assert (gallery.retention(), gallery.time_zone()) == (365, "Asia/Tokyo")
    assert gallery.attempt(picture(1), by="front").reason == "card_required"


def test_a_key_stays_revoked_when_the_log_no_longer_says_so(gallery, backup, restore):
    key = gallery.grant("lost")
    gallery.backup(backup)
    gallery.revoke("lost")
    gallery.grant("new")
    sql(gallery, "DELETE FROM events WHERE action NOT LIKE '%new'")
    restore()
    assert gallery.authenticate(key) is None
