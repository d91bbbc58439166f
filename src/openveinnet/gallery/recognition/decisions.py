"""Decide on a probe. This is a pure function of a roster and a time: it has no database and no clock."""

from dataclasses import dataclass, replace
from datetime import datetime

from openveinnet.gallery.audit import permits
from openveinnet.gallery.audit.journal import Entry, Request
from openveinnet.gallery.audit.policy import CLAIM_FMR, SEARCH_FPIR
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.recognition.probe import Probe, Refused
from openveinnet.gallery.recognition.roster import Member, Roster, StaleError
from openveinnet.gallery.recognition.search import Scores
from openveinnet.gallery.results import Attempt, Candidate, Identification, Verification
from openveinnet.gallery.storage.records import Reference
from openveinnet.support.errors import CaptureRefusedError

CANDIDATES = 5


@dataclass(frozen=True)
class Decision:
    entry: Entry
    about: int | None = None
    """The id of the person who was claimed or recognised. The decision falls if they change."""
    answer: Verification | Identification | None = None
    """None if the capture is refused, or the claim is to a finger that is not enrolled."""
    matched: Reference | None = None
    """Even if the rules deny its owner."""
    refusal: CaptureRefusedError | None = None
    card: str | None = None
    """Of the person who is let in."""

    def as_attempt(self, quality: float | None) -> Attempt:
        entry = self.entry
        admitted = entry.name if entry.outcome == "match" else None
        return Attempt(entry.outcome, admitted, self.answer, entry.reason, quality, self.card)


def decide(roster: Roster, probe: Probe | Refused, request: Request, now: float) -> Decision:
    """`now` is in Unix time. A refusal comes first, so that it tells nothing of who is enrolled."""
    member = roster.member(request.claim) if request.claim else None
    if request.card:
        member = roster.holder(request.card)
    claim = member.name if member else request.claimed
    failed = Decision(Entry(now, request.failure, claim), member.id if member else None)
    if isinstance(probe, Refused):
        return replace(failed, entry=Entry(now, "refused", claim, probe.error.code), refusal=probe.error)
    answer: Verification | Identification
    if not claim:
        answer, matched, member = _identify(roster, probe, request)
    elif member and (references := _claimed(member, request.finger)):
        answer, matched = _verify(roster, probe, references, request.policy.fmr)
    else:
        return failed
    if not (matched and member):
        return replace(failed, answer=answer)
    if member.rules is None:
        raise permits.damaged(member.name)
    moment = datetime.fromtimestamp(now, permits.site_zone(roster.settings))
    lacks_card = roster.settings.door(request.door).needs_card and not request.card
    if denial := member.rules.denial(request.door, moment) or ("card_required" if lacks_card else None):
        return Decision(Entry(now, "denied", member.name, denial), member.id, answer.denied(denial), matched)
    return Decision(Entry(now, "match", member.name), member.id, answer, matched, card=member.card)


def _claimed(member: Member, finger: str | None) -> list[Reference]:
    if member.damage:
        raise GalleryError(member.damage)
    return [reference for reference in member.references if finger in (None, reference.finger)]


def _verify(
    roster: Roster, probe: Probe, references: list[Reference], fmr: float | None
) -> tuple[Verification, Reference | None]:
    thresholds, scores = roster.thresholds, Scores(roster, probe.template)
    rate = fmr or (thresholds.fmr if roster.settings.calibration else CLAIM_FMR)
    threshold, extrapolated = thresholds.for_attempt(rate, len(references), "FMR")
    # Each call of the matcher costs as much as ten pairs, so the likely cohort goes along.
    likely = [other for r in (references[0], references[-1]) for other in roster.cohort(r.id, r.owner)]
    score, best = max(
        zip(scores.of([*references, *likely]), references, strict=False), key=lambda pair: pair[0]
    )
    threshold += scores.rise(best, suspect=probe.reading.suspect)
    match, remarks = score >= threshold, (probe.quality, probe.reading.cleaned)
    answer = Verification(
        match, best.name, best.finger, score, threshold, len(references), extrapolated, None, *remarks
    )
    return answer, best if match else None


def _identify(
    roster: Roster, probe: Probe, request: Request
) -> tuple[Identification, Reference | None, Member | None]:
    """The nearest references are scored first, and the others only if none of those matches."""
    ids, count = roster.nearest(probe.template, request.policy.shortlist)
    scores, remarks = Scores(roster, probe.template), (probe.quality, probe.reading.cleaned)
    answer = Identification(None, None, None, (), 0, False, None, *remarks)
    for ranking in scores.rankings(ids):
        score, best = ranking[0]
        if (member := roster.member(best.name)) is None or member.id != best.person_id:
            raise StaleError
        as_a_claim = CLAIM_FMR * count / max(len(_claimed(member, None)), 1)
        rate = request.policy.fpir or min(SEARCH_FPIR, as_a_claim)
        threshold, extrapolated = roster.thresholds.for_attempt(rate, count, "FPIR")
        threshold += scores.rise(best, suspect=probe.reading.suspect)
        candidates = tuple(Candidate(r.name, r.finger, each) for each, r in ranking[:CANDIDATES])
        answer = Identification(None, None, threshold, candidates, count, extrapolated, None, *remarks)
        if score >= threshold:
            return replace(answer, name=best.name, finger=best.finger), best, member
    return answer, None, None
