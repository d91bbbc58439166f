"""Straighten the finger into a crop of a given size, and mark where it can be used."""

import cv2
import numpy as np

from openveinnet.capture.crop import Crop
from openveinnet.capture.geometry import Geometry, lay_down
from openveinnet.capture.sampling import sample
from openveinnet.capture.v1.outline import COLUMNS, Outline, find_outline
from openveinnet.compute.arrays import Bools, Doubles, Floats, median

_HALF_ANGLE = 1.0
_SPAN = 0.88


def crop_finger(image: Floats, geometry: Geometry, size: tuple[int, int]) -> Crop:
    """The crop of `size` (height, width). It spans the image's whole length, so its scale is the sensor's."""
    lying = lay_down(image, geometry.pose)
    if geometry.kind == "crop":
        return trim(_resize(lying, size), np.ones(size, bool), 0, size[1] - 1)
    return _unroll(lying, find_outline(lying), size)


def trace_edges(image: Floats, geometry: Geometry) -> Doubles | None:
    """The top and bottom edge between which a frame is cropped. A ready-made crop has none."""
    if geometry.kind == "crop":
        return None
    outline = find_outline(lay_down(image, geometry.pose))
    return np.stack([outline.top, outline.bottom])


def trim(pixels: Floats, inside: Bools, first: int, last: int) -> Crop:
    """The crop of a finger that covers `inside`, from column `first` to `last`.

    Beyond those it goes on smoothly, as the housing's edge would look the same for every finger.
    """
    places = np.arange(pixels.shape[1])
    beyond = (places < first) | (places > last)
    if beyond.any():
        ends = cv2.GaussianBlur(pixels[:, [first, last]], (1, len(pixels) // 4 | 1), 0)
        pixels = np.where(beyond, ends[:, (places > last).astype(int)], pixels)
    return Crop(pixels, inside & ~beyond & _exposed(pixels))


def _resize(image: Floats, size: tuple[int, int]) -> Floats:
    """Resize each axis by itself, as area averaging is only right for one that shrinks."""
    for height, width in (size[0], image.shape[1]), size:
        method = cv2.INTER_AREA if height * width < image.size else cv2.INTER_LINEAR
        image = np.asarray(cv2.resize(image, (width, height), interpolation=method), np.float32)
    return image


def _unroll(frame: Floats, outline: Outline, size: tuple[int, int]) -> Crop:
    """Sample between the edges at even angles round the finger, which turns a roll into a shift."""
    height, width = size
    places = (np.arange(width) + 0.5) * COLUMNS / width - 0.5
    top, bottom = (np.interp(places, np.arange(COLUMNS), edge) for edge in (outline.top, outline.bottom))
    angles = ((np.arange(2 * height) + 0.5) / height - 1) * _HALF_ANGLE
    across = _SPAN * np.sin(angles)[:, None] / np.sin(_HALF_ANGLE)
    rows = (top + bottom) / 2 + across * (bottom - top) / 2
    # Sampling twice as finely as the crop, and averaging, keeps the sensor's noise from aliasing.
    frame_rows = min(len(frame), round(2 * height / max(float(np.mean(bottom - top)), 0.05)))
    map_rows = (rows * frame_rows - 0.5).astype(np.float32)
    # Sampling at right angles to a tilted finger keeps its crop from being sheared.
    aspect = frame.shape[0] / frame.shape[1]
    slope = _slope(outline) * aspect
    shear = slope * aspect * width * (rows - (top + bottom) / 2)
    map_columns = (np.arange(width) - shear).astype(np.float32)
    source = _resize(frame, (frame_rows, width))
    pixels = _resize(sample(source, map_columns, map_rows), size)
    return trim(pixels, (rows[::2] >= 0) & (rows[1::2] <= 1), *_ends(pixels, bottom - top))


def _slope(outline: Outline) -> float:
    """Of the finger's axis, in frame heights over the frame's width. The median ignores stray ends."""
    axis, half = (outline.top + outline.bottom) / 2, COLUMNS // 2
    return 2 * float(np.median(axis[half:] - axis[:half]))


def _ends(pixels: Floats, widths: Doubles) -> tuple[int, int]:
    """The first and last column that lie before the fingertip and clear of unlit housing."""
    wide = widths > 0.55 * np.median(widths)
    middle = len(widths) // 2
    joined = np.r_[np.minimum.accumulate(wide[:middle][::-1])[::-1], np.minimum.accumulate(wide[middle:])]
    brightness = pixels.mean(axis=0)
    lit = brightness > 0.45 * np.median(brightness)
    found = np.flatnonzero(joined & lit)
    final, margin = len(widths) - 1, len(widths) // 64
    if len(found) <= 2 * margin:
        return 0, final
    first, last = int(found[0]), int(found[-1])
    return first + margin * (first > 0), last - margin * (last < final)


def _exposed(pixels: Floats) -> Bools:
    """Sensors clip at levels of their own, so saturation is a flat patch at the brightest level."""
    around = np.ones((3, 3), np.uint8)
    lowest, highest = cv2.erode(pixels, around), cv2.dilate(pixels, around)
    peak = float(lowest.max())
    saturated = (lowest >= 0.97 * peak) & (highest - lowest <= 0.003 * peak)
    return np.asarray(~saturated & (pixels > 0.15 * median(pixels)))
