"""A gallery at a glance."""

import time
from dataclasses import dataclass

from sqlalchemy import select

from openveinnet.gallery.audit import access, door_health
from openveinnet.gallery.audit.access import Access
from openveinnet.gallery.sensor import health
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.store import Store

_FINGERS = select(schema.captures.c.person_id, schema.captures.c.finger).distinct().limit(3)


@dataclass(frozen=True)
class Info:
    gallery: str
    people: int
    captures: int
    matcher: str
    model_sha256: str
    kind: str | None
    pose: str | None
    calibrated_fmr: float | None
    key_file: str
    impostor_check: bool
    """Whether enough fingers are enrolled for a decision to be checked against others."""
    access_keys: list[Access]
    needs_cleaning: list[health.DirtyReader]
    doors: list[door_health.DoorStatus]


class Summary:
    store: Store
    _memory: Memory

    def info(self) -> Info:
        self._memory.flush()
        with self.store.records() as records:
            settings = records.settings
            return Info(
                gallery=records.name,
                people=records.count(schema.people),
                captures=records.count(schema.captures),
                matcher=settings.matcher_name,
                model_sha256=settings.matcher.weights,
                kind=settings.geometry.kind if settings.geometry else None,
                pose=settings.geometry.pose if settings.geometry else None,
                calibrated_fmr=settings.calibration.fmr if settings.calibration else None,
                key_file=str(records.key.path),
                impostor_check=len(records.connection.execute(_FINGERS).all()) == 3,
                access_keys=access.holders(records),
                needs_cleaning=health.dirty(records),
                doors=door_health.statuses(records, time.time()),
            )
