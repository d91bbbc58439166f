"""Names for the array types that the package passes around, and a quick median."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def median(values: NDArray[np.floating[Any]]) -> Any:
    """`np.median` of one or more finite values. NumPy's own takes longer on an array as small as a crop."""
    ordered = np.sort(values, axis=None)
    return (ordered[(ordered.size - 1) // 2] + ordered[ordered.size // 2]) / 2
