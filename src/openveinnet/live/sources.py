"""Frames from a camera, a stream, a video file, a folder or a program's own arrays."""

import logging
import os
import re
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Any

import cv2
import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.capture import IMAGE_SUFFIXES, ImageSource, read_capture
from openveinnet.capture.decoding import check_size
from openveinnet.datasets.dataset import natural
from openveinnet.datasets.files import is_image
from openveinnet.errors import InputError

Source = int | str | os.PathLike[str] | Iterable[ImageSource]

DEFAULT_FPS = 15
RETRY_SECONDS = 1.0

_VIDEO = re.compile(
    r"\.(3gp|avi|flv|h26[45]|m[4k]v|mjpe?g|mov|mp4|mpe?g|m?ts|ogv|webm|wmv|y4m)", re.IGNORECASE
)
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]
_BACKLOG = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    pixels: Bytes
    seconds: float
    """Since the source began."""
    after_gap: bool = False
    """Whether frames before it were lost."""


def is_footage(name: str) -> bool:
    """Whether a command's argument names a camera, a stream or a video file."""
    return is_live(name) or bool(_VIDEO.fullmatch(Path(name).suffix))


def frames_of(source: Source, fps: float | None = None) -> Generator[Frame]:
    """Raises `InputError` for a source that does not open. A live one is opened again whenever it fails.

    `fps` is the rate that a recording is taken to have, or that a camera is asked for.
    """
    if fps is not None and not 0 < fps <= 1000:
        raise InputError(f"the frame rate must be above 0 and at most 1000, not {fps:g}")
    if not isinstance(source, int | str | os.PathLike):
        yield from _stills(source, fps)
        return
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if isinstance(source, int) or is_live(name):
        video = _opened(name, fps)
        if not (_URL.match(name) and video.get(cv2.CAP_PROP_FRAME_COUNT) > 1):
            yield from _Live(name, fps).frames(video)
            return
    elif Path(name).is_dir():
        if not (files := frame_files(Path(name))):
            raise InputError(f"{name} has no images directly in it")
        yield from _stills((Path(name, file) for file in files), fps)
        return
    else:
        video = _opened_file(Path(name))
    step = 1 / (fps or _rate(video))
    for number, pixels in enumerate(_decoded(video, _shown(name))):
        yield Frame(pixels, number * step)


def frame_files(folder: Path) -> list[str]:
    return sorted((file.name for file in folder.iterdir() if is_image(file.name)), key=natural)


def _stills(images: Iterable[ImageSource], fps: float | None) -> Iterator[Frame]:
    read, failure = False, None
    for number, image in enumerate(images):
        try:
            pixels = np.rint(read_capture(image) * 255).astype(np.uint8)
        except InputError as error:
            log.warning("skipping a frame: %s", failure := error)
            continue
        read = True
        yield Frame(pixels, number / (fps or DEFAULT_FPS))
    if failure and not read:
        raise InputError("none of the frames can be read")


def is_live(name: str) -> bool:
    if _URL.match(name) or name.startswith(("/dev/video", "/dev/v4l/")):
        return True
    return _is_number(name) and not Path(name).exists()


def _is_number(name: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,3}", name))


def _shown(name: str) -> str:
    """A stream's address may hold a password."""
    if _URL.match(name):
        return re.sub(r"(?<=://).*@|\?.*", "", name)
    return f"the camera {name}" if is_live(name) else name


def _capture(name: str | int, backend: int, settings: list[int]) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # failures get one line of our own
    logs: Any = getattr(cv2.utils, "logging", cv2)  # where OpenCV 4.10 has the call
    logs.setLogLevel(0)
    return cv2.VideoCapture(name, backend, settings)


def _opened(name: str, fps: float | None) -> cv2.VideoCapture:
    if _URL.match(name):
        video = _capture(name, cv2.CAP_FFMPEG, _TIMEOUTS)
    else:
        video = _capture(int(name) if _is_number(name) else name, cv2.CAP_ANY, [])
        if fps:
            video.set(cv2.CAP_PROP_FPS, fps)
    if not video.isOpened():
        raise InputError(f"cannot open {_shown(name)}; is it connected, and may this user read it?")
    return video


def _opened_file(path: Path) -> cv2.VideoCapture:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.suffix.lower() in IMAGE_SUFFIXES - {".gif"}:
        raise InputError(f"{path} is one image; `identify` takes that, and this needs a series of frames")
    if not (video := _capture(str(path.absolute()), cv2.CAP_FFMPEG, [])).isOpened():
        raise InputError(f"{path} is no video that OpenCV reads")
    return video


def _rate(video: cv2.VideoCapture) -> float:
    return rate if 1 <= (rate := video.get(cv2.CAP_PROP_FPS)) <= 1000 else DEFAULT_FPS


def _decoded(video: cv2.VideoCapture, name: str) -> Generator[Bytes]:
    try:
        pixels = None
        while (read := video.read())[0]:
            pixels = read[1]
            check_size(pixels.shape[1], pixels.shape[0], f"a frame of {name}")
            yield np.asarray(
                cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels, np.uint8
            )
        if pixels is None:
            raise InputError(f"{name} gives no frames")
    finally:
        video.release()


class _Live:
    """Reads in a thread, so that frames keep their times during a decision, and stale ones are dropped."""

    def __init__(self, name: str, fps: float | None) -> None:
        self._name, self._fps = name, fps
        self._queue: Queue[Frame] = Queue(_BACKLOG)
        self._stop = Event()

    def frames(self, video: cv2.VideoCapture) -> Iterator[Frame]:
        reader = Thread(target=self._read, args=(video,), daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                with suppress(Empty):
                    yield self._queue.get(timeout=1)
            raise RuntimeError(f"the thread that reads {_shown(self._name)} has failed")
        finally:
            self._stop.set()
            reader.join(6)  # a thread that is still inside OpenCV aborts the interpreter's exit

    def _read(self, video: cv2.VideoCapture | None) -> None:
        seconds, clock, lost = 0.0, time.monotonic(), False
        while True:
            with suppress(InputError, cv2.error):
                video = video or _opened(self._name, self._fps)
                step = 1 / (self._fps or _rate(video))
                with closing(_decoded(video, self._name)) as decoded:
                    for pixels in decoded:
                        if lost:
                            log.info("%s is back", _shown(self._name))
                        before, clock = clock, time.monotonic()
                        seconds += max(clock - before, step)  # a network delivers in bursts
                        self._put(Frame(pixels, seconds, lost))
                        lost = False
                        if self._stop.is_set():
                            return
            if not lost:
                log.warning("%s gives no frames; trying again until it does", _shown(self._name))
            video, lost = None, True
            if self._stop.wait(RETRY_SECONDS):
                return

    def _put(self, frame: Frame) -> None:
        try:
            self._queue.put(frame, timeout=0.5)
        except Full:
            with suppress(Empty):
                while True:
                    self._queue.get_nowait()
            self._queue.put(replace(frame, after_gap=True))
