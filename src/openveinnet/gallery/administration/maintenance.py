"""Work on a whole gallery. Each job is one transaction, so it happens in full or not at all."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from openveinnet.capture import Geometry
from openveinnet.errors import InputError
from openveinnet.files import draft_of
from openveinnet.gallery import server_key
from openveinnet.gallery.administration.editing import erase_person
from openveinnet.gallery.audit import access, events, permits
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.results import Loss
from openveinnet.gallery.samples import Sample, kept_sample
from openveinnet.gallery.sensor import rows as sensor_rows
from openveinnet.gallery.sensor.memory import FINGERS
from openveinnet.gallery.sensor.reading import Reading
from openveinnet.gallery.sensor.sighting import sighting_of
from openveinnet.gallery.sensor.signature import joined, signature_of
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.database import Database
from openveinnet.gallery.storage.keys import provide_key
from openveinnet.gallery.storage.records import Records, Reference
from openveinnet.gallery.storage.settings import Signature, new_token
from openveinnet.gallery.storage.sqlite import Sqlite
from openveinnet.gallery.storage.store import Store, holds_gallery
from openveinnet.matchers import ModelMatcher

_ROWS_AT_ONCE = 256
_GEOMETRY_IMAGES = 32


def back_up(store: Store, path: Path) -> None:
    """Write the gallery as it is at one moment to a new SQLite file, which is itself a gallery."""
    if path.exists():
        raise ConflictError(f"{path} exists; a backup goes to a new file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            draft_of(path, private=True) as draft,
            closing(Sqlite(draft, str(path))) as database,
            database.transaction(write=True) as target,
        ):
            _copy(store, target)
    except OSError as error:
        raise GalleryError(f"cannot write {path}: {error.strerror}") from error


def restore(backup: Store, database: Database, *, overwrite: bool, dry_run: bool) -> list[Loss]:
    if not database.exists():
        if dry_run:
            return []
        database.make()
    with database.transaction(write=not dry_run) as target:
        lost, last_event = [], 0
        if holds_gallery(target, database.name):
            if not overwrite:
                raise ConflictError(f"{database.name} holds a gallery; give --replace to overwrite it")
            schema.known_version(target.scalar(schema.VERSION), database.name)
            last_event = target.scalar(select(func.max(schema.events.c.id))) or 0
            with backup.records() as source:
                lost = _losses(_holdings(target), _holdings(source.connection))
        if dry_run:
            return lost
        records = _copy(backup, target)
        records.save_settings(replace(records.settings, edition=new_token()))
        events.note_restore(records, last_event)
    Store(database, backup.key_file).erase()
    return lost


def imageless_losses(records: Records) -> list[Loss]:
    with_image = schema.captures.c.image.is_not(None)
    return _losses(_holdings(records.connection), _holdings(records.connection, with_image))


def _holdings(connection: Connection, *conditions: ColumnElement[bool]) -> Counter[tuple[str, str]]:
    """Captures by name and label, which need no key to read."""
    owners = select(schema.people.c.name, schema.captures.c.finger).join_from(schema.people, schema.captures)
    return Counter((name, finger) for name, finger in connection.execute(owners.where(*conditions)))


def _losses(before: Counter[tuple[str, str]], after: Counter[tuple[str, str]]) -> list[Loss]:
    lost, staying = Counter(name for name, _ in (before - after).elements()), {name for name, _ in after}
    return [Loss(name, count, name not in staying) for name, count in sorted(lost.items())]


def _copy(store: Store, target: Connection) -> Records:
    """Everything is authenticated first, so that a damaged gallery does not pass for a good backup."""
    with store.records() as source:
        store.model_data(source)
        access.holders(source)
        for page in source.pages():
            for reference in page:
                source.image(reference)
        schema.upgrader()(target)
        for table in reversed(schema.metadata.sorted_tables):
            target.execute(delete(table))
        for table in schema.metadata.sorted_tables:
            rows = source.connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for batch in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in batch])
        return replace(source, connection=target)


def change_key(store: Store, key_file: Path | None) -> Path:
    """The new key is on disk before the commit and the old one stays, so a crash strands nothing."""
    if store.key_file and not key_file:
        raise InputError("this gallery's key is named by --key-file; name the new one with --new-key-file")
    with store.records(write=True) as old:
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
    store.key_file = key_file
    store.erase()
    return new.key.path


def migrate(store: Store, matcher: ModelMatcher, *, drop_missing: bool) -> int:
    """Make every template anew from its kept image. Returns how many captures were moved."""
    with store.records(write=True) as old:
        _drop_imageless(old, drop_missing)
        identity, new = matcher.model_identity(), replace(old)
        geometry = _geometry_for(matcher, store, old)
        new.save_settings(
            replace(
                old.settings,
                matcher_name=matcher.name,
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
                new.rewrite(replace(reference, template=sample.template(matcher, geometry).tobytes()), image)
                signatures = joined(signatures, [signature_of(sample.image, geometry)])
        new.save_settings(replace(new.settings, signatures=signatures))
        store.save_model(new, matcher)
        events.note(new, None, "change model")
        moved = new.count(schema.captures)
    store.erase()
    return moved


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


def _geometry_for(matcher: ModelMatcher, store: Store, old: Records) -> Geometry | None:
    """Another crop version decides anew, except for a kind or pose that the user had to give."""
    stored = old.settings.geometry
    if stored is None or matcher.model_identity().crop_version == old.settings.matcher.crop_version:
        return stored
    ids = old.connection.scalars(select(schema.captures.c.id).order_by(schema.captures.c.id)).all()
    some = old.with_ids(ids[:: len(ids) // _GEOMETRY_IMAGES + 1])
    images = [kept_sample(png, "").image for reference in some if (png := old.image(reference))]
    if not images:
        return None
    detected = store.matcher(old).detect_geometry(images)
    kind = None if detected.kind == stored.kind else stored.kind
    return matcher.detect_geometry(images, kind, None if detected.pose == stored.pose else stored.pose)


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
        if not (
            records.of_person(name) or permits.rules_of(records, [name]) or events.has_entered(records, name)
        ):
            erase_person(records, person_id, name)
        sensor_rows.forget_person(records, person_id)
