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

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Look:
    frame: Frame
    glance: Glance
    repeated: bool
    """Whether a camera has shown this very picture before. Noise makes every new exposure differ."""


def screened(frames: Iterable[Frame], on_frozen: Callable[[bool], object]) -> Iterator[Look]:
    """`on_frozen` is told after each frame whether the camera is frozen."""
    freeze, seconds = _Freeze(), -np.inf
    for frame in _lit(frames):
        if frame.after_gap or frame.seconds - seconds >= _STEP_SECONDS:
            seconds, glance = frame.seconds, Glance(frame.pixels)
            repeated = frame.live and not glance.blank and freeze.repeats(frame)
            on_frozen(freeze.holds(seconds))
            yield Look(frame, glance, repeated)


def _lit(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Without the dark frame that follows a single bright one, as when the light is on in every other."""
    earlier = before = 0.0
    for frame in frames:
        brightness = cv2.mean(frame.pixels)[0]
        if frame.after_gap or max(earlier, brightness) >= _UNLIT * before:
            yield frame
        earlier, before = before, brightness


class _Freeze:
    """A camera is frozen while it keeps coming back to one picture."""

    def __init__(self) -> None:
        self._latest: deque[Bytes] = deque(maxlen=2)  # a driver may hand out two buffers in turn
        self._suspect: Frame | None = None
        self._seen = 0.0
        """When the suspected picture last showed."""
        self._frozen = False

    def repeats(self, frame: Frame) -> bool:
        repeated = any(_same(frame.pixels, each) for each in self._latest)
        if not repeated:
            self._latest.append(frame.pixels)
        if self._suspect and _same(frame.pixels, self._suspect.pixels):
            self._seen = frame.seconds
            return True
        if not self._suspect or frame.seconds - self._seen > _THAW_SECONDS:
            self._suspect, self._seen = frame, frame.seconds
        return repeated

    def holds(self, now: float) -> bool:
        lasted = self._seen - self._suspect.seconds if self._suspect else 0
        frozen = lasted >= FROZEN_SECONDS and now - self._seen <= _THAW_SECONDS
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
