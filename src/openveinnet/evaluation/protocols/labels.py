"""A dataset's labels as numbers, and its genuine pairs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import comb

import numpy as np

from openveinnet.compute.arrays import Bools, Bytes, Floats, Ints
from openveinnet.datasets import Dataset
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.matchers.base import Matcher
from openveinnet.support.errors import InputError

MAX_GENUINE_PAIRS = 20_000_000  # unlike impostor pairs, they are held in memory


@dataclass(frozen=True)
class Labels:
    """One entry for each capture. Fingers and people are numbered from 0, in rising order."""

    fingers: Ints
    people: Ints
    sessions: Ints
    """−1 where unknown."""
    acquired: Bools

    @classmethod
    def of(cls, dataset: Dataset, acquired: Bools) -> "Labels":
        captures = dataset.captures
        return cls(
            fingers=_numbered(capture.finger for capture in captures),
            people=_numbered(capture.person for capture in captures),
            sessions=_numbered(capture.session for capture in captures),
            acquired=acquired,
        )

    @cached_property
    def sources(self) -> Ints:
        """The capture of each template."""
        return np.flatnonzero(self.acquired)


@dataclass(frozen=True)
class GenuinePairs:
    """Every pair of two captures of one finger, with NaN for the score if either has no template."""

    first: Ints
    second: Ints
    scores: Floats


def count_genuine(dataset: Dataset) -> int:
    """Raises `InputError` if there are too many pairs for `score_genuine`."""
    pairs = sum(comb(size, 2) for size in Counter(capture.finger for capture in dataset.captures).values())
    if pairs > MAX_GENUINE_PAIRS:
        raise InputError(f"{dataset.name} has {pairs:,} genuine pairs; the limit is {MAX_GENUINE_PAIRS:,}")
    return pairs


def count_impostor(fingers: Ints) -> int:
    return int(len(fingers) ** 2 - (np.bincount(fingers) ** 2).sum()) // 2


def score_genuine(matcher: Matcher, templates: Bytes, labels: Labels) -> GenuinePairs:
    """Accumulators need these scores before the others. They are few, so scoring them twice costs little."""
    first, second, scores = [], [], []
    for start, stop in pairwise([*runs(labels.fingers).tolist(), len(labels.fingers)]):
        own = slice(*np.searchsorted(labels.sources, [start, stop]))
        places = labels.sources[own] - start
        square = np.full((stop - start, stop - start), np.nan, np.float32)
        for block in score_blocks(matcher, templates[own]):
            square[np.ix_(places[block.rows], places[block.columns])] = block.scores
        rows, columns = np.triu_indices(stop - start, 1)
        first.append(start + rows)
        second.append(start + columns)
        scores.append(square[rows, columns])
    return GenuinePairs(np.concatenate(first), np.concatenate(second), np.concatenate(scores))


def runs(numbers: Ints) -> Ints:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))


def _numbered(labels: Iterable[str | None]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([-1 if label is None else numbers.setdefault(label, len(numbers)) for label in labels])
