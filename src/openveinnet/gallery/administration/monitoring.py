"""Take the doors' reports of their health, and tell when each was last heard."""

import time

from openveinnet.gallery.audit import door_health, events
from openveinnet.gallery.audit.door_health import DoorStatus, Faults
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError


class Monitoring:
    store: Store

    def doors(self) -> list[DoorStatus]:
        """When each door was last heard, and whether its parts were sound then."""
        with self.store.records(deadline=soon()) as records:
            return door_health.statuses(records, time.time())

    def report(self, door: str, faults: Faults, *, replicates: bool = False) -> None:
        """Take a door's word that it is alive. `faults` gives a code for each part that is not sound."""
        with self.store.records(write=True, deadline=soon()) as records:
            door_health.record(records, clean_name(door), faults, time.time(), replicates=replicates)

    def note_silent_doors(self) -> None:
        """Log each door that has stopped reporting, once. `serve` calls this every few seconds."""
        with self.store.records(deadline=soon()) as records:
            if not door_health.fallen_silent(records, time.time()):
                return
        with self.store.records(write=True, deadline=soon()) as records:
            for door in door_health.fallen_silent(records, time.time()):
                door_health.note_silence(records, door)

    def forget_door(self, door: str, *, by: str | None = None) -> None:
        """Stop listing a door that is retired. If it reports again, it is listed again."""
        door = clean_name(door)
        with self.store.records(write=True) as records:
            if not door_health.forget(records, door):
                raise InputError(f"no door named {door} has reported; `gallery info` lists those that have")
            events.note(records, by, f"forget door {door}")
