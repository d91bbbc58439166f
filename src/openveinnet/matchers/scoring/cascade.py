"""Score all pairs of maps: coarsely, and finely where that is promising."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.cores import on_all_cores, small_matrices
from openveinnet.matchers.scoring import search
from openveinnet.matchers.scoring.search import Maps, Search

Levels = NDArray[np.int8]
"""Maps (n, columns, rows, channels) as templates hold them."""

_COPY_POWER = 16  # a copy's score is raised to 1; this steep power leaves other pairs' as they are
_RAMP = 0.01  # how far above the gate scores are blended, so that rounding causes no jump
_REFERENCES_AT_ONCE = 32


@dataclass(frozen=True)
class Cascade:
    coarse: Search
    """On maps of half the resolution."""
    fine: Search
    gate: float
    """A pair whose coarse score is above this gets the fine one. Just above it, the two are blended."""

    def scores(self, probes: Levels, references: Levels) -> Floats:
        """The scores (n, m) of each of n maps with each of m. A copy scores 1, however little it shows."""
        if len(probes) > len(references):
            return self.scores(references, probes).T
        scores = np.empty((len(probes), len(references)), np.float32)
        if not scores.size:
            return scores
        all_scores, pair_scores = _quickest(scores.size + _EACH_CALL)

        def score(start: int) -> None:
            block = Maps.of(references[start : start + _REFERENCES_AT_ONCE])
            found = all_scores(small, block.halved(), self.coarse)
            if (promising := found > self.gate).any():
                coarse, fine = found[promising], pair_scores(whole, block, np.argwhere(promising), self.fine)
                found[promising] += np.minimum((coarse - self.gate) / _RAMP, 1) * (fine - coarse)
            ceilings = np.sqrt(np.outer(own, block.own_scores())).clip(1e-6)
            found += (1 - ceilings) * (found / ceilings).clip(0, 1) ** _COPY_POWER
            scores[:, start : start + len(block)] = np.minimum(found, 1)

        with small_matrices():
            whole = Maps.of(probes)
            small, own = whole.halved(), whole.own_scores()
            on_all_cores(score, range(0, len(references), _REFERENCES_AT_ONCE))
        return scores


# Loading Numba takes about a second, as long as this many pairs take in the plain form, which gives the same
# scores. A caller of `compare` cannot know whether more calls will follow, so the pairs so far are counted:
# one comparison never waits for Numba, and a loop of them loses a second at most.
_WORTH_COMPILING, _EACH_CALL = 2000, 16
_scored = 0

_Forms = tuple[Callable[[Maps, Maps, Search], Floats], Callable[[Maps, Maps, Ints, Search], Floats]]


def load_compiled(cascade: Cascade, coming: float = math.inf) -> None:
    """Load the compiled search now if the `coming` pairs would load it anyway, so that none of them waits."""
    if _scored + coming >= _WORTH_COMPILING:
        _quickest(_WORTH_COMPILING)
        cascade.scores(*np.ones((2, 1, 2, 2, 2), np.int8))


def _quickest(pairs: int) -> _Forms:
    global _scored
    _scored += pairs
    if _scored < _WORTH_COMPILING:
        return search.all_scores, search.pair_scores
    from openveinnet.matchers.scoring import compiled_pairs, compiled_sweep

    return compiled_sweep.all_scores, compiled_pairs.pair_scores
