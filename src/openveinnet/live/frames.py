"""A frame with its times, and the frames that OpenCV decodes."""

import logging
import os
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from openveinnet.capture.decoding import check_size
from openveinnet.compute.arrays import Bytes
from openveinnet.support.errors import InputError

DEFAULT_FPS = 15
ROTATIONS = (0, 90, 180, 270)

_MOST_DAMAGED = 100  # frames in a row; OpenCV reports a damaged frame just as it reports the end
_FAILING_SECONDS = 1.0  # a read that takes longer to fail has timed out

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    pixels: Bytes
    seconds: float
    """Since the source began."""
    after_gap: bool = False
    """Whether frames before it were lost."""
    live: bool = False
    """Whether it comes from a camera or a stream, and not from a recording."""
    captured: float = field(default_factory=time.monotonic)
    """By `time.monotonic`. A recording's frame counts as captured when it is read."""


@dataclass(frozen=True)
class Mounting:
    """What puts a camera's picture right: degrees clockwise, and then whether to swap left and right."""

    rotate: int = 0
    mirror: bool = False

    def __post_init__(self) -> None:
        if self.rotate not in ROTATIONS:
            raise InputError(f"a picture is rotated by 90, 180 or 270 degrees, not by {self.rotate}")

    def __bool__(self) -> bool:
        return bool(self.rotate or self.mirror)

    def __str__(self) -> str:
        """As the commands take it."""
        return " ".join([f"--rotate {self.rotate}"] * bool(self.rotate) + ["--mirror"] * self.mirror)

    def check_unused(self) -> None:
        """For a command that was given single captures."""
        if self:
            raise InputError(
                f"{self} is for the frames of a camera or a video, and these are single captures"
            )

    def applied(self, pixels: Bytes) -> Bytes:
        return np.ascontiguousarray(np.rot90(pixels, -self.rotate // 90)[:, :: -1 if self.mirror else 1])

    def undone(self, pixels: Bytes) -> Bytes:
        return np.rot90(pixels[:, :: -1 if self.mirror else 1], self.rotate // 90)


def video_of(name: str | int, backend: int, settings: list[int]) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures get one line of our own
    logs: Any = getattr(cv2.utils, "logging", cv2)  # where OpenCV 4.10 has the call
    logs.setLogLevel(0)
    return cv2.VideoCapture(name, backend, settings)


def decoded(video: cv2.VideoCapture, name: str) -> Generator[tuple[int, Bytes]]:
    """Each frame that can be read, in grey, with its number. The video is released at the end."""
    number = damaged = 0
    try:
        while damaged < _MOST_DAMAGED:
            began, (read, pixels) = time.monotonic(), video.read()
            if read:
                if damaged:
                    log.warning("skipping a damaged frame of %s", name)
                check_size(pixels.shape[1], pixels.shape[0], f"a frame of {name}")
                grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels
                yield number, np.asarray(grey, np.uint8)
            elif time.monotonic() - began > _FAILING_SECONDS:
                return
            number, damaged = number + 1, 0 if read else damaged + 1
    finally:
        video.release()
