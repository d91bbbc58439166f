"""What a gallery has learned of its readers' windows, and forgetting it."""

from openveinnet.gallery.audit import events
from openveinnet.gallery.sensor import health, rows
from openveinnet.gallery.sensor.health import DirtyReader
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.store import Store


class Readers:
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
            events.note(records, by, rows.reset_action(reader))
        self.store.erase()
