"""Which value is white. Sensors put 10 or 12 bits in 16-bit files, and the files do not say so."""

import logging
import os
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openveinnet.support.errors import InputError

DEPTH_VARIABLE = "OPENVEINNET_BIT_DEPTH"

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_HOT_PIXELS = 0.001

log = logging.getLogger(__name__)


def white_of(pixels: NDArray[Any], name: str) -> int:
    """By the depth that the user states or, failing that, by the brightest pixels. Raises `InputError`."""
    if pixels.dtype.kind not in "uif":
        raise InputError(f"{name} holds {pixels.dtype} values; expected integers or floats")
    if pixels.dtype == np.uint8:
        return 255
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind == "f":
        if not 0 <= low <= high <= 1:
            raise InputError(f"{name} holds floats from {low:g} to {high:g}; floats must run from 0 to 1")
        return 1
    if low < 0 or high > 65535:
        raise InputError(f"{name} holds values from {low} to {high}; integers must run from 0 to 65535")
    if stated := _stated_depth():
        if brightest(pixels) >> stated:
            raise InputError(f"{name} holds values up to {high}, but {DEPTH_VARIABLE} says {stated} bits")
        return (1 << stated) - 1
    depth = apparent_depth(pixels)
    seen = _depths_seen(pixels.shape[:2])
    seen.add(depth)
    if len(seen) > 1:
        _warn_of_unlike_depths()
    return (1 << depth) - 1


def brightest(pixels: NDArray[Any]) -> int:
    """The highest value, but for hot pixels."""
    return int(np.quantile(pixels, 1 - _HOT_PIXELS, method="higher"))


def apparent_depth(pixels: NDArray[Any]) -> int:
    """The least of the usual depths that holds these values of at most 16 bits."""
    needed = brightest(pixels).bit_length()
    return next(depth for depth in _SENSOR_DEPTHS if depth >= needed)


def _stated_depth() -> int | None:
    text = os.environ.get(DEPTH_VARIABLE, "").strip()
    if text and text not in map(str, range(8, 17)):
        raise InputError(f"{DEPTH_VARIABLE} must be a whole number from 8 to 16, not {text!r}")
    return int(text) if text else None


@lru_cache(64)
def _depths_seen(size: tuple[int, ...]) -> set[int]:
    """The depths seen so far in captures of this size, which are likely one sensor's. Only for a warning."""
    return set()


@cache
def _warn_of_unlike_depths() -> None:
    log.warning(
        "captures of one size seem to differ in bit depth, so dim ones are read too bright; "
        "state the sensor's, as in %s=12",
        DEPTH_VARIABLE,
    )
