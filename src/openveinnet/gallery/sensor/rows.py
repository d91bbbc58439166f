"""Sightings as they are stored: sealed, and bound to their reader and their person."""

import io
import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from sqlalchemy import bindparam, delete, insert, select, update

from openveinnet.gallery.sensor.sighting import Sighting
from openveinnet.gallery.storage.keys import Context
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import dirty_readers, sightings
from openveinnet.gallery.storage.settings import new_token

_ARRAYS = ("detail", "trace", "shading")
_IDS = select(sightings.c.reader, sightings.c.id).where(
    (sightings.c.reader == bindparam("reader")) | sightings.c.reader.is_(None)
)

log = logging.getLogger(__name__)


def ids_by_pool(records: Records, reader: str) -> dict[str | None, list[str]]:
    ids: dict[str | None, list[str]] = {}
    for pool, key in records.connection.execute(_IDS, {"reader": reader}).all():
        ids.setdefault(pool, []).append(key)
    return ids


def read(records: Records, key: str) -> Sighting | None:
    """None for a damaged one: doing without it is no worse than never having seen it."""
    person_id, data = read_bytes(records, key)
    if data is None:
        log.warning("a record of the sensor in %s is damaged; `gallery reset-sensor` drops it", records.name)
        return None
    with np.load(io.BytesIO(data)) as stored:
        detail, trace, shading = (stored[name].astype(np.float32) for name in _ARRAYS)
        finger = None if person_id is None else (person_id, str(stored["label"]))
        usable = "template" in stored and stored["edition"] == records.settings.edition
        template = stored["template"] if usable else None
        return Sighting(detail, trace, shading, float(stored["time"]), finger, template)


def read_bytes(records: Records, key: str) -> tuple[int | None, bytes | None]:
    """Its person's id, and what `write_bytes` takes, unless that is damaged."""
    row = records.connection.execute(select(sightings).where(sightings.c.id == key)).one()
    return row.person_id, records.key.unseal(row.data, _context(records, key, row.reader, row.person_id))


def write(records: Records, key: str, pool: str | None, sighting: Sighting) -> None:
    person_id, label = sighting.finger or (None, "")
    parts = {name: getattr(sighting, name).astype(np.float16) for name in _ARRAYS}
    if sighting.template is not None:
        parts |= {"template": sighting.template, "edition": records.settings.edition}
    np.savez(file := io.BytesIO(), time=sighting.time, label=label, **parts)
    write_bytes(records, key, pool, person_id, file.getvalue())


def write_bytes(records: Records, key: str, pool: str | None, person_id: int | None, plain: bytes) -> None:
    data = records.key.seal(plain, _context(records, key, pool, person_id))
    records.connection.execute(
        insert(sightings), {"id": key, "reader": pool, "person_id": person_id, "data": data}
    )


def delete_ids(records: Records, keys: Collection[str]) -> None:
    if keys:
        records.connection.execute(delete(sightings).where(sightings.c.id.in_(keys)))


def forget_person(records: Records, person_id: int) -> None:
    """Erase this person's sightings, and all that were not recognised, as any of those may be theirs."""
    theirs = (sightings.c.person_id == person_id) | sightings.c.person_id.is_(None)
    records.connection.execute(delete(sightings).where(theirs))
    records.save_settings(replace(records.settings, forgotten=new_token()))


def forget_reader(records: Records, reader: str | None) -> None:
    """Erase what was learned of this reader or, for None, of the whole sensor."""
    for table in sightings, dirty_readers:
        records.connection.execute(delete(table).where(*[] if reader is None else [table.c.reader == reader]))
    settings = replace(records.settings, forgotten=new_token())
    records.save_settings(replace(settings, signatures=(), relearning=True) if reader is None else settings)


def reset_action(reader: str | None) -> str:
    """How the log tells a reset. A door with a replica learns of it there."""
    return "reset sensor" + (f" of {reader}" if reader else "")


def reseal(old: Records, new: Records) -> None:
    for key in old.connection.scalars(select(sightings.c.id)).all():
        row = old.connection.execute(select(sightings).where(sightings.c.id == key)).one()
        context = _context(old, key, row.reader, row.person_id)
        if (data := old.key.unseal(row.data, context)) is None:
            delete_ids(new, [key])
        else:
            sealed = new.key.seal(data, context)
            new.connection.execute(update(sightings).where(sightings.c.id == key).values(data=sealed))


def _context(records: Records, key: str, pool: str | None, person_id: int | None) -> Context:
    pools = ("enrolments",) if pool is None else ("reader", pool)
    return "sighting", records.settings.gallery_id, key, *pools, person_id or 0
