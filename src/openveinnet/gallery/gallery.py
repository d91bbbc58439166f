"""The gallery as its users see it."""

import logging
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Self, TypeVar

from openveinnet.capture import ImageSource, Kind, Pose
from openveinnet.datasets import Dataset, load_dataset
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.gallery import editing, enrolment, maintenance
from openveinnet.gallery.audit import access, events, permits
from openveinnet.gallery.audit.access import Access, Role
from openveinnet.gallery.audit.attempts import AttemptLog
from openveinnet.gallery.audit.events import Outcome
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import ConflictError, NotEnrolledError
from openveinnet.gallery.info import Info, info_of
from openveinnet.gallery.names import clean_label, clean_name
from openveinnet.gallery.preview import Preview, preview_of
from openveinnet.gallery.results import Attempt, Calibration, Enrolment, Identification, Person, Verification
from openveinnet.gallery.samples import described, read_sample, read_samples, sensor_geometry
from openveinnet.gallery.search import DEFAULT_FPIR, SHORTLIST, Index, ranked
from openveinnet.gallery.site import Site
from openveinnet.gallery.storage.database import SILENT_SECONDS, Location, connect
from openveinnet.gallery.storage.records import stacked
from openveinnet.gallery.storage.store import Store
from openveinnet.matchers import (
    DEFAULT_FMR,
    Matcher,
    ModelMatcher,
    load_matcher,
    model_matcher,
    shipped_matchers,
)
from openveinnet.matchers.thresholds import check_rate

PathName = str | os.PathLike[str]
_Decision = TypeVar("_Decision", Verification, Identification)

CANDIDATES = 5

log = logging.getLogger(__name__)


class Gallery(Site):
    """Enrolled fingers of one sensor, in a SQLite file or a PostgreSQL database.

    Threads may share an instance, and processes a location: each call sees every change that was
    acknowledged before it. A failure raises `InputError` or `CaptureRefusedError`; it is never a match.
    A capture is a path, a file's bytes or an array. `by` names the caller in the event log.
    """

    def __init__(
        self,
        location: Location,
        *,
        create: bool = False,
        matcher: Matcher | PathName | None = None,
        key_file: PathName | None = None,
    ) -> None:
        """Open a gallery or, with `create`, make it and its key if there is none.

        A new gallery stores `matcher`, or the default one, and uses it for ever after. So a name such
        as `default` opens a gallery of any model that it has ever stood for.
        """
        wanted = None if matcher is None else _storable(matcher)
        self.store = Store(connect(location), _path(key_file))  # not API; front ends have the methods
        self._index = Index()
        try:
            self.store.open((lambda: wanted or _storable("default")) if create else None)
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
        self.store.database.close()

    def load(self) -> None:
        """Load the model and the search index now, which the first search would otherwise wait for."""
        with self.store.records() as records:
            self._index.load(records, self.store.matcher(records))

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
        while True:  # the costly part runs outside the write lock, and again if its premises changed
            with self.store.records() as records:
                settings, matcher = records.settings, self.store.matcher(records)
                if not force:
                    self._index.load(records, matcher)
            geometry = sensor_geometry(matcher, settings, [sample.image for sample in samples], kind, pose)
            try:
                captures = [enrolment.NewCapture.of(s, matcher, geometry, keep_images) for s in samples]
            except CaptureRefusedError:
                if by is not None:
                    with self.store.records(write=True) as records:
                        events.note(records, by, "enroll", outcome="refused")
                raise
            first = captures[0].template[None]
            matcher.compare(first, first)  # the first comparison may compile for longer than a write may take
            with self.store.records(write=True) as records:
                if records.settings == settings:
                    if settings.geometry is None:
                        records.save_settings(replace(settings, geometry=geometry))
                    result = enrolment.add(self.store, self._index, records, name, finger, captures, force)
                    events.note(records, by, "enroll", name, reason="forced" if force else None)
                    break
        if settings.geometry is None:
            log.info("The sensor is taken to give %s.", described(geometry))
        return result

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

        `fmr` holds for the whole attempt. It defaults to the calibrated rate, or to 1 in 10,000. A finger
        that the person's rules deny, now and at this `door`, is no match.
        """
        return self._ruled(self._verify(name, image, finger, fmr), "verify", door)

    def _verify(self, name: str, image: ImageSource, finger: str | None, fmr: float | None) -> Verification:
        name, finger, sample = clean_name(name), clean_label(finger), read_sample(image)
        with self.store.records() as records:
            matcher, thresholds = self.store.matcher(records), self.store.thresholds(records)
            # Before the name is looked up, so that a refusal does not tell who is enrolled.
            probe = sample.template(matcher, sensor_geometry(matcher, records.settings, [sample.image]))
            references = [r for r in records.of_person(name) if finger in (None, r.finger)]
            if not references:
                raise records.not_enrolled(name, finger)
        rate = thresholds.fmr if fmr is None else fmr
        threshold, extrapolated = thresholds.for_attempt(rate, len(references), "FMR")
        scores = matcher.compare(probe[None], stacked(references))[0]
        best, score = references[scores.argmax()], float(scores.max())
        return Verification(
            score >= threshold, name, best.finger, score, threshold, len(references), extrapolated
        )

    def identify(
        self,
        image: ImageSource,
        *,
        fpir: float | None = None,
        shortlist: int | None = None,
        door: str | None = None,
    ) -> Identification:
        """Find whose finger this is. A stranger is given a name at the rate `fpir` at most, by default 0.5%.

        Of more than `shortlist` references, only that many with the nearest embeddings are scored. Someone
        whom the rules deny, now and at this `door`, is not named.
        """
        return self._ruled(self._identify(image, fpir, shortlist), "identify", door)

    def _identify(self, image: ImageSource, fpir: float | None, shortlist: int | None) -> Identification:
        fpir = DEFAULT_FPIR if fpir is None else fpir
        shortlist = SHORTLIST if shortlist is None else shortlist
        check_rate(fpir, "FPIR")
        if shortlist < 1:
            raise InputError(f"the shortlist needs at least one place, not {shortlist}")
        sample = read_sample(image)
        with self.store.records() as records:
            matcher, thresholds = self.store.matcher(records), self.store.thresholds(records)
            probe = sample.template(matcher, sensor_geometry(matcher, records.settings, [sample.image]))
            ids, references = self._index.shortlist(records, matcher, probe, shortlist)
            candidates = tuple(ranked(records, matcher, probe, ids)[:CANDIDATES])
        if not candidates:
            return Identification(None, None, None, (), 0, False)
        threshold, extrapolated = thresholds.for_attempt(fpir, references, "FPIR")
        best = candidates[0]
        name, finger = (best.name, best.finger) if best.score >= threshold else (None, None)
        return Identification(name, finger, threshold, candidates, references, extrapolated)

    def attempt(
        self,
        image: ImageSource,
        name: str | None = None,
        finger: str | None = None,
        *,
        by: str,
        policy: AttemptPolicy | None = None,
        trusted: bool = False,
    ) -> Attempt:
        """Decide for the door `by`: verify `name` or, without one, identify. The outcome is logged first.

        Raises `LockedOutError` after too many failures, which `verify` and `identify` never do. A name that
        is not enrolled is no match. A `trusted` caller is never locked out, and gets `NotEnrolledError`.
        """
        policy, claim = policy or AttemptPolicy(), None if name is None else clean_name(name)
        attempt = AttemptLog(self.store, policy, clean_name(by), claim, trusted)
        decision: Verification | Identification | None = None
        try:
            if claim:
                decision = self._verify(claim, image, finger, policy.fmr)
            else:
                decision = self._identify(image, policy.fpir, policy.shortlist)
        except CaptureRefusedError as refusal:
            attempt.settle("refused", claim, refusal.code)
            raise
        except NotEnrolledError:
            if trusted:
                raise
        admitted = decision.name if decision else None
        outcome: Outcome = "match" if admitted else "no match" if claim else "unknown"
        if (denial := attempt.settle(outcome, admitted or claim)) and decision is not None:
            return Attempt("denied", None, decision.denied(denial), denial)
        return Attempt(outcome, admitted, decision)

    def label_of(self, name: str, images: ImageSource | Sequence[ImageSource]) -> str | None:
        """The label under which this person has the finger already. It is no decision, and is not logged."""
        found = (self._verify(name, sample.image, None, None) for sample in read_samples(images))
        return next((verification.finger for verification in found if verification), None)

    def check_policy(self, policy: AttemptPolicy, kind: Kind | None = None, pose: Pose | None = None) -> None:
        """Raises `InputError` now for rates or a geometry that would fail every attempt."""
        with self.store.records() as records:
            thresholds = self.store.thresholds(records)
            thresholds.for_attempt(policy.fmr or thresholds.fmr, 1, "FMR")
            if policy.fpir:
                thresholds.for_attempt(policy.fpir, 1, "FPIR")
            if records.settings.geometry:
                sensor_geometry(self.store.matcher(records), records.settings, [], kind, pose)

    def preview(self, image: ImageSource, *, kind: Kind | None = None, pose: Pose | None = None) -> Preview:
        """The crop, and why the capture would be refused. Nothing is compared or stored."""
        return preview_of(self.store, image, kind, pose)

    def info(self) -> Info:
        with self.store.records() as records:
            return info_of(records)

    def grant(self, holder: str, role: Role = "reader") -> str:
        """A new access key for the service. It cannot be shown again."""
        with self.store.records(write=True) as records:
            return access.grant(records, holder, role)

    def grant_first_keys(self) -> dict[Role, str]:
        """A new access key for each role if the gallery has none at all, and otherwise nothing."""
        with self.store.records(write=True) as records:
            return access.first_keys(records)

    def revoke(self, holder: str) -> None:
        with self.store.records(write=True) as records:
            access.revoke(records, holder)

    def authenticate(self, access_key: str) -> Access | None:
        with self.store.records() as records:
            return access.authenticate(records, access_key)

    def people(self, search: str = "", *, offset: int = 0, limit: int | None = None) -> list[Person]:
        """Those whose name contains `search`, in alphabetical order."""
        with self.store.records() as records:
            return records.list_people(search.strip() and clean_name(search, "a search"), offset, limit)

    def rename(self, name: str, new_name: str, finger: str | None = None, *, by: str | None = None) -> None:
        """Rename a person or, with `finger`, give that finger the label `new_name`."""
        name, new_name, finger = clean_name(name), clean_name(new_name), clean_label(finger)
        with self.store.records(write=True) as records:
            editing.rename(records, name, new_name, finger, by)

    def remove(self, name: str, finger: str | None = None, *, by: str | None = None) -> int:
        """Erase a person, or one of their fingers. Returns the number of captures erased."""
        name, finger = clean_name(name), clean_label(finger)
        with self.store.records(write=True) as records:
            removed = editing.remove(records, name, finger, by)
        self.store.erase()
        return removed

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
        from openveinnet.gallery import calibration

        with self.store.records() as records:
            settings, matcher = records.settings, self.store.matcher(records)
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
                records.save_settings(replace(now, geometry=geometry, calibration=thresholds))
                events.note(records, None, "calibrate")
        return result

    def backup(self, path: PathName) -> None:
        """Copy the gallery, while it is in use, to a new SQLite file. The key is not in it."""
        maintenance.back_up(self.store, Path(path))

    def restore_to(self, location: Location, *, replace: bool = False) -> None:
        """Copy this gallery, as a rule a backup, to `location`. `replace` overwrites a gallery there."""
        with closing(connect(location)) as database:
            maintenance.restore(self.store, database, overwrite=replace)

    def rekey(self, new_key_file: PathName | None = None) -> Path:
        """Encrypt everything with a new key, and return its file. Earlier backups still need the old one."""
        return maintenance.change_key(self.store, _path(new_key_file))

    def migrate(self, matcher: Matcher | PathName = "default", *, drop_missing: bool = False) -> int:
        """Move to another matcher through the kept images. Returns the number of captures moved.

        Captures without an image stop it, unless `drop_missing` removes them. A calibration is dropped.
        """
        return maintenance.migrate(self.store, _storable(matcher), drop_missing=drop_missing)

    def compact(self) -> None:
        """Rewrite the database, so that no deleted byte is left in it. Other users wait meanwhile."""
        self.store.database.erase(rewrite=True)

    def _ruled(self, decision: _Decision, action: str, door: str | None) -> _Decision:
        """Released programs open doors on `verify` and `identify`, so these obey the rules too."""
        door = None if door is None else clean_name(door, "a door's name")
        if not (decision and decision.name):
            return decision
        with self.store.records() as records:
            denial = permits.denial(records, decision.name, door)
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


def _storable(matcher: Matcher | PathName) -> ModelMatcher:
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    model, identity = matcher.underlying_model(), matcher.model_identity()
    if model is None or identity is None:
        raise InputError(f"a gallery needs default, embedding or a trained model, not {matcher.name}")
    return model_matcher(model, matcher.name, identity.scoring_key)


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()
