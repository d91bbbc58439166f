"""Work on a whole gallery. Each job is one transaction, so it happens in full or not at all."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select

from openveinnet.capture import Geometry
from openveinnet.errors import InputError
from openveinnet.files import draft_of
from openveinnet.gallery.audit import access, events
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.samples import kept_sample
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.database import Database, Sqlite
from openveinnet.gallery.storage.keys import provide_key
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.settings import new_token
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


def restore(backup: Store, database: Database, *, overwrite: bool) -> None:
    if not database.exists():
        database.make()
    with database.transaction(write=True, long=True) as target:
        last_event = 0
        if holds_gallery(target, database.name):
            if not overwrite:
                raise ConflictError(f"{database.name} holds a gallery; give --replace to overwrite it")
            schema.known_version(target, database.name)
            last_event = target.scalar(select(func.max(schema.events.c.id))) or 0
        records = _copy(backup, target)
        records.save_settings(replace(records.settings, edition=new_token()))
        events.note_restore(records, last_event)
    Store(database, backup.key_file).erase()


def _copy(store: Store, target: Connection) -> Records:
    """Everything is authenticated first, so that a damaged gallery does not pass for a good backup."""
    with store.records() as source:
        store.model_data(source)
        access.holders(source)
        for page in source.pages():
            for reference in page:
                source.image(reference)
        schema.upgrade(target)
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
    with store.records(write=True, long=True) as old:
        new = replace(old, key=provide_key(key_file))
        if new.key.id == old.key.id:
            raise InputError(f"{new.key.path} is the present key; name a new file")
        for page in old.pages():
            for reference in page:
                new.rewrite(reference, old.image(reference))
        access.reseal(old, new.key)
        new.save_settings(old.settings)
        events.note(new, None, "change key")
    store.key_file = key_file
    store.erase()
    return new.key.path


def migrate(store: Store, matcher: ModelMatcher, *, drop_missing: bool) -> int:
    """Make every template anew from its kept image. Returns how many captures were moved."""
    with store.records(write=True, long=True) as old:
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
        for page in old.pages():
            for reference in page:
                image = old.image(reference)
                assert image is not None and geometry is not None
                sample = kept_sample(image, f"an image of {reference.name}, finger {reference.finger},")
                template = sample.template(matcher, geometry).tobytes()
                new.rewrite(replace(reference, template=template), image)
        store.save_model(new, matcher)
        events.note(new, None, "change model")
        moved = new.count(schema.captures)
    store.erase()
    return moved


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
        select(schema.people).join(schema.captures).where(imageless).distinct().order_by(schema.people.c.name)
    ).all()
    if owners and not allowed:
        who = owners[0].name + (f" and {len(owners) - 1:,} more" if owners[1:] else "")
        raise ConflictError(
            f"captures of {who} were enrolled without --keep-images, so they cannot move to another model; "
            "the gallery goes on with its own, or --drop-missing removes those captures"
        )
    for person_id, name in owners:
        records.remove(person_id, imageless)
        events.forget_if_gone(records, name)
