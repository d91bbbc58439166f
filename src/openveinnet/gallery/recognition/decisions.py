"""Verify and identify: clean the probe, score it, check it against known impostors, and learn from it."""

from collections.abc import Sequence

from openveinnet.errors import InputError
from openveinnet.gallery.audit.policy import CLAIM_FMR, SEARCH_FPIR
from openveinnet.gallery.errors import ComparedRefusal
from openveinnet.gallery.recognition.probe import Probe
from openveinnet.gallery.recognition.search import SHORTLIST, Index, search
from openveinnet.gallery.results import Identification, Verification
from openveinnet.gallery.sensor import cohort, signature
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage.records import Records, Reference, stacked
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers.thresholds import check_rate

CANDIDATES = 5


class Decision:
    """On one capture, within one transaction. Raises `CaptureRefusedError` before any name is looked up."""

    def __init__(self, store: Store, index: Index, memory: Memory, records: Records, probe: Probe) -> None:
        self._memory, self.records, self._sample, self._reader = memory, records, probe.sample, probe.reader
        self._index = index
        self._matcher, self._thresholds = store.matcher(records), store.thresholds(records)
        self._geometry, self._reading, self._probe = probe.geometry, probe.reading, probe.template

    def verify(self, name: str, finger: str | None, fmr: float | None, *, learn: bool = True) -> Verification:
        records, thresholds = self.records, self._thresholds
        references: Sequence[Reference] = [r for r in records.of_person(name) if finger in (None, r.finger)]
        if not references:
            self._conclude(None)
            raise records.not_enrolled(name, finger)
        usual = thresholds.fmr if records.settings.calibration else CLAIM_FMR
        rate = usual if fmr is None else fmr
        threshold, extrapolated = thresholds.for_attempt(rate, len(references), "FMR")
        scores = self._matcher.compare(self._probe[None], stacked(references))[0]
        best, score = references[scores.argmax()], float(scores.max())
        claimed = best.person_id, best.finger
        others, window = cohort.cohort_of(records, best.id, claimed), self._reading.window(claimed)
        threshold += cohort.rise(
            self._matcher, thresholds, self._probe, stacked([best])[0], others, window=window
        )
        match = score >= threshold
        if learn:
            self._conclude(best if match else None)
        return Verification(
            match, name, best.finger, score, threshold, len(references), extrapolated, None, *self._remarks()
        )

    def identify(self, fpir: float | None, shortlist: int | None) -> Identification:
        shortlist = SHORTLIST if shortlist is None else shortlist
        check_rate(fpir, "FPIR")
        if shortlist < 1:
            raise InputError(f"the shortlist needs at least one place, not {shortlist}")
        found = search(
            self.records,
            self._index,
            self._matcher,
            self._thresholds,
            self._probe,
            shortlist,
            reading=self._reading,
        )
        if found is None:
            self._conclude(None)
            return Identification(None, None, None, (), 0, False, None, *self._remarks())
        if fpir is None:
            theirs = len(self.records.of_person(found.best.name))
            fpir = min(SEARCH_FPIR, CLAIM_FMR * found.references / theirs)
        threshold, extrapolated = self._thresholds.for_attempt(fpir, found.references, "FPIR")
        threshold += found.rise
        best = found.best if found.candidates[0].score >= threshold else None
        self._conclude(best)
        name, finger = (best.name, best.finger) if best else (None, None)
        candidates = found.candidates[:CANDIDATES]
        return Identification(
            name, finger, threshold, candidates, found.references, extrapolated, None, *self._remarks()
        )

    def _conclude(self, matched: Reference | None) -> None:
        where = self._memory, self.records.settings, self._reader
        settings, shapes = self.records.settings, self._memory.own_shapes
        if matched:
            self._reading.teach_known(*where, (matched.person_id, matched.finger), self._probe)
        else:
            self._reading.teach_unknown(*where, self._probe, self._matcher, self._thresholds)
        # A gallery from before signatures has only detection to go by, which must not overrule a match.
        if settings.geometry and not settings.signatures and self._sample.image.shape not in shapes:
            if not matched and (
                refusal := signature.refusal(self._matcher, self._geometry, (), self._sample)
            ):
                raise ComparedRefusal(*refusal.args, code=refusal.code)
            shapes.append(self._sample.image.shape)

    def _remarks(self) -> tuple[float | None, bool]:
        return self._matcher.capture_quality(self._probe), self._reading.cleaned
