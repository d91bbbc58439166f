"""The pairs that a matcher gets most wrong: one for each finger, or for each two fingers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from openveinnet.datasets import Capture
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs
from openveinnet.evaluation.protocols.pairs import Block

SHOWN = 6


@dataclass(frozen=True)
class ScoredPair:
    first: Capture
    second: Capture
    score: float


def worst_genuine(captures: Sequence[Capture], labels: Labels, genuine: GenuinePairs) -> list[ScoredPair]:
    """From the lowest score up."""
    order = np.argsort(genuine.scores, kind="stable")[: np.count_nonzero(~np.isnan(genuine.scores))]
    _, lowest = np.unique(labels.fingers[genuine.first[order]], return_index=True)
    return [
        ScoredPair(captures[genuine.first[pair]], captures[genuine.second[pair]], float(genuine.scores[pair]))
        for pair in order[np.sort(lowest)[:SHOWN]]
    ]


class WorstImpostors:
    """Takes the blocks of `impostor_blocks`. `pairs` runs from the highest score down."""

    def __init__(self, captures: Sequence[Capture], labels: Labels) -> None:
        self._captures = [captures[source] for source in labels.sources]
        self._fingers = labels.fingers[labels.sources]
        self.pairs: list[ScoredPair] = []

    def add(self, block: Block) -> None:
        floor = self.pairs[-1].score if len(self.pairs) == SHOWN else -np.inf
        if not (block.scores > floor).any():
            return
        sides = self._fingers[block.rows], self._fingers[block.columns]
        rows, columns = (np.append(runs(side), len(side)) for side in sides)
        highest = np.fmax.reduceat(np.fmax.reduceat(block.scores, columns[:-1], axis=1), rows[:-1], axis=0)
        places = np.argwhere(highest > floor)
        found = []
        for row, column in places[np.argsort(-highest[highest > floor], kind="stable")[:SHOWN]]:
            patch = block.scores[rows[row] : rows[row + 1], columns[column] : columns[column + 1]]
            down, across = np.unravel_index(np.nanargmax(patch), patch.shape)
            first = self._captures[block.rows.start + rows[row] + down]
            second = self._captures[block.columns.start + columns[column] + across]
            found.append(ScoredPair(first, second, float(patch[down, across])))
        distinct: dict[tuple[str, str], ScoredPair] = {}
        for pair in sorted(self.pairs + found, key=lambda pair: -pair.score):
            distinct.setdefault((pair.first.finger, pair.second.finger), pair)
        self.pairs = list(islice(distinct.values(), SHOWN))
