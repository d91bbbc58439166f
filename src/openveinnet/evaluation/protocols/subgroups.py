"""Figures for each value of a column, such as each sex or device, from the pairs whose both sides have it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from openveinnet.compute.arrays import Bools
from openveinnet.datasets import Dataset
from openveinnet.datasets.dataset import natural
from openveinnet.datasets.delimited import column_name
from openveinnet.datasets.protocol import Pairs
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, count_impostor
from openveinnet.evaluation.protocols.pairs import Block
from openveinnet.metrics import Rates, ScoreList, Tally
from openveinnet.metrics.resampling import Resampler
from openveinnet.support.errors import InputError

MAX_VALUES = 24

Subgroups = dict[str, dict[str, set[Path]]]
"""By column, and then by value, the captures that have it."""


def find_subgroups(dataset: Dataset, columns: Sequence[str]) -> Subgroups:
    sessions = {capture.path: capture.session for capture in dataset.captures if capture.session}
    known: dict[str, Mapping[Path, str]] = {**dataset.columns, **({"session": sessions} if sessions else {})}
    subgroups: Subgroups = {}
    for column in map(column_name, columns):
        if column not in known:
            advice = f"choose from {', '.join(known)}" if known else "give a manifest that has one"
            raise InputError(f"{dataset.name} has no further column '{column}' with values; {advice}")
        paths: dict[str, set[Path]] = {}
        for capture in dataset.captures:
            if value := known[column].get(capture.path):
                paths.setdefault(value, set()).add(capture.path)
        if len(paths) > MAX_VALUES:
            raise InputError(
                f"the column '{column}' has {len(paths):,} values, and the limit is {MAX_VALUES}; group them"
            )
        subgroups[column] = {value: paths[value] for value in sorted(paths, key=natural)}
    return subgroups


def listed_rates(paths: set[Path], pairs: Pairs, scores: ScoreList, threshold: float | None) -> Rates:
    inside = np.array([all(capture.path in paths for capture in side.captures) for side in pairs.sides])
    return scores.only(inside[pairs.probes] & inside[pairs.references]).rates(threshold)


class SubgroupPairs:
    """All pairs among the `chosen` captures. Takes the blocks of `impostor_blocks`."""

    def __init__(self, chosen: Bools, labels: Labels, genuine: GenuinePairs, threshold: float | None) -> None:
        present = np.unique(labels.people[chosen])
        people, own = np.searchsorted(present, labels.people), chosen[genuine.first] & chosen[genuine.second]
        self._genuine, self._owners = genuine.scores[own], people[genuine.first[own]]
        self._chosen, self._people = chosen[labels.sources], people[labels.sources]
        self._unscored = count_impostor(labels.fingers[chosen])
        # All values are counted at once, so each gets a small share of the memory.
        self._tally = Tally(self._genuine, threshold, batch=2**21, keep=2**22)
        self._resampler = Resampler(len(present), self._genuine, threshold)

    def add(self, block: Block) -> None:
        rows, columns = self._chosen[block.rows], self._chosen[block.columns]
        if (scores := block.scores[np.ix_(rows, columns)]).size:
            self._resampler.add_block(
                self._people[block.rows][rows], self._people[block.columns][columns], scores
            )
            self._tally.add(scored := scores[~np.isnan(scores)])
            self._unscored -= scored.size

    def rates(self) -> Rates:
        """Call it once, after the last block."""
        self._tally.add_failures(self._unscored)
        return self._resampler.with_intervals(self._tally.rates(), self._genuine, self._owners)
