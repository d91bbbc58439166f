"""The paper's two protocols, measured in one pass over all pairs.

- `full`: every pair of the set.
- `half`: the first half of the fingers is enrolled. Genuine pairs come from those alone, and impostor
  pairs are enrolled × not enrolled.
"""

from collections.abc import Callable
from itertools import pairwise
from math import comb

import numpy as np

from openveinnet.arrays import Bytes, Floats, Ints
from openveinnet.evaluation.metrics import Rates, Tally
from openveinnet.evaluation.pairs import Block, score_blocks
from openveinnet.matchers.base import Matcher


def run_protocols(
    matcher: Matcher,
    templates: Bytes,
    fingers: Ints,
    sizes: Ints,
    threshold: float | None = None,
    observe: Callable[[Block], None] = lambda block: None,
) -> dict[str, Rates]:
    """The rates of both protocols. `observe` is shown every block of scores.

    `fingers` numbers each template's finger, in rising order. `sizes[finger]` counts that finger's
    captures, including those that gave no template.
    """
    enrolled = len(sizes) // 2
    bounds = np.searchsorted(fingers, np.arange(len(sizes) + 1)).tolist()
    cut = bounds[enrolled]
    # A tally needs its genuine scores first. They are few, so scoring them twice costs little.
    genuine = [
        _genuine_scores(matcher, templates[start:stop], int(size))
        for (start, stop), size in zip(pairwise(bounds), sizes, strict=True)
    ]
    full = Tally(np.concatenate(genuine), threshold)
    half = Tally(np.concatenate(genuine[:enrolled] or [np.empty(0, np.float32)]), threshold)
    full.add_failures(_impostor_pairs(sizes) - _impostor_pairs(np.diff(bounds)))
    half.add_failures(int(sizes[:enrolled].sum() * sizes[enrolled:].sum()) - cut * (len(fingers) - cut))

    for block in score_blocks(matcher, templates):
        rows, columns = fingers[block.rows], fingers[block.columns]
        full.add(block.scores if rows[-1] < columns[0] else block.scores[rows[:, None] < columns])
        half.add(
            block.scores[: max(cut - block.rows.start, 0), max(cut - block.columns.start, 0) :].flatten()
        )
        observe(block)
    return {"full": full.rates(), "half": half.rates()}


def _genuine_scores(matcher: Matcher, templates: Bytes, captures: int) -> Floats:
    """The scores of one finger's pairs, with NaN for those that lack a template."""
    missing = np.full(comb(captures, 2) - comb(len(templates), 2), np.nan, np.float32)
    scores = [block.scores[block.counted()] for block in score_blocks(matcher, templates)]
    return np.concatenate([*scores, missing])


def _impostor_pairs(sizes: Ints) -> int:
    return int(sizes.sum() ** 2 - (sizes**2).sum()) // 2
