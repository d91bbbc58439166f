"""Maximum curvature points (Miura, Nagasaka and Miyatake, 2005): the floors of valleys in brightness."""

import math

import cv2
import numpy as np

from openveinnet.compute.arrays import Bools, Doubles, Floats
from openveinnet.compute.compiling import compiled

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (-1, 1))
"""Steps in rows and columns."""


def maximum_curvature(image: Floats, mask: Bools, sigma: float) -> Bools:
    """The centre lines of the veins in an image of grey values in [0, 1]. `sigma` is in pixels."""
    peaks = np.zeros(image.shape)
    for step, curvature in zip(_DIRECTIONS, _curvatures(image, sigma), strict=True):
        _add_peaks(curvature * mask, *step, peaks)
    return upper_half(_connect(peaks))


def upper_half(evidence: Doubles) -> Bools:
    """Where `evidence` is above the median of its positive values."""
    positive = evidence[evidence > 0]
    return evidence > (np.median(positive) if positive.size else 0)


def _curvatures(image: Floats, sigma: float) -> list[Doubles]:
    """The curvature of the brightness profile in each direction, from Gaussian derivatives."""
    taps = np.arange(-math.ceil(4 * sigma), math.ceil(4 * sigma) + 1)
    bell = np.exp(-(taps**2) / (2 * sigma**2)) / (math.sqrt(2 * math.pi) * sigma)
    kernels = bell, taps / sigma**2 * bell, (taps**2 - sigma**2) / sigma**4 * bell
    pixels = image.astype(np.float64)
    x, y, xx, xy, yy = (
        cv2.sepFilter2D(pixels, -1, kernels[along], kernels[down], borderType=cv2.BORDER_REPLICATE)
        for along, down in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    curvatures = []
    for down, along in _DIRECTIONS:
        squared_length = down**2 + along**2
        stretch = 1 + (along * x + down * y) ** 2 / squared_length
        second = (along**2 * xx + 2 * along * down * xy + down**2 * yy) / squared_length
        curvatures.append(second / (stretch * np.sqrt(stretch)))
    return curvatures


@compiled
def _add_peaks(curvature: Doubles, down: int, along: int, peaks: Doubles) -> None:
    """Each run of positive curvature in one direction adds its peak × its length to `peaks`, at its peak."""
    rows, columns = curvature.shape
    for first_row in range(rows):
        for first_column in range(columns):
            row, column = first_row - down, first_column - along
            if 0 <= row < rows and 0 <= column < columns and curvature[row, column] > 0:
                continue  # not the start of a run
            row, column, length = first_row, first_column, 0
            peak_row, peak_column = row, column
            while 0 <= row < rows and column < columns and curvature[row, column] > 0:
                if curvature[row, column] > curvature[peak_row, peak_column]:
                    peak_row, peak_column = row, column
                row, column, length = row + down, column + along, length + 1
            peaks[peak_row, peak_column] += curvature[peak_row, peak_column] * length


def _connect(peaks: Doubles) -> Doubles:
    """Keeps what has support on both sides in some direction, which bridges gaps and drops lone points."""
    rows, columns = peaks.shape

    def moved(down: int, along: int) -> Doubles:
        return peaks[2 + down : rows - 2 + down, 2 + along : columns - 2 + along]

    connected = np.zeros_like(peaks)
    inner = connected[2:-2, 2:-2]
    for down, along in _DIRECTIONS:
        ahead = np.maximum(moved(down, along), moved(2 * down, 2 * along))
        behind = np.maximum(moved(-down, -along), moved(-2 * down, -2 * along))
        np.maximum(inner, np.minimum(ahead, behind), out=inner)
    return connected
