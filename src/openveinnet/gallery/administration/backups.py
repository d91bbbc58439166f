"""Back a gallery up, and restore one. A restore happens in full or not at all."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update

from openveinnet.gallery import server_key
from openveinnet.gallery.administration import differences
from openveinnet.gallery.audit import access, events
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.results import Restoration
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage import migrations, schema
from openveinnet.gallery.storage.database import Database, Location
from openveinnet.gallery.storage.keys import find_key
from openveinnet.gallery.storage.locations import PathName, connect
from openveinnet.gallery.storage.records import SETTINGS_CONTEXT, Records
from openveinnet.gallery.storage.settings import Settings, new_token
from openveinnet.gallery.storage.sqlite import Sqlite
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError
from openveinnet.support.files import draft_of

_ROWS_AT_ONCE = 256
_TODAYS = (schema.access_keys, schema.events, schema.bookmarks, schema.dirty_readers, schema.door_health)
"""What a restore keeps of the gallery that it replaces."""


class Backups:
    store: Store
    _memory: Memory

    def backup(self, path: PathName) -> None:
        """Copy the gallery, while it is in use, to a new SQLite file. The key is not in it."""
        self._memory.flush()
        path = Path(path)
        if path.exists():
            raise ConflictError(f"{path} exists; a backup goes to a new file")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_of(path, private=True) as draft:
                if isinstance(self.store.database, Sqlite):
                    self.store.database.copy_to(draft)  # doors wait for this, and not for the check
                else:
                    with (
                        self.store.records() as source,
                        closing(Sqlite(draft, str(path))) as file,
                        file.transaction(write=True) as target,
                    ):
                        migrations.upgrader()(target)
                        _copy(source, target, schema.metadata.sorted_tables)
                with (
                    closing(Store(Sqlite(draft, self.store.name), self.store.key_file)) as copy,
                    copy.records() as records,
                ):
                    _authenticate(copy, records)
        except OSError as error:
            raise GalleryError(f"cannot write {path}: {error.strerror}") from error

    def restore_to(self, location: Location, *, replace: bool = False, dry_run: bool = False) -> Restoration:
        """Copy this gallery, as a rule a backup, to `location`. `replace` overwrites a gallery there.

        That one's access keys and log are kept. Returns what people there lose by it, with its `gains`.
        A `dry_run` does only that.
        """
        with closing(connect(location)) as database:
            return _restore(self.store, database, overwrite=replace, dry_run=dry_run)


def _restore(backup: Store, database: Database, *, overwrite: bool, dry_run: bool) -> Restoration:
    if isinstance(database, Sqlite) and database.is_same_file(backup.database):
        raise InputError(f"{database.name} cannot be restored onto itself")
    result, upgrade = Restoration(), migrations.upgrader()
    with backup.records() as source:
        _authenticate(backup, source)
        result.restored_keys = tuple(sorted(_keys(source.connection).values()))
        if dry_run and not database.exists():
            return result
        database.make()
        with database.transaction(write=True) as target:
            database.allow_silence(target)
            replacing = migrations.version_of(target, database.name) is not None
            if replacing and not overwrite:
                raise ConflictError(f"{database.name} holds a gallery; give --replace to overwrite it")
            upgrade(target)
            restored = replace(source, name=database.name, connection=target)
            if replacing:
                result, todays = differences.between(target, source.connection), _keys(target)
                result.lost_keys = _keep_todays(restored, source)
                result.restored_keys = tuple(
                    sorted(who for key, who in _keys(target).items() if key not in todays)
                )
            if dry_run:
                target.rollback()
                return result
            _copy(
                source, target, [t for t in schema.metadata.sorted_tables if not (replacing and t in _TODAYS)]
            )
            restored.save_settings(replace(restored.settings, edition=new_token()))
            _log_restore(restored, result)
    Store(database, backup.key_file).erase()
    return result


def _log_restore(records: Records, result: Restoration) -> None:
    """Event ids jump to the time in milliseconds, so none that was given out since the backup recurs."""
    log, last = schema.events, records.last_id(schema.events)
    for gain in result.gains:
        events.note(records, None, "restore", gain.name, reason="returns" if gain.fingers else "loosened")
    events.note(records, None, "restore")
    leap = max(round(1000 * records.now()) - last, len(result.gains) + 1)
    records.connection.execute(update(log).where(log.c.id > last).values(id=log.c.id + leap))


def _keys(connection: Connection) -> dict[str, str]:
    """The holder of each access key, by its digest."""
    return {row.digest: row.holder for row in connection.execute(select(schema.access_keys))}


def _authenticate(store: Store, records: Records) -> None:
    """Unseal every record, so that a damaged gallery does not pass for a good backup."""
    store.model_data(records)
    access.holders(records)
    for page in records.pages():
        for reference in page:
            records.image(reference)


def _copy(source: Records, target: Connection, tables: list[Table]) -> None:
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        for batch in _batches(source, table):
            target.execute(insert(table), batch)


def _batches(source: Records, table: Table) -> Iterator[list[dict[str, Any]]]:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    with source.connection.execute(query) as rows:
        for batch in rows.mappings().partitions():
            yield [dict(row) for row in batch]


def _keep_todays(restored: Records, source: Records) -> tuple[str, ...]:
    """Keeps the replaced gallery's keys, doors, log and settings. Returns whose keys are lost.

    What the backup changed last is taken from the backup, as when it brings a spare copy up to date. If the
    replaced gallery was another one, such as a new one after a crash, the backup's keys and log join its own.
    """
    today, action = _unlocked(restored), schema.events.c.action
    same = today is None or today.settings.gallery_id == source.settings.gallery_id
    begun = restored.connection.scalar(select(func.min(schema.events.c.time))) or math.inf

    def newer(change: ColumnElement[bool]) -> bool:
        """Of the time before today's log begins nothing can be told, as its events may have expired."""
        latest = select(func.max(schema.events.c.time)).where(change)
        backups, todays = (each.connection.scalar(latest) or begun for each in (source, restored))
        return same and bool(backups > todays)

    settings = _settings(today, source, newer) if today else replace(source.settings, log_days=None)
    if today and (same or not source.count(schema.access_keys)):
        settings = replace(
            settings, server_key=server_key.carried_over(today.key, source.key, today.settings)
        )
    restored.settings = settings
    ours, theirs = (set(_keys(each.connection).values()) for each in (restored, source))
    changed = {holder for holder in ours | theirs if newer(action.in_(access.actions_on(holder)))}
    (_extend_log if same else _prepend_log)(restored, source)
    return access.carry_over(today, restored, source, changed if same else theirs - ours)


def _settings(today: Records, source: Records, newer: Callable[[ColumnElement[bool]], bool]) -> Settings:
    """The backup's, with what today's gallery has set, unless the backup's change is `newer`."""
    ours, settings, action = today.settings, source.settings, schema.events.c.action
    if not newer(action.startswith(events.SET_RETENTION)):
        settings = replace(settings, log_days=ours.log_days)
    if ours.time_zone and not newer(action.startswith(events.SET_ZONE)):
        settings = replace(settings, time_zone=ours.time_zone)
    if _calibration_fits(ours, settings) and not newer(action == events.CALIBRATE):
        settings = replace(
            settings, matcher=ours.matcher, geometry=ours.geometry, calibration=ours.calibration
        )
    return settings.with_doors(*(d for d in ours.doors if not newer(action == events.MARK_DOOR + d.name)))


def _calibration_fits(ours: Settings, backups: Settings) -> bool:
    """Whether today's gallery has a calibration that holds for the backup's templates and sensor too."""
    return (
        ours.calibration is not None
        and ours.gallery_id == backups.gallery_id
        and ours.matcher.of_templates() == backups.matcher.of_templates()
        and backups.geometry in (None, ours.geometry)
    )


def _unlocked(target: Records) -> Records | None:
    """The replaced gallery under its own key. None if that is missing, or its settings are damaged."""
    with suppress(GalleryError):
        if header := target.connection.execute(select(schema.gallery)).first():
            key = target.key if target.key.id == header.key_id else find_key(header.key_id, None, target.name)
            if data := key.unseal(header.settings, SETTINGS_CONTEXT):
                return replace(target, key=key, settings=Settings.from_bytes(data))
    return None


def _extend_log(target: Records, source: Records) -> None:
    """Add to the log the events that only the backup has, as when it is the newer of the two."""
    times = set(target.connection.scalars(select(schema.events.c.time)).all())
    begun, last = min(times, default=0), target.last_id(schema.events)
    for batch in _batches(source, schema.events):
        if new := [row for row in batch if row["time"] > begun and row["time"] not in times]:
            for row in new:
                row["id"] = last = max(row["id"], last + 1)
            target.connection.execute(insert(schema.events), new)


def _prepend_log(target: Records, source: Records) -> None:
    step = max(source.last_id(schema.events), target.last_id(schema.events))
    target.connection.execute(update(schema.events).values(id=schema.events.c.id + step))
    target.connection.execute(update(schema.bookmarks).values(event_id=schema.bookmarks.c.event_id + step))
    for batch in _batches(source, schema.events):
        target.connection.execute(insert(schema.events), batch)
