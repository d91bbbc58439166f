"""The door's side of a replica. It decides as a gallery does, and knows nothing of the network."""

import math
import time
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

from sqlalchemy import delete, insert

from openveinnet.capture import ImageSource
from openveinnet.gallery.audit import door_health
from openveinnet.gallery.audit.journal import Request
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.names import clean_card, clean_name
from openveinnet.gallery.recognition.decider import Decider
from openveinnet.gallery.recognition.decisions import Decision
from openveinnet.gallery.recognition.probe import Probe, Refused
from openveinnet.gallery.recognition.roster import Roster
from openveinnet.gallery.replication import outbox
from openveinnet.gallery.replication.file import MARKS, PLACE, ReplicaFile, get, put
from openveinnet.gallery.replication.messages import TEMPLATES_AT_ONCE, Delivery, Pulse, Update, Wish
from openveinnet.gallery.replication.outbox import Place
from openveinnet.gallery.replication.roster import DoorRoster, DoorRosters, apply, sighting_keys
from openveinnet.gallery.results import Attempt
from openveinnet.gallery.samples import read_sample
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.settings import Settings
from openveinnet.support.errors import InputError

DEFAULT_HOURS = 72.0
FAULTS = {
    "missing": "this door has no replica yet, and needs the server to make one",
    "expired": "this door's replica is older than its limit, and needs the server to renew it",
    "clock": "this door's clock was set back, so the age of its replica is unknown",
    "unwritable": "this door cannot store the server's changes in its replica",
    "revoked": "the server does not know this access key",
}
"""While a replica has one of these, nobody is let in."""

_SAVING_SECONDS = 60.0


class ReplicaError(GalleryError):
    """The replica cannot be trusted to decide. `code` is `replica_` and one of `FAULTS`."""

    def __init__(self, fault: str) -> None:
        super().__init__(FAULTS[fault])
        self.code = f"replica_{fault}"


class _Decider(Decider):
    def _settle(
        self, roster: Roster, request: Request, decision: Decision, deadline: float, *, unchanged: bool
    ) -> int:
        """Logs the person's tag in place of their name."""
        assert isinstance(roster, DoorRoster) and isinstance(self._store, ReplicaFile)
        listed, name = roster.listed.get(decision.about or 0), decision.entry.name
        hidden = name and (listed.tag if listed else outbox.ciphered(self._store.key, name))
        decision = replace(decision, entry=replace(decision.entry, name=hidden))
        return super()._settle(roster, request, decision, deadline, unchanged=unchanged)


class DoorGallery:
    """One thread decides, one brings the server's changes, and another may take the events."""

    def __init__(self, path: Path, access_key: str, hours: float = DEFAULT_HOURS) -> None:
        if not 0 < hours < math.inf:
            raise InputError(f"a replica's limit is a number of hours above 0, not {hours:g}")
        self._file, self._limit = ReplicaFile(path, access_key), 3600 * hours
        self._start_afresh()
        self._deciding = Lock()  # a match that turns out late is taken back, so it must not be sent before
        self._blocked, self._saved = "", -math.inf
        self._noted: door_health.Faults | None = None
        if self._sound_roster():
            with self._file.records() as records:
                self._place = get(records, PLACE, Place) or Place()

    @property
    def place(self) -> Place:
        return self._place

    def fault(self) -> str | None:
        if self._blocked or not self._file.readable:
            return self._blocked or "missing"
        age = self._file.clock.age()
        return "clock" if age is None else "expired" if age > self._limit else None

    def load(self) -> None:
        """Prepare the model, which the first decision would otherwise wait for."""
        if roster := self._sound_roster():
            roster.matcher.warm_up()

    def read(self, image: ImageSource, deadline: float) -> Probe:
        roster = self._trusted_roster(deadline)
        if isinstance(probe := self._decider.probe(read_sample(image), roster, self._door), Refused):
            raise probe.error
        return probe

    def attempt(
        self, image: ImageSource | Probe, claim: str | None, card: str | None, deadline: float
    ) -> Attempt:
        """As `Gallery.attempt`, under the server's policy."""
        policy = self._trusted_roster(deadline).terms.policy
        claim, card = claim and clean_name(claim), card and clean_card(card)
        request = Request(self._door, claim, None, policy, "door", card)
        capture = image if isinstance(image, Probe) else read_sample(image)
        with self._deciding:
            return self._decider.attempt(capture, request, deadline)

    def follow(
        self, pulse: Pulse, asked: float, update_for: Callable[[Wish], Update], model: Callable[[], bytes]
    ) -> bool:
        """Fetch what the pulse shows to be new. Returns whether no templates are still to come.

        `asked` is when the pulse was asked for, by `time.monotonic`.
        """
        roster = self._sound_roster()
        if roster is None or roster.terms.version != pulse.version or roster.lacking:
            update = update_for(self._wish(roster))
            weights = Settings.from_bytes(update.terms.settings).matcher.weights
            onnx = None if roster and roster.settings.matcher.weights == weights else model()
            try:
                self._apply(pulse.door, update, onnx, roster)
            except (InputError, OSError):  # it may hold a removal
                self._blocked = "unwritable"
                raise
            roster, self._saved = self._roster(), -math.inf
        self._file.clock.confirm(pulse.now, asked)
        self._blocked = ""
        if pulse.news:
            with self._file.records(write=True) as records:
                outbox.take_news(records, pulse.door, pulse.news)
        self._move(log_end=pulse.log_end)
        return not roster.lacking

    def unsent(self, receipt: float | None) -> Delivery | None:
        """The next events after the server's `receipt`."""
        if not self._file.readable:
            return None
        self._move(receipt=receipt)
        names, left = self._roster(soon()).names, self._place.left
        with self._deciding, self._file.records() as records:
            delivery = outbox.unsent(records, receipt, ChainMap(names, left))
        if delivery is None and left and left is self._place.left:
            self._move(left={})
            self._saved = -math.inf
        return delivery

    def note_health(self, faults: door_health.Faults) -> None:
        """Log what has changed, at the door's own time. The server logs the replica's other faults itself."""
        own = {**faults, "replica": faults["replica"] if faults["replica"] in ("expired", "clock") else None}
        if self._file.readable and own != self._noted:
            with self._file.records(write=True, deadline=soon()) as records:
                door_health.record(records, self._door, own, records.now())
                put(records, MARKS, self._file.clock.marks())
            self._noted = own

    def save(self, *, now: bool = False) -> None:
        """Store the clock, so that a restart cannot set it back. To spare a memory card, once a minute."""
        due = time.monotonic() - self._saved > min(_SAVING_SECONDS, self._limit / 10)
        if (now or due) and self._file.readable:
            self._saved = time.monotonic()
            with suppress(GalleryError):
                days = Settings.from_bytes(self._roster().terms.settings).log_days
                with self._file.records(write=True, deadline=soon()) as records:
                    put(records, MARKS, self._file.clock.marks())
                    put(records, PLACE, self._place)
                    outbox.prune(records, self._place.receipt, days)

    def erase(self) -> None:
        """For a key that the server does not know. A file that was made with another key is left alone."""
        self._blocked = "revoked"
        if self._file.ours:
            self._file.destroy(outbox.after(self._place.receipt))
            self._start_afresh()

    def flush(self) -> None:
        """Store what was learned of the window, which may log that it needs cleaning."""
        self._memory.close()

    def close(self) -> None:
        self.save(now=True)
        self._file.close()

    @property
    def _door(self) -> str:
        return self._file.door or ""

    def _start_afresh(self) -> None:
        self._place, self._memory = Place(), Memory(self._file)
        self._rosters = DoorRosters(self._file, self._memory)
        self._decider = _Decider(self._file, self._rosters, self._memory)

    def _move(self, **progress: object) -> None:
        self._place = self._place.model_copy(update=progress)

    def _roster(self, deadline: float = math.inf) -> DoorRoster:
        """With a deadline, a roster that was just read will do, as each change to the file renews it."""
        roster = self._rosters.recent(self._door) if deadline < math.inf else None
        roster = roster or self._rosters.current(self._door, deadline)
        assert isinstance(roster, DoorRoster)
        return roster

    def _trusted_roster(self, deadline: float) -> DoorRoster:
        if fault := self.fault():
            raise ReplicaError(fault)
        return self._roster(deadline)

    def _sound_roster(self) -> DoorRoster | None:
        """None if the replica must be made anew."""
        if self._file.readable:
            with suppress(GalleryError):
                return self._roster()
        self._file.readable = False
        return None

    def _wish(self, roster: DoorRoster | None) -> Wish:
        if roster is None:
            return Wish()
        with self._file.records() as records:
            keys = sighting_keys(records)
        return Wish(position=roster.terms.position, people=roster.lacking[:TEMPLATES_AT_ONCE], sightings=keys)

    def _apply(self, door: str, update: Update, onnx: bytes | None, before: DoorRoster | None) -> None:
        with self._file.writing(door, Settings.from_bytes(update.terms.settings)) as records:
            if onnx:
                records.connection.execute(delete(schema.model))
                records.connection.execute(insert(schema.model).values(onnx=onnx))
            left = apply(records, update, before)
            if left and update.asked is None:  # after a restore, the server may no longer know their tags
                self._move(left=self._place.left | left)
                put(records, PLACE, self._place)
