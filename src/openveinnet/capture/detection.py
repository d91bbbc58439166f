"""Decide a sensor's kind, pose, scale and border from a few of its captures.

Galleries store the result, so this may improve where the crops themselves are frozen.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from openveinnet.capture.border import find_border
from openveinnet.capture.geometry import Geometry, Kind, Pose, inside, lay_down
from openveinnet.capture.refusals import refusal
from openveinnet.capture.v2.crop import FRAME_SCALE, crop_finger
from openveinnet.capture.v2.finder import sight
from openveinnet.capture.v2.outline import find_outline
from openveinnet.capture.v2.quality import SIZE, check_quality
from openveinnet.compute.arrays import Floats
from openveinnet.support.errors import CaptureRefusedError, InputError

_FRAMED = 0.3  # the least share of the edges that a frame shows
_EDGE_ODDS = 6.0  # what two whole edges add to the log odds of a pose
_SURE_ODDS = 3.0
_CROSS_GRAIN = 0.1
_OBLONG = 1.5
_GLARE = 0.15  # the share of clipped pixels that can hide a frame's edges
_LEAST_FINGER, _MOST_BLANK = 0.7, 0.1  # shares of a ready-made crop
_EVEN = 0.8  # a frame's housing is darker than this share of its finger


def detect_geometry(images: Iterable[Floats], kind: Kind | None = None, pose: Pose | None = None) -> Geometry:
    """The geometry that they share. A given `kind` or `pose` is taken as it is.

    Captures that leave either in doubt are refused: a wrong kind or pose would crop the housing, which is
    alike in every capture.
    """
    captures = list(images)
    if not captures:
        raise InputError("no capture could be read")
    border = find_border(captures)
    geometry = _detect([inside(capture, border) for capture in captures], kind, pose)
    # In a frame, a straight line along only some sides is the housing's.
    return geometry if geometry.kind == "frame" and 0 in border else replace(geometry, border=border)


def _detect(captures: list[Floats], kind: Kind | None, pose: Pose | None) -> Geometry:
    if kind and pose:
        return _scaled(captures, kind, pose)
    clipped = float(np.mean([np.mean(each > 0.98 * each.max()) for each in captures]))
    odds = 0.0 if pose else (1 - clipped) * float(np.mean([_odds(each) - _odds(each.T) for each in captures]))
    seen: Pose = pose or ("lying" if odds >= 0 else "standing")
    framed = np.mean([find_outline(lay_down(each, seen)).showing.mean() for each in captures]) >= _FRAMED
    found: Kind = kind or ("frame" if framed else "crop")
    aspects = np.log([capture.shape[1] / capture.shape[0] for capture in captures])
    longest = aspects[np.abs(aspects).argmax()]
    if not pose and found == "crop" and abs(longest) >= np.log(_OBLONG):
        pose = "lying" if longest > 0 else "standing"
    geometry = _scaled(captures, found, pose or seen)

    grain = np.sign(odds) * np.mean([_grain(capture) for capture in captures])
    unsure = not pose and (abs(odds) < _SURE_ODDS or grain < -_CROSS_GRAIN)
    hidden = not kind and not framed and clipped > _GLARE
    # Edges are also missing from a frame that is partly covered, and the cover is alike in every capture.
    covered = not kind and not framed and np.mean([_filled(each, geometry.pose) for each in captures]) <= 0.5
    if unsure or hidden or covered:
        cause = refusal("saturated" if clipped > _GLARE else "unclear_pose" if unsure else "no_finger")
        try:
            check_quality(crop_finger(captures[0], geometry, SIZE))
        except CaptureRefusedError as plainer:
            cause = plainer
        raise CaptureRefusedError(f"{cause}; if the capture is good, give --kind and --pose", code=cause.code)
    return geometry


def _odds(image: Floats) -> float:
    """The log odds of a finger along the width."""
    return sight(image).lying + _EDGE_ODDS * float(find_outline(image).showing.mean())


def _filled(image: Floats, pose: Pose) -> bool:
    """Whether it shows finger nearly throughout, as a ready-made crop does, or at least one even texture."""
    darker, brighter = np.quantile(cv2.resize(image, (8, 8), interpolation=cv2.INTER_AREA), (0.1, 0.9))
    small = cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA)
    blank = max(np.mean(np.ptp(small, axis=axis) < 0.02 * small.mean(axis=axis)) for axis in (0, 1))
    if blank >= _MOST_BLANK:  # a finger has no blank row or column
        return False
    return bool(darker > _EVEN * brighter or sight(lay_down(image, pose)).cover.mean() > _LEAST_FINGER)


def _grain(image: Floats) -> float:
    """A check on the finder's pose: 1 if all lines and edges run along the width, and −1 if across it."""
    zoom = 64 / np.sqrt(image.size)
    size = [max(round(side * zoom), 8) for side in image.shape[::-1]]
    small = cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (0, 0), 1.0)
    down, across = (float(np.abs(np.diff(small, 2, axis=axis)).mean()) for axis in (0, 1))
    return (down - across) / (down + across + 1e-9)


def _scaled(captures: Sequence[Floats], kind: Kind, pose: Pose) -> Geometry:
    """A ready-made crop has no edges to measure by, so the longer ones of its sensor set the scale."""
    if kind == "frame":
        return Geometry(kind, pose, FRAME_SCALE)
    aspects = [
        width / height if pose == "lying" else height / width for height, width in map(np.shape, captures)
    ]
    return Geometry(kind, pose, float(np.quantile(aspects, 0.75, method="higher")))
