"""Straighten the finger into a crop at the sensor's scale, and mark where it can be used."""

import cv2
import numpy as np

from openveinnet.capture.crop import Crop
from openveinnet.capture.geometry import Geometry, lay_down
from openveinnet.capture.sampling import sample
from openveinnet.capture.v1.crop import trim
from openveinnet.capture.v2.outline import Outline, find_outline, slope
from openveinnet.compute.arrays import Bools, Doubles, Floats, median

FRAME_SCALE = 2.8
"""A scale is the crop's length in widths of the finger or, of a ready-made crop, in heights of the image.

Measured so, it is the same at any resolution, zoom or length of the capture.
"""

_HALF_ANGLE = 1.0
_SPAN = 0.88
_SLIMMEST = 0.75  # of the finger's width: the rounding of the tip is cut off, not stretched
_RIM = 0.94  # of the radius; beyond it the edge outshines the veins
_END = 0.04  # of the finger's width, kept clear of its tip or the housing
_LEAST_EDGE = 0.25  # of a ready-made crop's length
_TAPER = 0.04  # radians by which an edge may lean when the axis does not
_FULL_LENGTH = 1.25  # ready-made crops of one sensor vary in shape by this factor without being cut short


def crop_finger(image: Floats, geometry: Geometry, size: tuple[int, int]) -> Crop:
    """The crop of `size` (height, width), centred on the part of the finger that shows."""
    lying = lay_down(image, geometry.pose)
    outline = find_outline(lying)
    return (_unroll if geometry.kind == "frame" else _straighten)(lying, outline, geometry.scale, size)


def trace_edges(image: Floats, geometry: Geometry) -> Doubles | None:
    """The edges at which a capture is cropped. A ready-made crop seldom has any."""
    outline = find_outline(lying := lay_down(image, geometry.pose))
    if geometry.kind == "crop" and not outline.showing.any():
        return None
    reached = (outline.columns >= outline.start) & (outline.columns <= outline.stop)
    return np.where(reached, outline.edges / len(lying), np.nan)


def _steps(count: int) -> Doubles:
    """The centres of so many pixels from −1 to 1."""
    return (2 * np.arange(count) + 1) / count - 1


def _unroll(frame: Floats, outline: Outline, scale: float | None, size: tuple[int, int]) -> Crop:
    """Sample at right angles to the axis and at even angles round the finger, which makes a roll a shift."""
    length = (scale or FRAME_SCALE) * outline.width
    sine, cosine = np.sin(outline.tilt), np.cos(outline.tilt)
    along = (outline.start + outline.stop + length * cosine * _steps(size[1])) / 2
    top, bottom = (np.interp(along, outline.columns, edge) for edge in outline.edges)
    radii = (bottom - top) * cosine / 2
    around = _SPAN * np.sin(_steps(2 * size[0]) * _HALF_ANGLE)[:, None] / np.sin(_HALF_ANGLE)
    across = around * np.maximum(radii, _SLIMMEST * outline.width / 2)
    inner = across.clip(-_RIM * radii, _RIM * radii)
    pixels, inside = _sample(frame, along - sine * inner, (top + bottom) / 2 + cosine * inner, size)
    margin = _END * outline.width
    start, stop = (
        outline.start + margin * (outline.start > 0),
        outline.stop - margin * (outline.stop < frame.shape[1]),
    )
    return _trimmed(pixels, inside & (inner == across)[::2], along, start, stop)


def _straighten(image: Floats, outline: Outline, scale: float | None, size: tuple[int, int]) -> Crop:
    """A ready-made crop is taken as it was cut, unless an edge of the finger shows that it was cut askew."""
    height, width = image.shape
    length = scale * height if scale else width
    if 1 / _FULL_LENGTH < length / width < _FULL_LENGTH:
        length = width
    rim = (1 - _RIM) * outline.width / 2
    limits = np.array([[-np.inf], [np.inf]]).repeat(len(outline.columns), axis=1)
    slopes, shift = [], 0.0
    for side, (edge, seen) in enumerate(zip(outline.edges, outline.showing, strict=True)):
        if seen.mean() > _LEAST_EDGE:
            limits[side] = edge + (rim, -rim)[side]
            slopes.append(slope(outline.columns[seen], edge[seen]))
            shift += float(limits[side, len(edge) // 2].clip(0, height)) - side * height
    lean = float(np.arctan(np.mean(slopes))) if slopes else 0.0
    tilt = lean - np.clip(lean, -_TAPER, _TAPER)
    along, across = length / 2 * _steps(size[1]), height / 2 * _steps(2 * size[0])[:, None] + shift
    x = width / 2 + np.cos(tilt) * along - np.sin(tilt) * across
    y = height / 2 + np.sin(tilt) * along + np.cos(tilt) * across
    inner = y.clip(
        *(np.interp(x[size[0]], outline.columns, limit.clip(-height, 2 * height)) for limit in limits)
    )
    pixels, inside = _sample(image, x, inner, size)
    return _trimmed(pixels, inside & (inner == y)[::2], along, -width / 2, width / 2)


def _trimmed(pixels: Floats, inside: Bools, along: Doubles, start: float, stop: float) -> Crop:
    """Without the columns whose place `along` the finger is not between `start` and `stop`."""
    first, beyond = np.searchsorted(along, [start, stop]).tolist()
    middle = len(along) // 2
    return trim(pixels, inside, min(first, middle), max(beyond - 1, middle))


def _sample(image: Floats, x: Doubles, y: Doubles, size: tuple[int, int]) -> tuple[Floats, Bools]:
    """The image at points that are twice as close across the finger as the crop's, and which lie in it.

    Shrinking the image to the points' spacing first keeps its noise from aliasing.
    """
    height, width = image.shape
    spacing = np.abs(x[size[0], -1] - x[size[0], 0]) / size[1], median(y[-1] - y[0]) / len(y)
    shrunk = [max(round(side / max(step, 1)), 1) for side, step in zip((width, height), spacing, strict=True)]
    source = np.asarray(cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA), np.float32)
    columns, rows = (x * (shrunk[0] / width) - 0.5, y * (shrunk[1] / height) - 0.5)
    fine = sample(source, columns.astype(np.float32), rows.astype(np.float32))
    inside = (x >= 0) & (x <= width) & (y >= 0) & (y <= height)
    return np.asarray((fine[::2] + fine[1::2]) / 2, np.float32), inside[::2] & inside[1::2]
