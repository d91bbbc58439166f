"""Open-set identification: who is this, if anyone?

The first usable capture of each finger of the first half of the people is enrolled. Those fingers' other
captures are mated searches, and all captures of the other people are non-mated ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs
from openveinnet.evaluation.protocols.pairs import Block
from openveinnet.metrics import Interval, Tally
from openveinnet.metrics.resampling import Resampler

FPIRS = (0.001, 0.005, 0.01, 0.1)
MAX_RANK = 50


@dataclass(frozen=True)
class SearchRates:
    """A mated search fails unless its own finger comes first, alone, and reaches the threshold."""

    enrolled: int
    mated: int
    non_mated: int
    """Those that gave a template. A mated search that gave none counts, as a miss."""
    fnir_at_fpir: dict[float, float | None]
    intervals: dict[float, Interval | None]
    cmc: tuple[float, ...]
    """The share of mated searches whose finger is among the first 1, 2, … candidates, at any score."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "enrolled": self.enrolled,
            "mated": self.mated,
            "non_mated": self.non_mated,
            "fnir_at_fpir": {str(fpir): fnir for fpir, fnir in self.fnir_at_fpir.items()},
            "intervals": {"fnir_at_fpir": {str(fpir): span for fpir, span in self.intervals.items()}},
            "cmc": self.cmc,
        }


class Searches:
    """Takes the blocks of `impostor_blocks`, keeping two numbers for each capture."""

    def __init__(self, labels: Labels, genuine: GenuinePairs) -> None:
        self._labels = labels
        captures, sources = len(labels.fingers), labels.sources
        self._known = labels.people < (labels.people[-1] + 1) // 2
        self._is_reference = np.zeros(captures, bool)
        self._is_reference[sources[runs(labels.fingers[sources])]] = True
        self._is_reference &= self._known
        self._mate_scores = np.full(captures, np.nan, np.float32)
        mated = self._is_reference[genuine.first]
        self._mate_scores[genuine.second[mated]] = genuine.scores[mated]
        self._rivals = np.zeros(captures, np.int64)
        self._best = np.full(captures, np.nan, np.float32)

    def add(self, block: Block) -> None:
        rows, columns = self._labels.sources[block.rows], self._labels.sources[block.columns]
        for references, probes, scores in (rows, columns, block.scores), (columns, rows, block.scores.T):
            if (found := scores[self._is_reference[references]]).size:
                self._rivals[probes] += (found >= self._mate_scores[probes]).sum(axis=0)
                self._best[probes] = np.fmax(self._best[probes], np.fmax.reduce(found))

    def figures(self, fpirs: Sequence[float] = FPIRS) -> SearchRates | None:
        """None if nobody could be enrolled and searched for."""
        people, enrolled = self._labels.people, int(self._is_reference.sum())
        mated, strangers = self._known & ~self._is_reference, ~self._known & self._labels.acquired
        if not enrolled or not mated.any():
            return None
        ranks = np.where(np.isnan(self._mate_scores), np.inf, self._rivals + 1)[mated]
        # A search is a comparison with the whole gallery: FPIR is its FAR, and FNIR is 1 − its TAR.
        hits = np.where(ranks == 1, self._mate_scores[mated], np.float32("nan"))
        tally, resampler = Tally(hits), Resampler(int(people[-1]) + 1, hits)
        tally.add(self._best[strangers])
        resampler.add_pairs(people[strangers], people[strangers], self._best[strangers])
        rates = resampler.with_intervals(tally.rates(fars=fpirs), hits, people[mated])
        spans = rates.intervals.tar_at_far if rates.intervals else dict.fromkeys(fpirs)
        return SearchRates(
            enrolled=enrolled,
            mated=len(ranks),
            non_mated=int(strangers.sum()),
            fnir_at_fpir={fpir: None if tar is None else 1 - tar for fpir, tar in rates.tar_at_far.items()},
            intervals={fpir: span and (1 - span[1], 1 - span[0]) for fpir, span in spans.items()},
            cmc=tuple(float(np.mean(ranks <= rank + 1)) for rank in range(min(enrolled, MAX_RANK))),
        )
