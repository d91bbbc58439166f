"""Random numbers and smooth random fields, the raw material of fingers and sensors."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_field(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Floats:
    """Values of about unit deviation that vary over `cells` (rows, columns) of the image."""
    coarse = rng.standard_normal(cells, np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def blur(image: Floats, sigma: float) -> Floats:
    size = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(image, (size, size), sigma), np.float32)
