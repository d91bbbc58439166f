"""The paper's two protocols, measured in one pass over all pairs.

- `full`: every pair of the set.
- `half`: the first half of the fingers is enrolled. Genuine pairs come from those alone, and impostor
  pairs are enrolled × not enrolled.
"""

import numpy as np

from openveinnet.compute.arrays import Bools
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, count_impostor
from openveinnet.evaluation.protocols.pairs import Block
from openveinnet.metrics import Rates, Tally
from openveinnet.metrics.curve import Histogram
from openveinnet.metrics.resampling import Resampler


class Protocols:
    """Takes the blocks of `impostor_blocks`, and then gives the rates."""

    def __init__(self, labels: Labels, genuine: GenuinePairs, threshold: float | None = None) -> None:
        self._labels, self._genuine = labels, genuine
        self._fingers, self._people = labels.fingers[labels.sources], labels.people[labels.sources]
        enrolled = labels.fingers < (labels.fingers[-1] + 1) // 2
        self._cut = int(np.count_nonzero(enrolled & labels.acquired))
        self._chosen = {"full": np.ones(genuine.scores.size, bool), "half": enrolled[genuine.first]}
        self._tallies, self._resamplers = {}, {}
        for name, chosen in self._chosen.items():
            self._tallies[name] = Tally(genuine.scores[chosen], threshold)
            self._resamplers[name] = Resampler(int(labels.people[-1]) + 1, genuine.scores[chosen], threshold)
        self._tallies["full"].add_failures(count_impostor(labels.fingers) - count_impostor(self._fingers))
        across = int(enrolled.sum() * (~enrolled).sum())
        self._tallies["half"].add_failures(across - self._cut * (len(self._fingers) - self._cut))

    def add(self, block: Block) -> None:
        rows, columns = self._fingers[block.rows], self._fingers[block.columns]
        mixed = rows[-1] >= columns[0]
        self._tallies["full"].add(block.scores[rows[:, None] < columns] if mixed else block.scores)
        rows, columns = self._people[block.rows], self._people[block.columns]
        self._resamplers["full"].add_block(rows, columns, block.scores)
        above, left = max(self._cut - block.rows.start, 0), max(self._cut - block.columns.start, 0)
        if (across := np.ascontiguousarray(block.scores[:above, left:])).size:
            self._tallies["half"].add(across)
            self._resamplers["half"].add_block(rows[:above], columns[left:], across)

    def rates(self) -> dict[str, Rates]:
        return {name: self._rates(name, chosen) for name, chosen in self._chosen.items()}

    def by_session(self) -> dict[str, Rates]:
        """Genuine pairs within a session and across sessions, if any cross, each against all impostor pairs.

        With the impostor pairs in common, a threshold has one FMR and the two differ by time's effect alone.
        """
        one, other = self._labels.sessions[self._genuine.first], self._labels.sessions[self._genuine.second]
        known = (one >= 0) & (other >= 0)
        chosen = {"same": known & (one == other), "cross": known & (one != other)}
        return {name: self._rates("full", pairs) for name, pairs in chosen.items() if chosen["cross"].any()}

    def histogram(self) -> Histogram | None:
        return self._tallies["full"].histogram()

    def _rates(self, protocol: str, chosen: Bools) -> Rates:
        scores, owners = self._genuine.scores[chosen], self._labels.people[self._genuine.first[chosen]]
        return self._resamplers[protocol].with_intervals(
            self._tallies[protocol].rates(scores), scores, owners
        )
