"""The latest fingers that each reader has seen, and that were enrolled.

A decision only reads. What it teaches counts at once in this process, and is stored a moment later by
another thread, so that no door waits for a disk or a lock, and a read-only gallery still decides.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock, Thread, Timer

from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.sensor import health, rows
from openveinnet.gallery.sensor.pattern import same_finger
from openveinnet.gallery.sensor.sighting import Sighting
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.settings import Settings, new_token
from openveinnet.gallery.storage.store import Store

FINGERS = 12
"""For each reader, and for the enrolments."""

_DELAY_SECONDS, _CLOSING_SECONDS = 2.0, 3.0

log = logging.getLogger(__name__)

Pool = str | None
"""A reader's name, which is "" for callers without a key, or None for the enrolments."""


@dataclass(frozen=True)
class _Unstored:
    pool: Pool
    sighting: Sighting
    era: tuple[str, str]


class Memory:
    """Threads may share it, and it follows what other processes store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock, self._storing = Lock(), Lock()
        self._stored: dict[Pool, dict[str, Sighting]] = {}
        self._unstored: dict[str, _Unstored] = {}
        self._superseded: set[str] = set()
        self._verdicts: list[tuple[str, float | None, tuple[str, str]]] = []
        self._timer: Timer | None = None

    def follow(self, records: Records, reader: str) -> None:
        """Take in what other processes have stored or erased, for this reader and of enrolments."""
        ids = rows.ids_by_pool(records, reader)
        for pool in reader, None:
            with self._lock:
                had = self._stored.get(pool, {}) | {key: e.sighting for key, e in self._unstored.items()}
                keys = [key for key in ids.get(pool, ()) if key not in self._superseded]
            stored = {key: sighting for key in keys if (sighting := had.get(key) or rows.read(records, key))}
            with self._lock:
                self._stored[pool] = stored

    def recall(self, settings: Settings, reader: str) -> list[Sighting]:
        """The reader's own sightings and the enrolments', never another reader's."""
        with self._lock:
            return [s for pool in (reader, None) for s in self._pool(pool, _era(settings)).values()]

    def remember(
        self, settings: Settings, pool: Pool, sighting: Sighting, twins: Sequence[Sighting] = ()
    ) -> None:
        """It takes the place of that finger's earlier sighting, so that no finger counts twice."""
        with self._lock:
            newest = sorted(self._pool(pool, _era(settings)).items(), key=lambda item: -item[1].time)
            kept = [key for key, old in newest if old not in twins and not same_finger(old, sighting)]
            for key in dict(newest).keys() - set(kept[: FINGERS - 1]):
                if not self._unstored.pop(key, None) or self._storing.locked():
                    self._superseded.add(key)
            self._unstored[new_token()] = _Unstored(pool, replace(sighting, time=time.time()), _era(settings))
            self._store_soon()

    def judge(self, settings: Settings, reader: str, dirty_since: float | None) -> None:
        with self._lock:
            last = [since for name, since, _ in self._verdicts if name == reader][-1:]
            if not last or (last[0] is None) != (dirty_since is None):
                self._verdicts.append((reader, dirty_since, _era(settings)))
            self._store_soon()

    def flush(self) -> None:
        """Store what was learned. If the gallery cannot be written, it stays in this process."""
        with self._storing:
            with self._lock:
                if self._timer:
                    self._timer.cancel()
                new, gone, verdicts = dict(self._unstored), set(self._superseded), self._verdicts
                self._timer, self._verdicts = None, []
            if not (new or verdicts):
                return
            try:
                with self._store.records(write=True, deadline=soon()) as records:
                    era = _era(records.settings)
                    rows.delete_ids(records, gone)
                    for key, entry in new.items():
                        if entry.era == era:
                            rows.write(records, key, entry.pool, entry.sighting)
                    for reader, since, then in verdicts:
                        if then == era:
                            health.record(records, reader, since)
            except GalleryError as error:
                log.debug("what was learned of the sensor is not stored: %s", error)
                return
            with self._lock:
                self._superseded -= gone
                for key, entry in new.items():
                    if self._unstored.pop(key, None) and entry.era == era:
                        self._stored.setdefault(entry.pool, {})[key] = entry.sighting
                for stored in self._stored.values():
                    for key in gone & stored.keys():
                        del stored[key]

    def close(self) -> None:
        """A command's answer does not wait for long behind another process's write."""
        if self._unstored or self._verdicts or self._storing.locked():
            thread = Thread(target=self.flush, daemon=True)
            thread.start()
            thread.join(_CLOSING_SECONDS)

    def _pool(self, pool: Pool, era: tuple[str, str]) -> dict[str, Sighting]:
        stored = {key: s for key, s in self._stored.get(pool, {}).items() if key not in self._superseded}
        return stored | {
            key: e.sighting for key, e in self._unstored.items() if (e.pool, e.era) == (pool, era)
        }

    def _store_soon(self) -> None:
        if self._timer is None:
            self._timer = Timer(_DELAY_SECONDS, self.flush)
            self._timer.daemon = True
            self._timer.start()


def _era(settings: Settings) -> tuple[str, str]:
    """Changes with a removal, a reset or a restore. What was seen before one is never stored after it."""
    return settings.edition, settings.forgotten
