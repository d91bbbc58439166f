"""Score the pairs that a protocol lists, and no others."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from openveinnet.compute.arrays import Bytes, Floats, Ints
from openveinnet.datasets import Capture, Dataset
from openveinnet.datasets.protocol import Pairs, Side
from openveinnet.evaluation.extraction import Extraction
from openveinnet.evaluation.protocols.pairs import compare_all
from openveinnet.evaluation.protocols.worst import SHOWN, ScoredPair
from openveinnet.matchers import Matcher
from openveinnet.metrics import ScoreList

_REFERENCES_AT_ONCE = 64
_PROBES_AT_ONCE = 1024


class ListScorer:
    """A finger's score is the best of its captures', and that of several fingers their mean.

    Captures and fingers that failed are left out of both, so a pair has no score only if nothing is left.
    """

    def __init__(self, matcher: Matcher, dataset: Dataset, extraction: Extraction) -> None:
        """`extraction` is of the dataset's captures, and then of its fakes."""
        captures = (*dataset.captures, *dataset.fakes)
        self._rows = {captures[place]: row for row, place in enumerate(np.flatnonzero(extraction.acquired))}
        self._people = {person: number for number, person in enumerate(dataset.people)}
        self.matcher, self._templates = matcher, extraction.templates

    def score(self, pairs: Pairs, advance: Callable[[int], None] = lambda pairs: None) -> ScoreList:
        fingers = zip(*(side.fingers for side in pairs.sides), strict=True)
        scores = np.array([self._score_finger(pairs, captures, advance) for captures in fingers], np.float32)
        with np.errstate(invalid="ignore"):
            means = (np.nansum(scores, axis=0) / (~np.isnan(scores)).sum(axis=0)).astype(np.float32)
        people = np.array([self._people[side.person] for side in pairs.sides])
        return ScoreList(
            means.astype(np.float64),
            pairs.same_finger & ~pairs.is_attack,
            (people[pairs.probes], people[pairs.references]),
            pairs.is_attack if pairs.is_attack.any() else None,
        )

    def worst(self, pairs: Pairs, found: ScoreList) -> dict[str, tuple[ScoredPair, ...]]:
        """One for each finger, or each two fingers. Sides are shown by their most alike captures."""
        worst = {}
        for kind, sign in ("genuine", 1), ("impostor", -1):
            places = np.flatnonzero(
                (found.is_genuine == (sign > 0)) & ~pairs.is_attack & ~np.isnan(found.scores)
            )
            distinct: dict[frozenset[str], ScoredPair] = {}
            for place in places[np.argsort(sign * found.scores[places], kind="stable")]:
                sides = pairs.sides[pairs.references[place]], pairs.sides[pairs.probes[place]]
                if (fingers := frozenset(side.finger for side in sides)) not in distinct:
                    distinct[fingers] = ScoredPair(*self._most_alike(*sides), float(found.scores[place]))
                if len(distinct) == SHOWN:
                    break
            worst[kind] = tuple(distinct.values())
        return worst

    def _most_alike(self, one: Side, other: Side) -> tuple[Capture, Capture]:
        usable = (
            [[capture for capture in captures if capture in self._rows] for captures in finger]
            for finger in zip(one.fingers, other.fingers, strict=True)
        )
        first, second = next(filter(all, usable))
        scores = compare_all(self.matcher, *(self._stacked([self._usable(side)]) for side in (first, second)))
        row, column = divmod(int(np.nan_to_num(scores, nan=-np.inf).argmax()), len(second))
        return first[row], second[column]

    def _score_finger(
        self, pairs: Pairs, captures: Sequence[Sequence[Capture]], advance: Callable[[int], None]
    ) -> Floats:
        """References that meet the same probes are scored together, so a dense list is a matrix."""
        rows = [self._usable(side) for side in captures]
        usable = np.array([bool(found) for found in rows])
        places = np.flatnonzero(usable[pairs.probes] & usable[pairs.references])
        places = places[np.lexsort((pairs.probes[places], pairs.references[places]))]
        alike: dict[bytes, list[Ints]] = defaultdict(list)
        for own in np.split(places, np.flatnonzero(np.diff(pairs.references[places])) + 1):
            alike[pairs.probes[own].tobytes()].append(own)
        scores = np.full(len(pairs), np.nan, np.float32)
        for table in map(np.array, alike.values()):
            for top in range(0, len(table), _REFERENCES_AT_ONCE):
                for left in range(0, table.shape[1], _PROBES_AT_ONCE):
                    block = table[top : top + _REFERENCES_AT_ONCE, left : left + _PROBES_AT_ONCE]
                    probes = [rows[side] for side in pairs.probes[block[0]]]
                    references = [rows[side] for side in pairs.references[block[:, 0]]]
                    found = compare_all(self.matcher, self._stacked(probes), self._stacked(references))
                    scores[block] = _best(_best(found, probes).T, references)
                    advance(block.size)
        return scores

    def _usable(self, captures: Sequence[Capture]) -> list[int]:
        return [row for capture in captures if (row := self._rows.get(capture)) is not None]

    def _stacked(self, sides: list[list[int]]) -> Bytes:
        return self._templates[[row for rows in sides for row in rows]]


def _best(scores: Floats, sides: list[list[int]]) -> Floats:
    """From a row for each capture to a row for each side."""
    return np.asarray(np.fmax.reduceat(scores, np.cumsum([0, *map(len, sides[:-1])])))
