"""The one way through the door: make the probe, decide on a roster, and write the journal."""

import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from threading import Semaphore

from openveinnet.compute.cores import usable_cores
from openveinnet.gallery.audit import journal
from openveinnet.gallery.audit.journal import Entry, Request
from openveinnet.gallery.errors import GalleryError, LockedOutError
from openveinnet.gallery.recognition.decisions import Decision, decide
from openveinnet.gallery.recognition.probe import Probe, Refused, probe_of
from openveinnet.gallery.recognition.roster import Roster, StaleError
from openveinnet.gallery.recognition.rosters import Rosters
from openveinnet.gallery.results import Attempt
from openveinnet.gallery.samples import Sample
from openveinnet.gallery.sensor import signature
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.sharing import SharedTransactions
from openveinnet.gallery.storage.store import Store

_RETRACTING_SECONDS = 1.0


class Decider:
    """Threads may share it."""

    def __init__(self, store: Store, rosters: Rosters, memory: Memory) -> None:
        self._store, self._rosters, self._memory = store, rosters, memory
        self._own_shapes: deque[tuple[int, ...]] = deque(maxlen=64)
        self._writes = SharedTransactions(store, write=True)
        self._cores = Semaphore(usable_cores())  # more threads would only queue for the interpreter

    def probe(self, capture: Sample | Probe, roster: Roster, reader: str) -> Probe | Refused:
        """A probe is made again only if it no longer suits the gallery."""
        if isinstance(capture, Probe):
            if capture.suits(roster.settings, reader):
                return capture
            capture = capture.sample
        with self._cores:
            earlier = self._memory.recall(roster.settings, reader)
            return probe_of(capture, roster.matcher, roster.settings, reader, earlier)

    def attempt(self, capture: Sample | Probe, request: Request, deadline: float = math.inf) -> Attempt:
        """Raises the refusal or the lock, if that is the outcome, once it is logged."""
        reader, was_enrolled = request.door or "", False
        recent = self._rosters.recent(reader) if request.standing == "door" else None
        while True:
            roster = recent or self._rosters.current(reader, deadline)
            if isinstance(probe := self.probe(capture, roster, reader), Probe):
                capture = probe
            try:
                decision = self._checked_for_sensor(
                    decide(roster, probe, request, self._store.now()), roster, probe
                )
                if was_enrolled and request.claimed and decision.about is None:  # an erased name stays erased
                    decision = replace(decision, entry=replace(decision.entry, name=None))
                was_enrolled |= decision.about is not None
                wait = self._settle(roster, request, decision, deadline, unchanged=roster is recent)
                break
            except StaleError:
                recent = None
        self._learn(roster, probe, decision, reader, deadline)
        if wait:
            raise LockedOutError(wait)
        if decision.refusal:
            raise decision.refusal
        if decision.entry.outcome == "match" and time.monotonic() > deadline:
            self._retract(request, decision.entry)
            raise self._store.database.too_late()
        return decision.as_attempt(probe.quality if isinstance(probe, Probe) else None)

    def _settle(
        self, roster: Roster, request: Request, decision: Decision, deadline: float, *, unchanged: bool
    ) -> int:
        """Check that the decision still stands, and log it if it is to be. Returns the seconds of a lock."""
        logged = request.standing != "plain" or decision.entry.outcome == "denied"

        def settle(records: Records) -> int:
            if records.revision != roster.revision and (unchanged or _overtaken(records, roster, decision)):
                raise StaleError
            if request.standing != "door" and not (decision.answer is not None or decision.refusal):
                raise records.not_enrolled(decision.entry.name or request.claimed or "", request.finger)
            return journal.append(records, request, decision.entry) if logged else 0

        if logged:
            return self._writes.run(settle, deadline)
        with self._store.records(deadline=deadline) as records:
            return settle(records)

    def _retract(self, request: Request, entry: Entry) -> None:
        deadline = time.monotonic() + _RETRACTING_SECONDS
        with suppress(GalleryError), self._store.records(write=True, deadline=deadline) as records:
            journal.retract(records, request, entry)

    def _checked_for_sensor(self, decision: Decision, roster: Roster, probe: Probe | Refused) -> Decision:
        """Refuse another sensor's capture in a gallery without signatures, but never overrule a match.

        The capture has been compared by then, so its refusal still counts as a failure.
        """
        settings = roster.settings
        if isinstance(probe, Refused) or settings.signatures or not settings.geometry:
            return decision
        if (shape := probe.sample.image.shape) not in self._own_shapes:
            if not decision.matched and (
                refusal := signature.refusal(roster.matcher, probe.geometry, (), probe.sample)
            ):
                return replace(decision, entry=replace(decision.entry, reason=refusal.code), refusal=refusal)
            self._own_shapes.append(shape)
        return decision

    def _learn(
        self, roster: Roster, probe: Probe | Refused, decision: Decision, reader: str, deadline: float
    ) -> None:
        where = self._memory, roster.settings, reader
        if isinstance(probe, Refused):
            if probe.reading:
                probe.reading.teach_refused(*where)
        elif decision.matched:
            probe.reading.teach_known(*where, decision.matched.owner)
            if roster.settings.relearning:
                self._learn_signature(probe, deadline)
        else:
            probe.reading.teach_unknown(*where, probe.template, roster.matcher, roster.thresholds)

    def _learn_signature(self, probe: Probe, deadline: float) -> None:
        """After a reset, the first match shows what the sensor's captures look like."""
        with (
            suppress(GalleryError),
            self._store.records(write=True, deadline=min(deadline, soon())) as records,
        ):
            if records.settings.relearning and probe.suits(records.settings, probe.reader):
                images = [probe.reading.sample.image]
                records.save_settings(signature.learned(records.settings, images, probe.geometry))


def _overtaken(records: Records, roster: Roster, decision: Decision) -> bool:
    """A change to somebody else during the call counts as coming after it, so no import stalls a door."""
    changed = records.changed_since(roster.revision)
    return changed is None or decision.about in changed or records.settings != roster.settings
