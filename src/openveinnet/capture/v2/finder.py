"""A small network that says where the finger lies in an image. `tools/finder.py` trains it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from openveinnet.compute.arrays import Floats
from openveinnet.compute.runtime import Session, open_session

SIZE = (96, 64)
"""Every image is squeezed to this."""
BEYOND = 12
"""Rows outside either border in which an edge can be placed."""


@dataclass(frozen=True)
class Sighting:
    """What the network says of an image, on the assumption that the finger runs along its width."""

    edges: Floats
    """(2, rows, columns): the chance that the top, or the bottom, edge runs through each row of a column."""
    cover: Floats
    """(rows, columns): the chance that a cell shows the finger. It spans the image alone."""
    lying: float
    """The log odds that the assumption holds."""


def sight(image: Floats) -> Sighting:
    small = cv2.resize(np.ascontiguousarray(image), SIZE[::-1], interpolation=cv2.INTER_AREA)
    small = np.divide(small, max(float(small.max()), 1e-3), dtype=np.float32)
    [edges], [cover], [lying] = _session().run(None, {"image": small[None, None]})
    odds = np.exp(edges - edges.max(axis=1, keepdims=True))
    return Sighting(odds / odds.sum(axis=1, keepdims=True), 0.5 + 0.5 * np.tanh(cover / 2), float(lying))


@cache
def _session() -> Session:
    return open_session(Path(__file__).with_name("finder.onnx").read_bytes())
