"""The paper's four measures of image quality, on the stored image in [0, 1]."""

from typing import NamedTuple

import cv2
import numpy as np

from openveinnet.compute.arrays import Floats

_BLOCK = 16


class Quality(NamedTuple):
    gradient: float
    """The mean length of the Sobel gradient."""
    coherence: float
    """How much a block's gradients share one direction, from 0 to 1, averaged over the blocks."""
    laplacian: float
    """The variance of the Laplacian, which blur lowers and noise raises."""
    contrast: float
    """The mean of the blocks' standard deviations."""


def measure_quality(image: Floats) -> Quality:
    """OpenCV mirrors the borders, and its Laplacian of size 3 has 2 in each corner and −8 in the centre."""
    across, down = (np.asarray(cv2.Sobel(image, -1, x, 1 - x, ksize=3), np.float32) for x in (1, 0))
    squares = across * across, down * down
    j11, j22, j12 = (
        _blocks(product).mean(axis=-1, dtype=np.float64) for product in (*squares, across * down)
    )
    return Quality(
        gradient=float(np.sqrt(squares[0] + squares[1]).mean()),
        coherence=float(np.mean(((j11 - j22) ** 2 + 4 * j12**2) / (j11 + j22 + 1e-8) ** 2)),
        laplacian=float(np.var(np.asarray(cv2.Laplacian(image, -1, ksize=3), np.float32))),
        contrast=float(_blocks(image).std(axis=-1).mean()),
    )


def _blocks(image: Floats) -> Floats:
    """One row for each whole block, from the top left."""
    rows, columns = (side // _BLOCK for side in image.shape)
    whole = image[: rows * _BLOCK, : columns * _BLOCK]
    return whole.reshape(rows, _BLOCK, columns, _BLOCK).swapaxes(1, 2).reshape(-1, _BLOCK * _BLOCK)
