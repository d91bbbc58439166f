"""Frames of the test galleries' fingers."""

import time
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import picture
from openveinnet.live.rehearsal import Rehearsal

BLACK = np.zeros_like(picture(1))
HOUSING = BLACK + np.uint8(20)
HOUSING[:10] = HOUSING[:, -20:] = 200


def visit(finger, empty=BLACK, **manner):
    """`finger` is a number, or a capture."""
    capture = picture(finger, 2) if isinstance(finger, int) else finger
    return [frame for _, frame in replace(Rehearsal(empty, noise=1), **manner).frames(capture)]


def saved(frames, folder):
    folder.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.png"), frame)
    return str(folder)


def filmed(frames, path):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 15, frames[0].shape[::-1])
    for frame in frames:
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    return str(path)


def soon(condition, seconds=15):
    """Its first true value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never came about"
        time.sleep(0.02)
    return value
