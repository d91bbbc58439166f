"""The part of `Gallery` that looks after it: people, access keys, the sensor's record, and maintenance."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

from openveinnet.capture import Kind, Pose
from openveinnet.datasets import Dataset, load_dataset
from openveinnet.errors import InputError
from openveinnet.gallery.administration import backups, editing, maintenance
from openveinnet.gallery.administration.info import Info, info_of
from openveinnet.gallery.audit import access, door_health, events
from openveinnet.gallery.audit.access import Access, Role
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.names import clean_label, clean_name
from openveinnet.gallery.results import (
    Calibration,
    Loss,
    Restoration,
)
from openveinnet.gallery.samples import sensor_geometry
from openveinnet.gallery.sensor import health, rows
from openveinnet.gallery.sensor.health import DirtyReader
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.server_key import private_key
from openveinnet.gallery.storage.database import Location, soon
from openveinnet.gallery.storage.locations import connect
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import (
    DEFAULT_FMR,
    Matcher,
    ModelMatcher,
    load_matcher,
    model_matcher,
)

PathName = str | os.PathLike[str]


class Upkeep:
    store: Store
    _memory: Memory

    def dirty_readers(self) -> list[DirtyReader]:
        """The readers on which different fingers share a pattern."""
        self._memory.flush()
        with self.store.records(deadline=soon()) as records:
            return health.dirty(records)

    def reset_sensor(self, reader: str | None = None, *, by: str | None = None) -> None:
        """Forget what one reader has taught or, without one, all that was learned of the sensor."""
        with self.store.records(write=True) as records:
            rows.forget_reader(records, reader)
            events.note(records, by, "reset sensor" + (f" of {reader}" if reader else ""))
        self.store.erase()

    def info(self) -> Info:
        self._memory.flush()
        with self.store.records() as records:
            return info_of(records)

    def grant(self, holder: str, role: Role = "reader") -> str:
        """A new access key for the service. It cannot be shown again."""
        with self.store.records(write=True) as records:
            return access.grant(records, holder, role)

    def server_key(self) -> EllipticCurvePrivateKey:
        """The private key of the certificate that `serve` makes. Each access key ends in its fingerprint."""
        with self.store.records() as records:
            return private_key(records.key, records.settings)

    def revoke(self, holder: str) -> None:
        with self.store.records(write=True) as records:
            access.revoke(records, holder)
            rows.forget_reader(records, clean_name(holder))
            door_health.forget(records, clean_name(holder))

    def authenticate(self, access_key: str) -> Access | None:
        with self.store.records(deadline=soon()) as records:
            return access.authenticate(records, access_key)

    def rename(self, name: str, new_name: str, finger: str | None = None, *, by: str | None = None) -> None:
        """Rename a person or, with `finger`, give that finger the label `new_name`."""
        name, new_name, finger = clean_name(name), clean_name(new_name), clean_label(finger)
        with self.store.records(write=True) as records:
            editing.rename(records, name, new_name, finger, by)

    def remove(self, name: str, finger: str | None = None, *, by: str | None = None) -> int:
        """Erase a person, or only one of their fingers. Returns the number of captures erased.

        A person who loses their last finger stays, with their rules and their place in the log.
        """
        name, finger = clean_name(name), clean_label(finger)
        with self.store.records(write=True) as records:
            removed = editing.remove(records, name, finger, by)
        self.store.erase()
        return removed

    def calibrate(
        self,
        dataset: Dataset | PathName,
        fmr: float = DEFAULT_FMR,
        *,
        save: bool = True,
        kind: Kind | None = None,
        pose: Pose | None = None,
        progress: bool = False,
    ) -> Calibration:
        """Replace the model's thresholds by ones measured on `dataset`, and make `fmr` the default rate.

        The captures are not stored. Raises `InputError` if they are too few for `fmr`.
        """
        from openveinnet.evaluation.extraction import sample_images  # slow to import, for a door
        from openveinnet.gallery.recognition import calibration

        with self.store.records() as records:
            settings, matcher = records.settings, self.store.matcher(records)
        if not isinstance(dataset, Dataset):
            crops = (settings.geometry.kind if settings.geometry else kind) == "crop"
            dataset = load_dataset(dataset, prefer_crops=crops)
        calibration.check_dataset(dataset, matcher, fmr)
        geometry = sensor_geometry(matcher, settings, sample_images(dataset.captures), kind, pose)
        result, thresholds = calibration.measure(dataset, matcher, geometry, fmr, progress)
        if save:
            with self.store.records(write=True) as records:
                now = records.settings
                if now.matcher != settings.matcher or now.geometry not in (None, geometry):
                    raise ConflictError("the gallery's model or sensor changed meanwhile; calibrate again")
                records.save_settings(replace(now, geometry=geometry, calibration=thresholds))
                events.note(records, None, "calibrate")
        return result

    def backup(self, path: PathName) -> None:
        """Copy the gallery, while it is in use, to a new SQLite file. The key is not in it."""
        self._memory.flush()
        backups.back_up(self.store, Path(path))

    def restore_to(self, location: Location, *, replace: bool = False, dry_run: bool = False) -> Restoration:
        """Copy this gallery, as a rule a backup, to `location`. `replace` overwrites a gallery there.

        That one's access keys and log are kept. Returns what people there lose by it, with its `gains`.
        A `dry_run` does only that.
        """
        with closing(connect(location)) as database:
            return backups.restore(self.store, database, overwrite=replace, dry_run=dry_run)

    def rekey(self, new_key_file: PathName | None = None) -> Path:
        """Encrypt everything with a new key, and return its file. Earlier backups still need the old one."""
        return maintenance.change_key(self.store, optional_path(new_key_file))

    def migrate(self, matcher: Matcher | PathName = "default", *, drop_missing: bool = False) -> int:
        """Move to another matcher through the kept images. Returns the number of captures moved.

        Captures without an image stop it, unless `drop_missing` removes them. A calibration is dropped.
        """
        self._memory.flush()
        return maintenance.migrate(self.store, storable(matcher), drop_missing=drop_missing)

    def migration_losses(self) -> list[Loss]:
        """What `migrate` with `drop_missing` would remove."""
        with self.store.records() as records:
            return maintenance.imageless_losses(records)

    def compact(self) -> None:
        """Rewrite the database, so that no deleted byte is left in it. Other users wait meanwhile."""
        self.store.database.rewrite()


def storable(matcher: Matcher | PathName) -> ModelMatcher:
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    model, identity = matcher.underlying_model(), matcher.model_identity()
    if model is None or identity is None:
        raise InputError(f"a gallery needs default, embedding or a trained model, not {matcher.name}")
    return model_matcher(model, matcher.name, identity.scoring_key)


def optional_path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()
