"""The gallery as its users see it: opening it, and all that takes a capture."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Self, TypeVar

from openveinnet.capture import ImageSource, Kind, Pose
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.gallery.audit import events, permits
from openveinnet.gallery.audit.attempts import AttemptLog
from openveinnet.gallery.audit.events import Outcome
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import ComparedRefusal, NotEnrolledError
from openveinnet.gallery.names import clean_label, clean_name
from openveinnet.gallery.recognition.decisions import Decision
from openveinnet.gallery.recognition.enrolment import Enroller
from openveinnet.gallery.recognition.preview import Preview, preview_of
from openveinnet.gallery.recognition.probe import Probe, Refused, probe_of
from openveinnet.gallery.recognition.search import Index
from openveinnet.gallery.results import (
    Attempt,
    Enrolment,
    Identification,
    Verification,
)
from openveinnet.gallery.samples import read_sample, read_samples, sensor_geometry
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.site import Site
from openveinnet.gallery.storage.database import SILENT_SECONDS, Location, connect
from openveinnet.gallery.storage.store import Store
from openveinnet.gallery.upkeep import PathName, Upkeep, optional_path, storable
from openveinnet.matchers import (
    Matcher,
    ModelMatcher,
    shipped_matchers,
)

ATTEMPT_SECONDS = 5.0

_Answer = TypeVar("_Answer", Verification, Identification)


class Gallery(Site, Upkeep):
    """Enrolled fingers of one sensor, in a SQLite file or a PostgreSQL database.

    Threads may share an instance, and processes a location: each call sees every change that was
    acknowledged before it. A failure raises `InputError` or `CaptureRefusedError`; it is never a match.
    A capture is a path, a file's bytes or an array. `by` names the caller in the event log. Dirt is learned
    for each `by` or `door` by itself; all who give none are one reader.
    """

    def __init__(
        self,
        location: Location,
        *,
        create: bool = False,
        matcher: Matcher | PathName | None = None,
        key_file: PathName | None = None,
        read_only: bool = False,
    ) -> None:
        """Open a gallery or, with `create`, make it and its key if there is none.

        A new gallery stores `matcher`, or the default one, and uses it for ever after. So a name such
        as `default` opens a gallery of any model that it has ever stood for. `read_only` leaves a file
        as it is, even one of an older schema.
        """
        wanted = None if matcher is None else storable(matcher)
        self.store = Store(connect(location), optional_path(key_file), read_only=read_only)  # not API
        self._index, self._memory = Index(), Memory(self.store)
        try:
            self.store.open((lambda: wanted or storable("default")) if create else None)
            if wanted:
                self._check_matcher(wanted, matcher)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._memory.close()
        self.store.close()

    def load(self) -> None:
        """Load the model and the search index now, which the first search would otherwise wait for."""
        with self.store.records() as records:
            self._index.load(records, matcher := self.store.matcher(records))
        matcher.warm_up()

    def check_health(self) -> None:
        """Raises `GalleryError` if an attempt could not be decided and logged within seconds."""
        self.load()
        with self.store.database.transaction(write=True, wait=SILENT_SECONDS + 2):
            pass

    def enroll(
        self,
        name: str,
        images: ImageSource | Sequence[ImageSource],
        finger: str | None = None,
        *,
        keep_images: bool = False,
        force: bool = False,
        kind: Kind | None = None,
        pose: Pose | None = None,
        by: str | None = None,
    ) -> Enrolment:
        """Add captures of one finger: all of them, durably, or none.

        Raises `ConflictError`, unless `force` is set, if they disagree with each other or with the finger's
        earlier captures, or if the finger is enrolled under another name.
        """
        name, finger, samples = clean_name(name), clean_label(finger), read_samples(images)
        enroller = Enroller(self.store, self._index, self._memory, name, finger, by, force)
        return enroller.enroll(samples, kind, pose, keep_images=keep_images)

    def verify(
        self,
        name: str,
        image: ImageSource,
        finger: str | None = None,
        *,
        fmr: float | None = None,
        door: str | None = None,
    ) -> Verification:
        """Check a claim against all the person's references, or those of one finger.

        `fmr` holds for the whole attempt. It defaults to the calibrated rate, or to 1 in a million. A finger
        that the person's rules deny, now and at this `door`, is no match.
        """
        name, finger = clean_name(name), clean_label(finger)
        return self._ruled("verify", image, door, lambda decision: decision.verify(name, finger, fmr))

    def identify(
        self,
        image: ImageSource,
        *,
        fpir: float | None = None,
        shortlist: int | None = None,
        door: str | None = None,
    ) -> Identification:
        """Find whose finger this is. A stranger is given a name at the rate `fpir` at most, by default 1e-4.

        Of more than `shortlist` references, only that many with the nearest embeddings are scored. Someone
        whom the rules deny, now and at this `door`, is not named.
        """
        return self._ruled("identify", image, door, lambda decision: decision.identify(fpir, shortlist))

    def read(self, image: ImageSource, *, by: str | None = None, deadline: float | None = None) -> Probe:
        """Make the template now, for an `attempt` by the same door. Nothing is compared or logged."""
        sample, reader = read_sample(image), clean_name(by) if by else ""
        with self.store.records() as records:
            matcher, earlier = self.store.matcher(records), self._memory.recall(records, reader)
        try:
            return probe_of(sample, matcher, records.settings, reader, earlier)
        except Refused as refused:
            raise refused.refusal from None

    def attempt(
        self,
        image: ImageSource | Probe,
        name: str | None = None,
        finger: str | None = None,
        *,
        by: str,
        policy: AttemptPolicy | None = None,
        trusted: bool = False,
        deadline: float | None = None,
    ) -> Attempt:
        """Decide for the door `by`: verify `name` or, without one, identify. The outcome is logged first.

        Raises `LockedOutError` after too many failures, which `verify` and `identify` never do. A name that
        is not enrolled is no match. A `trusted` caller is never locked out, and gets `NotEnrolledError`.
        """
        policy, claim = policy or AttemptPolicy(), None if name is None else clean_name(name)
        door = clean_name(by)
        if deadline is None:
            self.load()
            deadline = time.monotonic() + ATTEMPT_SECONDS
        attempt = AttemptLog(self.store, policy, door, claim, trusted, deadline)
        decision: Verification | Identification | None = None
        try:
            finger = clean_label(finger) if claim else None
            with self._deciding(image, door) as deciding:
                if claim:
                    decision = deciding.verify(claim, finger, policy.fmr)
                else:
                    decision = deciding.identify(policy.fpir, policy.shortlist)
        except CaptureRefusedError as refusal:
            failure: Outcome = "no match" if claim else "unknown"
            attempt.settle(
                failure if isinstance(refusal, ComparedRefusal) else "refused", claim, refusal.code
            )
            raise
        except NotEnrolledError:
            if trusted:
                raise
        admitted = decision.name if decision else None
        outcome: Outcome = "match" if admitted else "no match" if claim else "unknown"
        quality = None if decision is None else decision.quality
        if (denial := attempt.settle(outcome, admitted or claim)) and decision is not None:
            return Attempt("denied", None, decision.denied(denial), denial, quality)
        return Attempt(outcome, admitted, decision, None, quality)

    def label_of(
        self, name: str, images: ImageSource | Sequence[ImageSource], *, by: str | None = None
    ) -> str | None:
        """The label under which this person has the finger already. It is no decision, and is not logged."""
        name = clean_name(name)
        for sample in read_samples(images):
            with self._deciding(sample.image, by) as deciding:
                if verification := deciding.verify(name, None, None, learn=False):
                    return verification.finger
        return None

    def check_policy(self, policy: AttemptPolicy, kind: Kind | None = None, pose: Pose | None = None) -> None:
        """Raises `InputError` now for rates or a geometry that would fail every attempt."""
        with self.store.records() as records:
            thresholds = self.store.thresholds(records)
            thresholds.for_attempt(policy.fmr or thresholds.fmr, 1, "FMR")
            if policy.fpir:
                thresholds.for_attempt(policy.fpir, 1, "FPIR")
            if records.settings.geometry:
                sensor_geometry(self.store.matcher(records), records.settings, [], kind, pose)

    def preview(
        self, image: ImageSource, *, kind: Kind | None = None, pose: Pose | None = None, by: str | None = None
    ) -> Preview:
        """The crop, and why the capture would be refused. Nothing is compared or stored."""
        return preview_of(self.store, self._memory, image, kind, pose, by or "")

    @contextmanager
    def _deciding(self, image: ImageSource | Probe, door: str | None) -> Iterator[Decision]:
        reader = door or ""
        sample = image.sample if isinstance(image, Probe) else read_sample(image)
        with self.store.records() as records:
            settings = records.settings
            if not (isinstance(image, Probe) and image.suits(settings, reader)):
                try:
                    earlier = self._memory.recall(records, reader)
                    image = probe_of(sample, self.store.matcher(records), settings, reader, earlier)
                except Refused as refused:
                    if refused.reading:
                        refused.reading.teach_refused(self._memory, settings, reader)
                    raise refused.refusal from None
            yield Decision(self.store, self._index, self._memory, records, image)

    def _ruled(
        self, action: str, image: ImageSource, door: str | None, decide: Callable[[Decision], _Answer]
    ) -> _Answer:
        """Released programs open doors on `verify` and `identify`, so these obey the rules too."""
        door = None if door is None else clean_name(door, "a door's name")
        with self._deciding(image, door) as deciding:
            decision = decide(deciding)
            named = decision.name if decision else None
            denial = permits.denial(deciding.records, named, door) if named else None
        if not denial:
            return decision
        with self.store.records(write=True) as records:
            events.note(records, door, action, decision.name, "denied", denial)
        return decision.denied(denial)

    def _check_matcher(self, wanted: ModelMatcher, given: Matcher | PathName | None) -> None:
        with self.store.records() as records:
            kept = records.settings.matcher
        # A released program may have loaded the matcher by that name itself.
        former = () if isinstance(given, os.PathLike) else shipped_matchers(wanted.name)
        if not any(matcher.model_identity() == kept for matcher in chain([wanted], former)):
            raise InputError(
                f"{records.name} keeps the matcher that it was made with, which is not this "
                f"{wanted.name}; leave out --matcher, or change it with `gallery migrate`"
            )
