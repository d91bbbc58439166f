"""Sort millions of scores in linear time. With NumPy's sort, sorting was most of a large evaluation."""

import numba
import numpy as np
from numpy.typing import NDArray

from openveinnet.arrays import Floats

_BITS = 11  # three passes cover a float, and the places written to stay in the cache
_DIGITS = 1 << _BITS


def radix_sorted(scores: Floats) -> Floats:
    """`scores` in rising order. They must hold no NaN, and are overwritten."""
    source, target = scores.view(np.uint32), np.empty(scores.size, np.uint32)
    for shift in range(0, 32, _BITS):
        _distribute(source, target, shift)
        source, target = target, source
    return source.view(np.float32)


@numba.njit(inline="always")
def _digit(bits: int, shift: int) -> int:
    # Flipping a positive float's sign, or all bits of a negative one, orders floats as integers.
    key = bits ^ (0x80000000 | (bits >> 31) * 0x7FFFFFFF)
    return (key >> shift) & (_DIGITS - 1)


@numba.njit(nogil=True)
def _distribute(source: NDArray[np.uint32], target: NDArray[np.uint32], shift: int) -> None:
    """Copy `source` to `target`, in stable order of one digit."""
    places = np.zeros(_DIGITS + 1, np.int64)
    for bits in source:
        places[_digit(bits, shift) + 1] += 1
    for digit in range(_DIGITS):
        places[digit + 1] += places[digit]
    for bits in source:
        digit = _digit(bits, shift)
        target[places[digit]] = bits
        places[digit] += 1
