"""Change a whole gallery's key or model. Each job is one transaction, so it happens in full or not at all."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from openveinnet.capture import Geometry
from openveinnet.gallery import server_key
from openveinnet.gallery.administration.differences import holdings, losses
from openveinnet.gallery.administration.editing import erase_person
from openveinnet.gallery.audit import access, events, permits
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.results import Loss
from openveinnet.gallery.samples import Sample, kept_sample
from openveinnet.gallery.sensor import rows as sensor_rows
from openveinnet.gallery.sensor.cleaning import Reading
from openveinnet.gallery.sensor.memory import FINGERS, Memory
from openveinnet.gallery.sensor.sighting import sighting_of
from openveinnet.gallery.sensor.signature import joined, signature_of
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.keys import provide_key
from openveinnet.gallery.storage.locations import PathName, optional_path
from openveinnet.gallery.storage.records import Records, Reference
from openveinnet.gallery.storage.settings import Settings, Signature, new_token
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import Matcher, ModelMatcher, load_matcher, model_matcher
from openveinnet.support.errors import InputError

_GEOMETRY_IMAGES = 32


class Maintenance:
    store: Store
    _memory: Memory

    def rekey(self, new_key_file: PathName | None = None) -> Path:
        """Encrypt everything with a new key, and return its file. Earlier backups still need the old one."""
        # The new key is on disk before the commit and the old one stays, so a crash strands nothing.
        key_file = optional_path(new_key_file)
        if self.store.key_file and not key_file:
            raise InputError(
                "this gallery's key is named by --key-file; name the new one with --new-key-file"
            )
        with self.store.records(write=True) as old:
            new = replace(old, key=provide_key(key_file))
            if new.key.id == old.key.id:
                raise InputError(f"{new.key.path} is the present key; name a new file")
            for page in old.pages():
                for reference in page:
                    new.rewrite(reference, old.image(reference))
            access.reseal(old, new.key)
            sensor_rows.reseal(old, new)
            # With no access key left, no door knows the server, so its key can be renewed too.
            kept = server_key.carried_over(old.key, new.key, old.settings) if access.holders(new) else ""
            new.save_settings(replace(old.settings, server_key=kept))
            events.note(new, None, "change key")
        self.store.key_file = key_file
        self.store.erase()
        return new.key.path

    def migrate(self, matcher: Matcher | PathName = "default", *, drop_missing: bool = False) -> int:
        """Move to another matcher through the kept images. Returns the number of captures moved.

        Captures without an image stop it, unless `drop_missing` removes them. A calibration is dropped.
        """
        self._memory.flush()
        model = storable(matcher)
        settings, geometry = _geometry_for(model, self.store)
        with self.store.records(write=True) as old:
            if (old.settings.matcher, old.settings.geometry) != (settings.matcher, settings.geometry):
                raise ConflictError("the gallery's model or sensor changed meanwhile; migrate again")
            self.store.database.allow_silence(old.connection)
            _drop_imageless(old, drop_missing)
            identity, new = model.identity, replace(old)
            new.save_settings(
                replace(
                    old.settings,
                    matcher_name=model.name,
                    matcher=identity,
                    geometry=geometry,
                    calibration=old.settings.calibration if identity == old.settings.matcher else None,
                    edition=new_token(),
                )
            )
            signatures: tuple[Signature, ...] = ()
            for page in old.pages():
                assert geometry is not None
                for reference, image, sample in _cleaned(old, page, geometry):
                    new.rewrite(
                        replace(reference, template=sample.template(model, geometry).tobytes()), image
                    )
                    signatures = joined(signatures, [signature_of(sample.image, geometry)])
            new.save_settings(replace(new.settings, signatures=signatures))
            self.store.save_model(new, model)
            events.note(new, None, "change model")
            moved = new.count(schema.captures)
        self.store.erase()
        return moved

    def migration_losses(self) -> list[Loss]:
        """What `migrate` with `drop_missing` would remove."""
        with self.store.records() as records:
            return losses(
                holdings(records.connection),
                holdings(records.connection, schema.captures.c.image.is_not(None)),
            )

    def compact(self) -> None:
        """Rewrite the database, so that no deleted byte is left in it. Other users wait meanwhile."""
        self.store.database.rewrite()


def storable(matcher: Matcher | PathName) -> ModelMatcher:
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(matcher)
    if not isinstance(matcher, ModelMatcher):
        raise InputError(f"a gallery needs default, embedding or a trained model, not {matcher.name}")
    return model_matcher(matcher.model, matcher.name, matcher.scoring)


def _cleaned(
    records: Records, page: list[Reference], geometry: Geometry
) -> Iterator[tuple[Reference, bytes, Sample]]:
    """Kept images are raw. Each is cleaned by the fingers that were enrolled at about the same time."""

    def kept(reference: Reference) -> tuple[bytes, Sample]:
        image = records.image(reference)
        assert image is not None
        return image, kept_sample(image, f"an image of {reference.name}, finger {reference.finger},")

    firsts = {(reference.person_id, reference.finger): reference for reference in reversed(page)}
    sightings = {
        first.id: replace(sighting, finger=finger)
        for finger, first in firsts.items()
        if (sighting := sighting_of(kept(first)[1].image, geometry.pose))
    }
    for reference in page:
        nearest = sorted(sightings, key=lambda number: abs(number - reference.id))[: FINGERS + 1]
        own = reference.person_id, reference.finger
        image, sample = kept(reference)
        others = [sightings[number] for number in nearest if sightings[number].finger != own]
        yield reference, image, Reading(sample, geometry, others, enrolling=True).sample


def _geometry_for(matcher: ModelMatcher, store: Store) -> tuple[Settings, Geometry | None]:
    """The geometry for the new matcher. Another crop detects it anew, but keeps what a user had to state.

    This is too slow to do within a write, so it also returns the settings, for the write to check.
    """
    with store.records() as old:
        settings, stored, former = old.settings, old.settings.geometry, store.matcher(old)
        if stored is None or matcher.crop_version == settings.matcher.crop_version:
            return settings, stored
        kept = select(schema.captures.c.id).where(schema.captures.c.image.is_not(None))
        ids = old.connection.scalars(kept.order_by(schema.captures.c.id)).all()
        files = [old.image(reference) for reference in old.with_ids(ids[:: len(ids) // _GEOMETRY_IMAGES + 1])]
    if not (images := [kept_sample(png, "").image for png in files if png]):
        return settings, None
    detected = former.detect_geometry(images)
    kind = None if detected.kind == stored.kind else stored.kind
    return settings, matcher.detect_geometry(
        images, kind, None if detected.pose == stored.pose else stored.pose
    )


def _drop_imageless(records: Records, allowed: bool) -> None:
    imageless = schema.captures.c.image.is_(None)
    owners = records.connection.execute(
        select(schema.people.c.id, schema.people.c.name)
        .join(schema.captures)
        .where(imageless)
        .distinct()
        .order_by(schema.people.c.name)
    ).all()
    if owners and not allowed:
        who = owners[0].name + (f" and {len(owners) - 1:,} more" if owners[1:] else "")
        raise ConflictError(
            f"captures of {who} were enrolled without --keep-images, so they cannot move to another model; "
            "the gallery goes on with its own, or --drop-missing removes those captures"
        )
    for person_id, name in owners:
        records.remove(person_id, imageless)
        row = records.connection.execute(permits.PEOPLE.where(schema.people.c.id == person_id)).one()
        if not (
            records.of_person(name)
            or row.rules
            or row.group_id
            or row.card
            or events.has_entered(records, name)
        ):
            erase_person(records, person_id, name)
        sensor_rows.forget_person(records, person_id)
