"""Count hundreds of millions of scores by people and bin, ten times as fast as NumPy does."""

import numba
import numpy as np

from openveinnet.compute.arrays import Doubles, Floats, Ints

_STEPS = 8  # of a binary search among 255 levels


def count_block(counts: Ints, levels: Doubles, rows: Ints, columns: Ints, scores: Floats) -> None:
    """Add 1 to `counts[row, column, levels ≤ score]` for each score but NaN."""
    padded = np.full(2**_STEPS - 1, np.nan)  # no score is at or above NaN, not even an infinite one
    padded[: levels.size] = levels
    _count(counts, padded, rows, columns, np.ascontiguousarray(scores))


@numba.njit(nogil=True)
def _count(counts: Ints, levels: Doubles, rows: Ints, columns: Ints, scores: Floats) -> None:
    places = np.empty(columns.size, np.uint8)
    for row in range(rows.size):
        line = scores[row]
        places[:] = 0
        # Each step is taken for the whole row, so that no load waits for the one before it.
        for bit in range(_STEPS - 1, -1, -1):
            ahead = levels[(1 << bit) - 1 :]
            for column in range(columns.size):
                places[column] |= (line[column] >= ahead[places[column]]) << bit
        for column in range(columns.size):
            counts[rows[row], columns[column], places[column]] += line[column] == line[column]
