"""The embeddings of many references, which tell a search where to look first."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.gallery.storage.records import Reference, stacked
from openveinnet.matchers import ModelMatcher

_WORTH_COMPILING = 20_000  # references; loading so many takes longer than loading Numba
_AT_ONCE = 256


class Embeddings:
    """Threads may search it together, but not while it changes."""

    def __init__(self, matcher: ModelMatcher, room: int = 0) -> None:
        self._matcher = matcher
        self.size = 0
        self._rows = np.empty((room, 2), np.int64)  # the capture's id and its person's
        self._vectors = np.empty((room, matcher.model.embedding_size), np.int8)
        self._lengths = np.empty(room, np.float32)

    def nearest(self, template: Bytes, count: int) -> list[int]:
        """The ids of the references with the highest cosines, from the highest down."""
        if not self.size:
            return []
        nearness = self._nearness(self._matcher.embeddings_in(template[None])[0].view(np.int8))
        count = min(count, self.size)
        places = np.argpartition(nearness, -count)[-count:]
        ids: list[int] = self._rows[places[np.argsort(-nearness[places])], 0].tolist()
        return ids

    def append(self, references: Sequence[Reference]) -> None:
        if (size := self.size + len(references)) > len(self._rows):
            self._rows, self._vectors, self._lengths = (
                _roomier(array[: self.size], 2 * size) for array in (self._rows, self._vectors, self._lengths)
            )
        for start in range(0, len(references), _AT_ONCE):
            some = references[start : start + _AT_ONCE]
            place = slice(self.size, self.size + len(some))
            self._rows[place] = [(reference.id, reference.person_id) for reference in some]
            self._vectors[place] = vectors = self._matcher.embeddings_in(stacked(some)).view(np.int8)
            self._lengths[place] = np.sqrt(np.square(vectors, dtype=np.float32).sum(axis=1).clip(1))
            self.size = place.stop

    def drop(self, person_ids: Collection[int]) -> None:
        """Remove these people's embeddings, and move the last rows into the gaps."""
        gone = np.isin(self._rows[: self.size, 1], list(person_ids))
        self.size -= int(gone.sum())
        gaps, last = np.flatnonzero(gone[: self.size]), self.size + np.flatnonzero(~gone[self.size :])
        for array in self._rows, self._vectors, self._lengths:
            array[gaps] = array[last]

    def _nearness(self, vector: NDArray[np.int8]) -> Floats:
        """A number for each row, in proportion to its cosine with `vector`."""
        vectors = self._vectors[: self.size]
        if self.size < _WORTH_COMPILING:
            products: Floats = np.einsum("nd,d->n", vectors, vector, dtype=np.float32)
        else:
            from openveinnet.gallery.recognition import scan

            products = scan.products(vectors, vector)
        return np.divide(products, self._lengths[: self.size], out=products)


def _roomier(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """Spare rows take no memory until they are written."""
    larger = np.empty((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
