"""Add captures to a finger, if they agree with each other and belong to nobody else."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from openveinnet.capture import Geometry, Kind, Pose
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import lookalikes
from openveinnet.gallery.audit import events
from openveinnet.gallery.errors import ConflictError, GalleryError
from openveinnet.gallery.recognition.roster import Roster, StaleError
from openveinnet.gallery.recognition.rosters import SHORTLIST, Rosters
from openveinnet.gallery.recognition.search import Scores
from openveinnet.gallery.results import Enrolment
from openveinnet.gallery.samples import MAX_CAPTURES, Sample, described, sensor_geometry
from openveinnet.gallery.sensor import cohort, signature
from openveinnet.gallery.sensor.cleaning import Reading
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.sensor.sighting import Sighting
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records, Reference, stacked
from openveinnet.gallery.storage.settings import Settings
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import ModelMatcher
from openveinnet.support.errors import CaptureRefusedError, InputError

MAX_FINGERS = 10
FIRST_LABEL = "default"

# How often another finger passes for this one. Lenient, as varied captures make the best references.
_AGREEMENT_FMR = 1e-3
# How often a new finger is mistaken for one of those enrolled. Strict, as a mistake turns a person away.
_DUPLICATE_FPIR = 1e-4
# For each comparison with the person's own other fingers, which are a little more alike than strangers'.
_TWIN_FMR = 1e-7
_TURNED = 2  # captures that are also looked for turned round

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewCapture:
    """A capture to enrol. `title` names it in messages, and `image` is set if it is to be kept."""

    title: str
    template: Bytes
    image: bytes | None
    digest: str
    turned: Bytes | None
    """The template of the finger pointing the other way, to look for among the enrolled."""
    reading: Reading


@dataclass(frozen=True)
class Enroller:
    """One enrolment. Its checks run on a roster, and again if the gallery changes before the write."""

    store: Store
    rosters: Rosters
    memory: Memory
    name: str
    finger: str | None
    by: str | None
    force: bool
    same_person: bool
    """Whether the caller vouches that whoever has this name already is the owner of the captures."""

    def enroll(
        self, samples: list[Sample], kind: Kind | None, pose: Pose | None, *, keep_images: bool
    ) -> Enrolment:
        reader, prepared_for = self.by or "", None
        while True:
            roster = self.rosters.current(reader)
            with suppress(StaleError):
                theirs = self._theirs(roster)
                if (settings := roster.settings) != prepared_for:
                    geometry, captures = self._read(roster, theirs, samples, kind, pose, keep_images)
                    prepared_for = settings
                    continue  # that took a while, so the checks get a fresh roster
                if not self.force:
                    self._check(roster, theirs, captures)
                # So two callers cannot enrol one finger under two names.
                with self.store.records(write=True) as records:
                    if records.settings != settings or not (
                        self.force or records.revision == roster.revision
                    ):
                        raise StaleError
                    result, person_id = self._add(records, roster.matcher, captures, geometry)
                break
        # Every reader may use what an enrolment teaches, as the references carry the same dirt.
        captures[0].reading.teach_known(
            self.memory, settings, reader, (person_id, result.finger), enrolled=True
        )
        self.memory.flush()
        if settings.geometry is None:
            log.info("The sensor is taken to give %s.", described(geometry))
        return result

    def _theirs(self, roster: Roster) -> Sequence[Reference]:
        if (member := roster.member(self.name)) and member.damage:
            raise GalleryError(member.damage)
        return member.references if member else ()

    def _read(
        self,
        roster: Roster,
        theirs: Sequence[Reference],
        samples: list[Sample],
        kind: Kind | None,
        pose: Pose | None,
        keep_images: bool,
    ) -> tuple[Geometry, list[NewCapture]]:
        matcher, settings = roster.matcher, roster.settings
        own = {reference.owner for reference in theirs if self.finger in (None, reference.finger)}
        earlier = [s for s in self.memory.recall(settings, self.by or "") if s.finger not in own]
        try:
            geometry = sensor_geometry(matcher, settings, [sample.image for sample in samples], kind, pose)
            detect = not (kind or pose)
            return geometry, self._prepare(matcher, settings, geometry, earlier, samples, keep_images, detect)
        except CaptureRefusedError as refusal:
            if self.by is not None:
                with self.store.records(write=True) as records:
                    events.note(records, self.by, "enroll", outcome="refused", reason=refusal.code)
            raise

    def _prepare(
        self,
        matcher: ModelMatcher,
        settings: Settings,
        geometry: Geometry,
        earlier: list[Sighting],
        samples: list[Sample],
        keep_images: bool,
        detect: bool,
    ) -> list[NewCapture]:
        """Without `detect` the caller has stated the geometry, and is believed."""
        captures: list[NewCapture] = []
        for sample in samples:
            reading = Reading(sample, geometry, earlier, enrolling=True)
            try:
                template = signature.own_template(matcher, settings, geometry, reading.sample, detect=detect)
            except CaptureRefusedError as refusal:
                if refusal.code != signature.CODE:
                    reading.teach_refused(self.memory, settings, self.by or "")
                raise
            unsigned = settings.geometry and not settings.signatures
            if unsigned and (other := signature.refusal(matcher, geometry, (), sample, detect=detect)):
                raise other
            turned = None
            if not self.force and len(captures) < _TURNED:
                with suppress(CaptureRefusedError):
                    turned = matcher.extract(np.ascontiguousarray(reading.sample.image[::-1, ::-1]), geometry)
            image, digest = sample.to_png() if keep_images else None, sample.digest(settings.gallery_id)
            captures.append(NewCapture(sample.title, template, image, digest, turned, reading))
        return captures

    def _check(self, roster: Roster, theirs: Sequence[Reference], captures: list[NewCapture]) -> None:
        label = _choose_label(self.name, self.finger, theirs)
        enrolled = [reference for reference in theirs if reference.finger == label]
        if new := _split(enrolled, captures)[0]:
            twin = None if enrolled and self.same_person else _own_twin(roster, theirs, captures)
            if theirs and not (self.same_person or twin):
                raise _name_taken(self.name)
            others = (
                roster.cohort(enrolled[0].id, enrolled[0].owner) if enrolled else roster.cohort(None, None)
            )
            _check_agreement(roster, enrolled, new, captures, others)
            if twin and not enrolled:  # or removing one label would leave the finger to open by the other
                message = f"this finger is already enrolled for {self.name}, labelled {twin.finger}"
                raise ConflictError(message, code="other_label", label=twin.finger)
            _check_unclaimed(roster, self.name, new)

    def _add(
        self, records: Records, matcher: ModelMatcher, captures: list[NewCapture], geometry: Geometry
    ) -> tuple[Enrolment, int]:
        """Also returns the person's id."""
        name, theirs = self.name, records.of_person(self.name)
        label = _choose_label(name, self.finger, theirs)
        enrolled = [reference for reference in theirs if reference.finger == label]
        if theirs and self.force and not self.same_person:
            raise _name_taken(name)
        if records.person_id(name) is None:
            lookalikes.check_new_name(records, name)
        if not enrolled:
            lookalikes.check_new(label, (reference.finger for reference in theirs), "a finger's label")
        new, repeated = _split(enrolled, captures)
        for reference, capture in repeated.items():
            if capture.image:
                records.rewrite(reference, capture.image)
        if new:
            _save_sensor(records, geometry, new)
            records.add(name, label, [(c.template.tobytes(), c.image) for c in new], [c.digest for c in new])
        events.note(records, self.by, "enroll", name, reason="forced" if self.force else None)
        person_id, qualities = (
            records.person_id(name),
            (matcher.capture_quality(c.template) for c in captures),
        )
        assert person_id is not None
        return Enrolment(name, label, len(new), len(enrolled) + len(new), tuple(qualities)), person_id


def _split(
    enrolled: list[Reference], captures: list[NewCapture]
) -> tuple[list[NewCapture], dict[Reference, NewCapture]]:
    """The new captures, and those that the finger has already, so that a call can be repeated safely."""
    repeated = {}
    new = {capture.template.tobytes(): capture for capture in captures}
    templates = {capture.digest: template for template, capture in new.items()}
    for reference in enrolled:
        if known := new.pop(templates.get(reference.digest or "", reference.template), None):
            repeated[reference] = known
    if (total := len(enrolled) + len(new)) > MAX_CAPTURES:
        raise InputError(f"a finger holds up to {MAX_CAPTURES} captures, and this one would have {total}")
    return list(new.values()), repeated


def _save_sensor(records: Records, geometry: Geometry, new: list[NewCapture]) -> None:
    """A gallery that has captures but no signatures gets none: they could shut those people out."""
    settings = replace(records.settings, geometry=geometry)
    if settings.signatures or settings.relearning or not records.last_id(schema.captures):
        settings = signature.learned(settings, [capture.reading.sample.image for capture in new], geometry)
    if settings != records.settings:
        records.save_settings(settings)


def _choose_label(name: str, finger: str | None, theirs: Sequence[Reference]) -> str:
    """Without a label, captures join the person's only finger."""
    labels = list(dict.fromkeys(reference.finger for reference in theirs))
    if finger is None and len(labels) > 1:
        raise InputError(f"{name} has several fingers ({', '.join(labels)}); give the label of one")
    label = finger or (labels[0] if labels else FIRST_LABEL)
    if label not in labels and len(labels) >= MAX_FINGERS:
        raise InputError(f"{name} has {MAX_FINGERS} fingers enrolled, which is the limit")
    return label


def _check_agreement(
    roster: Roster,
    enrolled: list[Reference],
    new: list[NewCapture],
    given: list[NewCapture],
    others: list[Reference],
) -> None:
    """Each new capture must match an enrolled one, or else the most others, directly or through new ones."""
    known, probes = len(enrolled), np.stack([capture.template for capture in new])
    templates = np.concatenate([stacked(enrolled), probes]) if enrolled else probes
    linked = np.eye(len(templates), dtype=bool)
    linked[:known, :known] = True
    least = roster.thresholds.nearest(_AGREEMENT_FMR / max(len(templates) - 1, 1))
    rises = np.array([[cohort.rise(roster.thresholds, Scores(roster, probe).of(others))] for probe in probes])
    linked[known:] |= roster.matcher.compare(probes, templates) >= least + rises
    linked = np.linalg.matrix_power(linked | linked.T, len(templates))
    sizes = linked.sum(axis=1)
    anchor = 0 if enrolled else int(sizes.argmax())
    odd = [capture for capture, joined in zip(new, linked[anchor, known:], strict=True) if not joined]
    if not odd:
        return
    strays = {capture.template.tobytes() for capture in odd}
    places = tuple(place for place, capture in enumerate(given) if capture.template.tobytes() in strays)
    if not enrolled:
        tied = (sizes == sizes.max()).sum() > sizes.max()
        raise ConflictError(
            f"{odd[0].title} does not show the same finger as {new[anchor].title}; "
            "enrol one finger at a time",
            code="captures_disagree",
            captures=() if tied else places,
        )
    raise ConflictError(
        f"{odd[0].title} does not match the finger of {enrolled[0].name} labelled {enrolled[0].finger}; "
        "take it again or, for another finger of the same person, give another label",
        code="not_this_finger",
        captures=places,
    )


def _name_taken(name: str) -> ConflictError:
    return ConflictError(f"{name} is enrolled with other fingers", code="name_taken")


def _own_twin(roster: Roster, theirs: Sequence[Reference], given: list[NewCapture]) -> Reference | None:
    """The person's reference that one of the captures matches, pointing either way."""
    if not theirs:
        return None
    probes = [capture.template for capture in given] + [c.turned for c in given if c.turned is not None]
    scores = roster.matcher.compare(np.stack(probes), stacked(theirs))
    probe, best = divmod(int(scores.argmax()), len(theirs))
    least, twin = roster.thresholds.nearest(_TWIN_FMR), theirs[best]
    matches = scores.max() >= least and scores.max() >= least + Scores(roster, probes[probe]).rise(twin)
    return twin if matches else None


def _check_unclaimed(roster: Roster, name: str, new: list[NewCapture]) -> None:
    probes = [(capture.template, "") for capture in new]
    probes += [(c.turned, ", pointing the other way") for c in new if c.turned is not None]
    for probe, how in probes:
        (ids, count), scores = roster.nearest(probe, SHORTLIST), Scores(roster, probe)
        for ranking in scores.rankings(ids):
            least = roster.thresholds.nearest(_DUPLICATE_FPIR / (count * len(new)))
            for score, rival in [entry for entry in ranking[:2] if entry[1].name != name][:1]:
                if score >= least and score >= least + scores.rise(rival):
                    raise ConflictError(
                        f"this finger is already enrolled for {rival.name}, labelled {rival.finger}{how}",
                        code="finger_taken",
                    )
