"""The gallery as its users see it: opening it, and all that takes a capture. Its bases do the rest."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np

from openveinnet.capture import ImageSource, Kind, Pose
from openveinnet.datasets import Dataset, load_dataset
from openveinnet.gallery.administration.backups import Backups
from openveinnet.gallery.administration.doors import DoorMarks
from openveinnet.gallery.administration.editing import Editing
from openveinnet.gallery.administration.groups import Groups
from openveinnet.gallery.administration.info import Summary
from openveinnet.gallery.administration.keys import AccessKeys
from openveinnet.gallery.administration.log import Log
from openveinnet.gallery.administration.maintenance import Maintenance, storable
from openveinnet.gallery.administration.monitoring import Monitoring
from openveinnet.gallery.administration.people import People
from openveinnet.gallery.administration.readers import Readers
from openveinnet.gallery.audit import events
from openveinnet.gallery.audit.journal import Request, Standing
from openveinnet.gallery.audit.lockout import Locks
from openveinnet.gallery.audit.policy import CLAIM_FMR, AttemptPolicy
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.names import clean_card, clean_label, clean_name
from openveinnet.gallery.recognition.decider import Decider
from openveinnet.gallery.recognition.decisions import decide
from openveinnet.gallery.recognition.enrolment import Enroller
from openveinnet.gallery.recognition.preview import Preview, preview_of
from openveinnet.gallery.recognition.probe import Probe, Refused
from openveinnet.gallery.recognition.roster import StaleError
from openveinnet.gallery.recognition.rosters import Rosters
from openveinnet.gallery.results import Attempt, Calibration, Enrolment, Identification, Verification
from openveinnet.gallery.samples import read_sample, read_samples, sensor_geometry
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.storage.database import Location, soon
from openveinnet.gallery.storage.locations import PathName, connect, optional_path
from openveinnet.gallery.storage.sharing import SharedTransactions
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import (
    DEFAULT_FMR,
    Matcher,
    ModelMatcher,
    model_matcher,
)
from openveinnet.matchers.revisions import with_newest_scoring
from openveinnet.matchers.shipped import MOVING_NAMES
from openveinnet.support.errors import InputError


class Gallery(
    People,
    Groups,
    DoorMarks,
    Monitoring,
    Editing,
    Log,
    Locks,
    AccessKeys,
    Readers,
    Summary,
    Backups,
    Maintenance,
):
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

        A new gallery stores `matcher`, or the default one, and uses it for ever after. So `default` opens
        a gallery of any model, while another name or a path must be the gallery's own. `read_only` leaves a
        file as it is, even one of an older schema.
        """
        wanted = None if matcher is None else storable(matcher)
        self.store = Store(connect(location), optional_path(key_file), read_only=read_only)  # not API
        self._memory, self._loaded = Memory(self.store), False
        self._reads = SharedTransactions(self.store, write=False)
        self._rosters = Rosters(self.store, self._memory)
        self._decider = Decider(self.store, self._rosters, self._memory)
        try:
            self.store.open((lambda: wanted or storable("default")) if create else None)
            if wanted:
                self._check_matcher(wanted)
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
        """Load the model and the roster now, which the first decision would otherwise wait for."""
        roster = self._rosters.current()
        with suppress(StaleError):
            roster.nearest(np.zeros(roster.matcher.model.embedding_size, np.uint8), 1)
        roster.matcher.warm_up()
        self._loaded = True

    def check_health(self) -> None:
        """Raises `GalleryError`, within 5 s, if an attempt could not be decided and logged in that time."""
        deadline = soon()
        roster = self._rosters.current(deadline=deadline)
        with suppress(StaleError):
            roster.nearest(np.zeros(roster.matcher.model.embedding_size, np.uint8), 1)
        with self.store.database.transaction(write=True, deadline=deadline):
            pass

    def enroll(
        self,
        name: str,
        images: ImageSource | Sequence[ImageSource],
        finger: str | None = None,
        *,
        keep_images: bool = False,
        force: bool = False,
        same_person: bool = True,
        kind: Kind | None = None,
        pose: Pose | None = None,
        by: str | None = None,
    ) -> Enrolment:
        """Add captures of one finger: all of them, durably, or none.

        Raises `ConflictError`, unless `force` is set, if they disagree with each other or with the finger's
        earlier captures, or if the finger is enrolled under another name or label. Without `same_person`,
        a name that is taken is a conflict too, unless that person has this finger.
        """
        name, finger, samples = clean_name(name), clean_label(finger), read_samples(images)
        enroller = Enroller(self.store, self._rosters, self._memory, name, finger, by, force, same_person)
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
        policy = AttemptPolicy(fmr=fmr)
        request = Request(_door(door), clean_name(name), clean_label(finger), policy, "plain")
        answer = self._plain(image, request)
        assert isinstance(answer, Verification)
        return answer

    def identify(
        self,
        image: ImageSource,
        *,
        fpir: float | None = None,
        shortlist: int | None = None,
        door: str | None = None,
    ) -> Identification:
        """Find whose finger this is. A stranger is given a name at the rate `fpir` at most, by default 1e-4.

        With a `shortlist`, only that many references with the nearest embeddings are scored. Someone whom
        the rules deny, now and at this `door`, is not named.
        """
        request = Request(_door(door), None, None, AttemptPolicy(fpir=fpir, shortlist=shortlist), "plain")
        answer = self._plain(image, request)
        assert isinstance(answer, Identification)
        return answer

    def read(self, image: ImageSource, *, by: str | None = None, deadline: float | None = None) -> Probe:
        """Make the template now, for an `attempt` by the same door. Nothing is compared or logged."""
        reader = _door(by) or ""
        roster = self._rosters.recent(reader) or self._rosters.current(reader, self._deadline(deadline))
        if isinstance(probe := self._decider.probe(read_sample(image), roster, reader), Refused):
            raise probe.error
        return probe

    def attempt(
        self,
        image: ImageSource | Probe,
        name: str | None = None,
        finger: str | None = None,
        *,
        by: str,
        card: str | None = None,
        policy: AttemptPolicy | None = None,
        trusted: bool = False,
        deadline: float | None = None,
    ) -> Attempt:
        """Decide for the door `by`: verify `name` or the holder of `card`, or else identify; then log it.

        Raises `LockedOutError` after too many failures, which `verify` and `identify` never do, and
        `TooLateError` past the `deadline`, which is by `time.monotonic` and by default 5 s away. A name or
        card that nobody has is no match. A `trusted` caller only makes a trial: it is no entry and no
        failure, is never locked out, and gets `NotEnrolledError`.
        """
        if name is not None and card is not None:
            raise InputError("claim either by a name or by a card")
        if name is None and card is None and finger is not None:
            raise InputError("a finger's label needs a name to go with it")
        claim, policy = None if name is None else clean_name(name), policy or AttemptPolicy()
        card = None if card is None else clean_card(card)
        standing: Standing = "trial" if trusted else "door"
        request = Request(clean_name(by), claim, clean_label(finger), policy, standing, card)
        deadline = self._deadline(deadline)
        return self._decider.attempt(
            image if isinstance(image, Probe) else read_sample(image), request, deadline
        )

    def label_of(
        self, name: str, images: ImageSource | Sequence[ImageSource], *, by: str | None = None
    ) -> str | None:
        """The label under which this person has the finger already. It is no decision, and is not logged."""
        request, reader = Request(by, clean_name(name), None, AttemptPolicy(), "plain"), by or ""
        for sample in read_samples(images):
            roster = self._rosters.current(reader)
            decision = decide(roster, self._decider.probe(sample, roster, reader), request, time.time())
            if decision.refusal:
                raise decision.refusal
            if decision.matched:
                return decision.matched.finger
        return None

    def check_policy(self, policy: AttemptPolicy, kind: Kind | None = None, pose: Pose | None = None) -> None:
        """Raises `InputError` now for rates or a geometry that would fail every attempt."""
        roster = self._rosters.current()
        roster.thresholds.for_attempt(policy.fmr or CLAIM_FMR, 1, "FMR")
        if policy.fpir:
            roster.thresholds.for_attempt(policy.fpir, 1, "FPIR")
        if roster.settings.geometry:
            sensor_geometry(roster.matcher, roster.settings, [], kind, pose)

    def preview(
        self, image: ImageSource, *, kind: Kind | None = None, pose: Pose | None = None, by: str | None = None
    ) -> Preview:
        """The crop, and why the capture would be refused. Nothing is compared or stored."""
        roster = self._rosters.current(reader := by or "")
        return preview_of(roster, self._memory.recall(roster.settings, reader), image, kind, pose)

    def calibrate(
        self,
        dataset: Dataset | PathName,
        fmr: float = DEFAULT_FMR,
        *,
        save: bool = True,
        kind: Kind | None = None,
        pose: Pose | None = None,
        progress: bool = False,
    ) -> Calibration:
        """Replace the model's thresholds by ones measured on `dataset`, and make `fmr` the default rate.

        The captures are not stored. Raises `InputError` if they are too few for `fmr`.
        """
        from openveinnet.evaluation.extraction import sample_images  # slow to import, for a door
        from openveinnet.gallery.recognition import calibration

        with self.store.records() as records:
            settings, model = records.settings, self.store.matcher(records).model
        identity = with_newest_scoring(settings.matcher)
        matcher = model_matcher(model, settings.matcher_name, identity.scoring_key)
        if not isinstance(dataset, Dataset):
            crops = (settings.geometry.kind if settings.geometry else kind) == "crop"
            dataset = load_dataset(dataset, prefer_crops=crops)
        calibration.check_dataset(dataset, matcher, fmr)
        geometry = sensor_geometry(matcher, settings, sample_images(dataset.captures), kind, pose)
        result, thresholds = calibration.measure(dataset, matcher, geometry, fmr, progress)
        if save:
            with self.store.records(write=True) as records:
                now = records.settings
                if now.matcher != settings.matcher or now.geometry not in (None, geometry):
                    raise ConflictError("the gallery's model or sensor changed meanwhile; calibrate again")
                records.save_settings(
                    replace(now, matcher=identity, geometry=geometry, calibration=thresholds)
                )
                events.note(records, None, events.CALIBRATE)
        return result

    def _plain(self, image: ImageSource, request: Request) -> Verification | Identification | None:
        """Decide for `verify` or `identify`. There is no deadline, as the gallery may have to load first."""
        sample = read_sample(image)
        self._check_answering()
        return self._decider.attempt(sample, request).decision

    def _check_answering(self) -> None:
        """Raise `TooLateError` for a locked or silent database, before a load with no deadline begins."""
        with self.store.records(deadline=soon()):
            pass

    def _deadline(self, given: float | None) -> float:
        """The default one runs from when the gallery is loaded, which can take long the first time."""
        if given is None and not self._loaded:
            self._check_answering()
            self.load()
        return soon() if given is None else given

    def _check_matcher(self, wanted: ModelMatcher) -> None:
        with self.store.records() as records:
            kept = records.settings.matcher
        # `default` and `embedding` name a way of scoring, and leave the model to the gallery's record.
        same_model = wanted.model.digest == kept.weights or wanted.name in MOVING_NAMES
        if not same_model or wanted.scoring[0] != kept.scoring:
            raise InputError(
                f"{records.name} keeps the matcher that it was made with, which is not this "
                f"{wanted.name}; leave out --matcher, or change it with `gallery migrate`"
            )


def _door(name: str | None) -> str | None:
    return None if name is None else clean_name(name, "a door's name")
