"""Search a gallery: embeddings in memory make a shortlist, and the matcher scores its stored templates."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, select

from openveinnet.arrays import Bytes, Floats
from openveinnet.gallery.results import Candidate
from openveinnet.gallery.sensor import cohort
from openveinnet.gallery.sensor.reading import Reading
from openveinnet.gallery.storage.records import Records, Reference, stacked
from openveinnet.gallery.storage.schema import captures, changes
from openveinnet.matchers import ModelMatcher
from openveinnet.matchers.thresholds import Thresholds

SHORTLIST = 300
"""As many as can be read and scored in about a quarter of 100 ms. A smaller gallery is searched in full."""

_BATCH = 512  # bounds the memory that a long shortlist takes
_WORTH_COMPILING = 20_000  # references; loading so many takes longer than loading Numba
_LAST_CHANGE = (
    select(changes).where(changes.c.id <= bindparam("up_to")).order_by(changes.c.id.desc()).limit(1)
)


class Index:
    """Every reference's embedding. It follows the changes of all processes, and threads may share it.

    It only picks which rows to read. Names and scores always come from the caller's transaction.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._edition: str | None = None
        self._revision: tuple[int, str | None] = (0, None)  # the id and the token of the last change
        self._size = 0
        self._followed = 0.0
        self._rows = np.empty((0, 2), np.int64)  # the capture's id and its person's
        self._vectors = np.empty((0, 0), np.int8)
        self._lengths = np.empty(0, np.float32)

    def load(self, records: Records, matcher: ModelMatcher) -> None:
        with self._lock:
            self._follow(records, matcher)
            if self._size:
                self._nearness(self._vectors[0], 1)  # which may compile

    def shortlist(
        self, records: Records, matcher: ModelMatcher, probe: Bytes, length: int
    ) -> tuple[list[int], int]:
        """The ids of the references whose embeddings are nearest, and the number of all references."""
        with self._lock:
            self._follow(records, matcher)
            ids = self._rows[: self._size, 0]
            if len(ids) > length:
                nearness = self._nearness(matcher.embeddings_in(probe[None])[0].view(np.int8), self._size)
                ids = ids[np.argpartition(nearness, -length)[-length:]]
            return np.sort(ids).tolist(), self._size

    def _nearness(self, vector: NDArray[np.int8], rows: int) -> Floats:
        """In proportion to the cosines with so many of the first rows."""
        vectors = self._vectors[:rows]
        if self._size < _WORTH_COMPILING:
            products: Floats = np.einsum("nd,d->n", vectors, vector, dtype=np.float32)
        else:
            from openveinnet.gallery.recognition import scan

            products = scan.products(vectors, vector)
        return np.divide(products, self._lengths[:rows], out=products)

    def _follow(self, records: Records, matcher: ModelMatcher) -> None:
        """An update that is cut short is made again in full by the next call."""
        edition, revision = records.settings.edition, _last_change(records)
        continues = self._revision == revision or self._revision == _last_change(records, self._revision[0])
        # A later transaction that lacks our last change reads an older copy, put in the gallery's place.
        if edition != self._edition or (not continues and records.began > self._followed):
            self._edition, self._size = None, 0
            self._vectors = np.empty((0, matcher.model.embedding_size), np.int8)
            self._reserve(records.count(captures))
            self._append(matcher, records.pages())
            self._edition, self._revision, self._followed = edition, revision, time.monotonic()
        elif continues and revision != self._revision:
            changed = select(changes.c.person_id).where(changes.c.id > self._revision[0])
            self._drop(list(records.connection.scalars(changed)))
            self._append(matcher, records.pages(captures.c.person_id.in_(changed)))
            self._revision, self._followed = revision, time.monotonic()

    def _drop(self, person_ids: list[int]) -> None:
        """The last rows fill the gaps."""
        gone = np.isin(self._rows[: self._size, 1], person_ids)
        self._size -= int(gone.sum())
        gaps, last = np.flatnonzero(gone[: self._size]), self._size + np.flatnonzero(~gone[self._size :])
        for array in self._rows, self._vectors, self._lengths:
            array[gaps] = array[last]

    def _append(self, matcher: ModelMatcher, pages: Iterator[list[Reference]]) -> None:
        for page in pages:
            place = slice(self._size, self._size + len(page))
            self._reserve(place.stop)
            self._rows[place] = [(reference.id, reference.person_id) for reference in page]
            self._vectors[place], self._lengths[place] = _embeddings(matcher, stacked(page))
            self._size = place.stop

    def _reserve(self, size: int) -> None:
        if size > len(self._vectors):
            self._rows, self._vectors, self._lengths = (
                _roomier(array[: self._size], 2 * size)
                for array in (self._rows, self._vectors, self._lengths)
            )


def _roomier(array: NDArray[Any], rows: int) -> NDArray[Any]:
    larger = np.empty(
        (rows, *array.shape[1:]), array.dtype
    )  # spare rows take no memory until they are written
    larger[: len(array)] = array
    return larger


def _last_change(records: Records, up_to: int = 2**62) -> tuple[int, str | None]:
    row = records.connection.execute(_LAST_CHANGE, {"up_to": up_to}).first()
    return (row.id, row.token) if row else (0, None)


def _embeddings(matcher: ModelMatcher, templates: Bytes) -> tuple[NDArray[np.int8], Floats]:
    """And their lengths."""
    embeddings = matcher.embeddings_in(templates).view(np.int8)
    return embeddings, np.sqrt(np.square(embeddings, dtype=np.float32).sum(axis=1).clip(1))


@dataclass(frozen=True)
class Found:
    candidates: tuple[Candidate, ...]
    """Each person's best score, from the highest down."""
    best: Reference
    references: int
    """In the whole gallery."""
    rise: float
    """What known impostors add to the threshold."""


def search(
    records: Records,
    index: Index,
    matcher: ModelMatcher,
    thresholds: Thresholds,
    probe: Bytes,
    shortlist: int,
    *,
    without: str | None = None,
    reading: Reading | None = None,
) -> Found | None:
    """None if there is nobody to find. `without` is a name to leave out."""
    ids, references = index.shortlist(records, matcher, probe, shortlist)
    scores: dict[int, float] = {}
    people: dict[str, tuple[float, Reference]] = {}
    for start in range(0, len(ids), _BATCH):
        batch = records.with_ids(ids[start : start + _BATCH])
        if batch := [r for r in batch if r.name != without]:
            for r, score in zip(batch, matcher.compare(probe[None], stacked(batch))[0].tolist(), strict=True):
                scores[r.id] = score
                if r.name not in people or score > people[r.name][0]:
                    people[r.name] = score, r
    if not people:
        return None
    ranking = sorted(people.values(), key=lambda entry: -entry[0])
    best = ranking[0][1]
    finger = best.person_id, best.finger
    others, window = cohort.cohort_of(records, best.id, finger), reading.window(finger) if reading else None
    rise = cohort.rise(matcher, thresholds, probe, stacked([best])[0], others, scores, window)
    return Found(tuple(Candidate(r.name, r.finger, score) for score, r in ranking), best, references, rise)
