"""What a thumbnail tells of a frame, at little cost: whether it moved, and whether it changed."""

import cv2
import numpy as np

from openveinnet.compute.arrays import Bools, Bytes, Floats

_FINE, _COARSE, _BLOCKS = (80, 60), (32, 24), (5, 5)
_MOVING_BLOCKS = 5  # a finger fills at least this many blocks, however much housing shows
_SIGMA = 1.2
_NOISE_MASK = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6  # from Immerkær's estimate of noise
_NOISE_IN_SLOPES = 0.014  # the share of white noise's variance that the blur and the slope leave
_BLACK = 8  # grey levels, added before a logarithm
_CHANGED = 0.1  # log brightness
_FLICKER = 0.15


class Glance:
    def __init__(self, pixels: Bytes) -> None:
        size = _FINE if pixels.shape[1] >= pixels.shape[0] else _FINE[::-1]
        fine = _shrunk(pixels.astype(np.float32), size)
        fine = fine if size == _FINE else np.ascontiguousarray(fine.T)
        # A thumbnail that is not much smaller than its frame has smoothed noise, which the mask misses.
        middle = pixels[tuple(slice(side // 3, -(side // 3)) for side in pixels.shape)].astype(np.float32)
        noise = max(_noise(fine), _noise(middle) * (fine.size / pixels.size) ** 0.5)
        soft = np.asarray(cv2.GaussianBlur(fine, (0, 0), _SIGMA), np.float32)
        slopes = [cv2.Sobel(soft, -1, 1 - down, down, ksize=1, scale=0.5) for down in (0, 1)]
        self._slopes = np.asarray(cv2.merge(slopes), np.float32)
        self._energy = _shrunk(np.square(self._slopes), _BLOCKS)
        self._noise = _NOISE_IN_SLOPES * noise**2
        coarse = _shrunk(soft, _COARSE).ravel()
        self._log = np.log(coarse + _BLACK)
        self._shape = (coarse - coarse.mean()) / (coarse.std() + 1e-3)
        self.blank = bool(coarse.std() < 0.7 + 0.3 * noise)
        """Black, white, grey or mere noise."""
        self.sharpness = float(np.log(self._energy + 1e-3).mean())
        """Only to be compared between frames of one scene."""

    def motion(self, other: "Glance") -> float:
        """From 0 to about 1, growing with the square of a small shift.

        Each block and direction is measured against its own contrast, as a finger that slides along its
        length moves its faint veins and not its strong edges.
        """
        noise = self._noise + other._noise
        difference = _shrunk(np.square(self._slopes - other._slopes), _BLOCKS) - 1.5 * noise
        shares = difference / (self._energy + other._energy + 3 * noise + 0.01)
        return float(np.sort(shares.max(axis=2), axis=None)[-_MOVING_BLOCKS])

    def change(self, other: "Glance") -> float:
        """The share of the picture that is brighter or darker, by more than a lamp flickers."""
        return float(self._changed(other).mean())

    def shortfall(self, empty: "Glance") -> float:
        """The share of the way across that is still bare, ahead of something that comes in from one side."""
        changed = self._changed(empty).reshape(_COARSE[::-1])
        along, across = changed.mean(axis=0) > 0.1, changed.mean(axis=1) > 0.1
        # A finger that comes in along the frame may well lie against one of its sides.
        return max(_bare(along), _bare(across) / (2 if along[0] or along[-1] else 1))

    def likeness(self, other: "Glance") -> float:
        """1 for the same scene under any light."""
        return float(np.mean(self._shape * other._shape))

    def _changed(self, other: "Glance") -> Bools:
        ratio = self._log - other._log
        flicker = np.clip(np.median(ratio), -_FLICKER, _FLICKER)
        return np.asarray(np.minimum(np.abs(ratio), np.abs(ratio - flicker)) > _CHANGED)


def _bare(reached: Bools) -> float:
    """The share that is not reached at one end, if the other end is."""
    if reached[0] == reached[-1]:
        return 0.0
    return float(np.argmax(reached[::-1] if reached[0] else reached)) / len(reached)


def _noise(image: Floats) -> float:
    return 1.25 * float(np.abs(cv2.filter2D(image, -1, _NOISE_MASK)[1:-1, 1:-1]).mean())


def _shrunk(image: Floats, size: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)
