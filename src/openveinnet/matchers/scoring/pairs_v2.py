"""Score all pairs of maps: coarsely, and finely where that is promising."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from openveinnet.arrays import Floats, Ints
from openveinnet.cores import on_all_cores, small_matrices
from openveinnet.matchers.scoring import search_v2
from openveinnet.matchers.scoring.search_v2 import COARSE, FINE, Maps, Search

Levels = NDArray[np.int8]
"""Maps (n, columns, rows, channels) as templates hold them."""

_COPY_POWER = 16  # so that the lift of a copy's score to 1 leaves other pairs alone
_GATE, _RAMP = 0.24, 0.01
"""From this coarse score on the fine one takes its place: gradually, so that rounding makes no jump."""
_REFERENCES_AT_ONCE = 32

_WORTH_COMPILING, _EACH_CALL = 4000, 16  # in pairs; so many take the plain form as long as loading Numba
_scored = 0


def aligned_scores(probes: Levels, references: Levels) -> Floats:
    """The scores (n, m) of each of n maps with each of m. A copy scores 1, however little it shows."""
    if len(probes) > len(references):
        return aligned_scores(references, probes).T
    scores = np.empty((len(probes), len(references)), np.float32)
    if not scores.size:
        return scores
    pair_scores = _quickest(scores.size + _EACH_CALL)

    def score(start: int) -> None:
        block = Maps.of(references[start : start + _REFERENCES_AT_ONCE])
        pairs = np.indices((len(whole), len(block))).reshape(2, -1).T
        found = pair_scores(small, block.halved(), pairs, COARSE)
        if (promising := found > _GATE).any():
            coarse = found[promising]
            share = np.minimum((coarse - _GATE) / _RAMP, 1)
            found[promising] += share * (pair_scores(whole, block, pairs[promising], FINE) - coarse)
        ceilings = np.sqrt(np.outer(own, block.own_scores())).clip(1e-6).ravel()
        found += (1 - ceilings) * (found / ceilings).clip(0, 1) ** _COPY_POWER
        scores[:, start : start + len(block)] = np.minimum(found, 1).reshape(len(whole), -1)

    with small_matrices():
        whole = Maps.of(probes)
        small, own = whole.halved(), whole.own_scores()
        on_all_cores(score, range(0, len(references), _REFERENCES_AT_ONCE))
    return scores


def load_compiled(coming: float = math.inf) -> None:
    """Now, if so many more pairs would load it, so that none of them waits."""
    if _scored + coming >= _WORTH_COMPILING:
        blank = Maps.of(np.zeros((1, 2, 2, 2), np.int8))
        _quickest(_WORTH_COMPILING)(blank, blank, np.zeros((1, 2), np.int64), COARSE)


def _quickest(pairs: int) -> Callable[[Maps, Maps, Ints, Search], Floats]:
    """Both forms give the same scores. A command that compares a few would only wait for the compiled one."""
    global _scored
    _scored += pairs
    if _scored < _WORTH_COMPILING:
        return search_v2.pair_scores
    from openveinnet.matchers.scoring import compiled_v2

    return compiled_v2.pair_scores
