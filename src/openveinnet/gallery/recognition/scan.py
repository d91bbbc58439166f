"""One embedding's products with very many, as fast as memory can be read."""

import numpy as np
from numpy.typing import NDArray

from openveinnet.compute.arrays import Floats
from openveinnet.compute.compiling import compiled
from openveinnet.compute.cores import on_all_cores

_ROWS_AT_ONCE = 65_536


def products(vectors: NDArray[np.int8], vector: NDArray[np.int8]) -> Floats:
    found, widened = np.empty(len(vectors), np.float32), vector.astype(np.int16)
    blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(vectors), _ROWS_AT_ONCE)]
    on_all_cores(lambda rows: _products(vectors[rows], widened, found[rows]), blocks)
    return found


@compiled
def _products(vectors: NDArray[np.int8], vector: NDArray[np.int16], found: Floats) -> None:
    for row in range(len(vectors)):
        total = np.int32(0)
        for place in range(len(vector)):
            total = np.int32(total + vectors[row, place] * vector[place])  # else Numba sums in 64 bits
        found[row] = total
