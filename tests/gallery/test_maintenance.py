import json
import shutil
from dataclasses import replace

import pytest

from benchmarks.common import GEOMETRY, picture
from openveinnet import Gallery, InputError
from openveinnet.capture import CROPPERS, Geometry, read_capture
from openveinnet.gallery import ConflictError, GalleryError
from openveinnet.gallery.samples import Sample, kept_sample
from openveinnet.gallery.storage.records import Records
from openveinnet.matchers import Model, model_matcher
from tests.gallery.fixtures import FORMAT1, MODEL, cosine_matcher, names, on_both, sql


@on_both
def test_a_backup_restores_over_a_gallery_in_use(gallery, location, tmp_path):
    gallery.backup(path := tmp_path / "backups" / "monday.db")
    with pytest.raises(ConflictError, match="exists"):
        gallery.backup(path)
    assert list(path.parent.iterdir()) == [path]
    gallery.remove("person-1")
    gallery.enroll("person-3", picture(3))
    assert not gallery.identify(picture(1))
    with Gallery(path) as backup:
        with pytest.raises(ConflictError, match="--replace"):
            backup.restore_to(location)
        backup.restore_to(location, replace=True)
    assert names(gallery) == ["person-1", "person-2"]
    assert gallery.identify(picture(1), shortlist=1) and not gallery.identify(picture(3))
    assert gallery.enroll("person-4", picture(4)).added == 1


def test_a_damaged_gallery_neither_backs_up_nor_overwrites(gallery, location, tmp_path):
    gallery.backup(tmp_path / "copy.db")
    with Gallery(tmp_path / "copy.db") as damaged:
        sql(damaged, "UPDATE captures SET finger = 'other'")
        with pytest.raises(GalleryError, match="tampered"):
            damaged.restore_to(location, replace=True)
        with pytest.raises(GalleryError, match="tampered"):
            damaged.backup(tmp_path / "backups" / "bad.db")
    assert gallery.verify("person-1", picture(1)) and not list((tmp_path / "backups").iterdir())


@on_both
def test_a_new_key_opens_everything_and_the_old_one_nothing(gallery, location, keys, tmp_path):
    gallery.enroll("person-3", picture(3), keep_images=True)
    token = gallery.grant("door-1")
    (old,) = keys.iterdir()
    gallery.backup(tmp_path / "before.db")
    with Gallery(location, key_file=old) as pinned, Gallery(location) as other:
        with pytest.raises(InputError, match="--new-key-file"):
            pinned.rekey()
        assert other.rekey() != old
        with pytest.raises(GalleryError, match="wrong key"):
            pinned.verify("person-1", picture(1))
    gallery.backup(tmp_path / "after.db")  # authenticates every record
    with Gallery(tmp_path / "before.db") as backup:
        assert gallery.authenticate(token).holder == "door-1"
        assert gallery.verify("person-1", picture(1)) and backup.verify("person-1", picture(1))


@on_both
def test_an_interrupted_change_of_key_changes_nothing(gallery, location, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Records, "save_settings", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gallery.rekey()
    with Gallery(location) as reopened:
        assert reopened.verify("person-1", picture(1))


@on_both
def test_kept_images_move_to_another_model(gallery, location):
    assert gallery.enroll("person-2", picture(2), keep_images=True).added == 0
    before = gallery.verify("person-2", picture(2, 1))
    with pytest.raises(ConflictError, match="captures of person-1 were enrolled without --keep-images"):
        gallery.migrate(cosine_matcher())
    with Gallery(location) as other:
        assert other.migrate(cosine_matcher(), drop_missing=True) == 1
        with gallery.store.records() as records:
            matcher = gallery.store.matcher(records)
            fresh = matcher.extract(read_capture(picture(2)), records.settings.geometry)
            assert matcher.scoring == ("cosine", 1)
            assert records.of_person("person-2")[0].template == fresh.tobytes()
        other.migrate()
    assert names(gallery) == ["person-2"] and gallery.verify("person-2", picture(2, 1)) == before
    assert gallery.identify(picture(2, 1)).references == 1


def test_a_template_of_the_former_model_is_never_compared(gallery):
    gallery.enroll("person-2", picture(2), keep_images=True)
    gallery.migrate(cosine_matcher(), drop_missing=True)
    [(former,)] = sql(gallery, "SELECT template FROM captures")
    gallery.migrate(MODEL)
    sql(gallery, "UPDATE captures SET template = :former", former=former)
    with pytest.raises(GalleryError, match="tampered"):
        gallery.verify("person-2", picture(2))


def test_an_enrolment_that_a_migration_overtakes_starts_again(location, monkeypatch):
    extract = Sample.template

    def overtaken(*arguments):
        monkeypatch.setattr(Sample, "template", extract)
        gallery.migrate(MODEL)
        return extract(*arguments)

    with Gallery(location, create=True, matcher=cosine_matcher()) as gallery:
        monkeypatch.setattr(Sample, "template", overtaken)
        gallery.enroll("person-1", picture(1), **GEOMETRY)
        assert gallery.verify("person-1", picture(1, 1))


def test_a_dark_image_is_kept_as_it_is():
    dark = read_capture(picture(1) // 16)
    assert (kept_sample(Sample("", dark).to_png(), "").image == dark).all()


@on_both
def test_format_1_always_opens_and_verifies(location, tmp_path):
    """If this fails, mend the code and not the files: they stand for the galleries that users have."""
    folder = shutil.copytree(FORMAT1, tmp_path / "format1")
    (key_file := folder / "key.txt").chmod(0o600)
    expected = json.loads((folder / "expected.json").read_text())
    with Gallery(folder / "gallery.db", key_file=key_file, matcher=MODEL) as original:
        original.restore_to(location)
        with Gallery(location, key_file=key_file) as restored:
            for gallery in original, restored:
                for file, then in expected["probes"].items():
                    now = gallery.verify(then["name"], folder / file, fmr=1e-4)
                    assert now and gallery.identify(folder / file).name == then["name"]
                    assert (now.score, now.threshold) == pytest.approx(
                        (then["score"], then["threshold"]), abs=2e-3
                    )
                assert gallery.authenticate(expected["reader_key"]).role == "reader"
            assert restored.migrate(MODEL, drop_missing=True) == 1


def test_another_crop_version_decides_the_geometry_anew(location, monkeypatch):
    def detect(images, kind, pose):
        return Geometry(kind or "crop", pose or "lying", scale=len(images))

    monkeypatch.setitem(CROPPERS, 99, replace(CROPPERS[1], detect_geometry=detect))
    model = Model.open(MODEL)
    model.info = replace(model.info, crop_version=99)
    with Gallery(location, create=True, matcher=MODEL) as gallery:
        gallery.enroll("person-1", [picture(1), picture(1, 1)], keep_images=True, **GEOMETRY)
        gallery.migrate(model_matcher(model, "second"))
        with gallery.store.records() as records:
            assert records.settings.geometry == Geometry(**GEOMETRY, scale=2)
        assert gallery.enroll("person-2", picture(2), **GEOMETRY) and gallery.verify(
            "person-1", picture(1, 2)
        )
