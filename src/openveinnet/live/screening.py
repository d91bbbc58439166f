"""Choose the frames that are worth a look, and notice a camera that has frozen."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.compute.arrays import Bytes
from openveinnet.live.frames import Frame
from openveinnet.live.glance import Glance

FROZEN_SECONDS = 3.0

_STEP_SECONDS = 1 / 40  # frames closer than this are passed over
_UNLIT = 0.8  # of the brightness of a lit frame
_THAW_SECONDS = 1.0  # a frozen picture may be broken by other frames for so long
_OVERLAY = 0.01  # the share of a frozen picture that may still change, as a clock in its corner does
_BUFFERS = 8  # a frozen driver may hand out so many pictures in turn, so no fewer show that a camera works
_STRIDE = 3  # pixels between those that are compared

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Look:
    frame: Frame
    glance: Glance
    new: bool
    """Whether it is surely a new exposure, which noise makes differ from all others. A recording's are."""
    age: float
    """Seconds since a camera first showed this very picture."""


def screened(frames: Iterable[Frame], on_frozen: Callable[[bool], object]) -> Iterator[Look]:
    """`on_frozen` is told after each frame whether the camera is frozen."""
    freeze, seconds = _Freeze(), -np.inf
    for frame in _lit(frames):
        if frame.after_gap or frame.seconds - seconds >= _STEP_SECONDS:
            seconds, look = frame.seconds, freeze.look(frame, Glance(frame.pixels))
            on_frozen(freeze.holds(seconds))
            yield look


def _lit(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Without the dark frame that follows a single bright one, as when the light is on in every other."""
    earlier = before = 0.0
    for frame in frames:
        brightness = cv2.mean(frame.pixels)[0]
        if frame.after_gap or max(earlier, brightness) >= _UNLIT * before:
            yield frame
        earlier, before = before, brightness


class _Freeze:
    """A camera is frozen while it keeps coming back to the same pictures, whatever comes in between."""

    def __init__(self) -> None:
        self._pictures: deque[tuple[Bytes, float]] = deque(maxlen=_BUFFERS)
        """Those that showed last, each with the time at which it first did."""
        self._until = -np.inf
        self._frozen = False

    def look(self, frame: Frame, glance: Glance) -> Look:
        if not frame.live or glance.blank:
            return Look(frame, glance, not frame.live, 0.0)
        sample, pictures = frame.pixels[::_STRIDE, ::_STRIDE].copy(), self._pictures
        place = next((place for place, (known, _) in enumerate(pictures) if _same(sample, known)), None)
        new, since = place is None and len(pictures) == _BUFFERS, frame.seconds
        if place is not None:
            sample, since = pictures[place]
            del pictures[place]
        pictures.append((sample, since))
        if frame.seconds - since >= FROZEN_SECONDS:
            self._until = frame.seconds + _THAW_SECONDS
        return Look(frame, glance, new, frame.seconds - since)

    def holds(self, now: float) -> bool:
        frozen = now <= self._until
        if frozen and not self._frozen:
            log.warning("the camera's picture is frozen; nobody is let in until it moves again")
        elif self._frozen and not frozen:
            log.info("the camera's picture moves again")
        self._frozen = frozen
        return frozen


def _same(one: Bytes, other: Bytes) -> bool:
    """Black and white pixels have no noise, so they are no sign of a freeze."""
    if one.shape != other.shape:
        return False
    return bool(np.count_nonzero(one != other) < _OVERLAY * np.count_nonzero((one > 0) & (one < 255)))
