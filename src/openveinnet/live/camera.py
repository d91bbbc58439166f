"""A camera or a stream, whose frames are timed by the clock and are never stale."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, Queue
from threading import Event, Thread

import cv2

from openveinnet.compute.arrays import Bytes
from openveinnet.live.frames import DEFAULT_FPS, Frame, decoded, video_of
from openveinnet.support.errors import InputError

RETRY_SECONDS = 1.0
STALE_SECONDS = 1.5
"""An older frame is dropped, and a longer time between two frames is a gap."""
LOST_SECONDS = 3

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]
_BACKLOG = 60
_WAITED_SECONDS = 0.008  # a frame that lies ready in a buffer is read with less waiting than this
_CATCH_UP_SECONDS = 2.0  # at most, as a very fast camera never keeps us waiting

log = logging.getLogger(__name__)


def is_live(name: str) -> bool:
    if _URL.match(name) or name.startswith(("/dev/video", "/dev/v4l/")):
        return True
    return _is_number(name) and not Path(name).exists()


def shown(name: str) -> str:
    """A stream's address may hold a password."""
    return re.sub(r"(?<=://).*@|\?.*", "", name) if _URL.match(name) else f"the camera {name}"


def connect(name: str, fps: float | None, *, patiently: bool = False) -> cv2.VideoCapture:
    """A stream that is joined midway, as over UDP, cannot be understood before its next key frame."""
    if _URL.match(name):
        with nullcontext() if patiently or name.lower().startswith("udp:") else _opening_quickly():
            video = video_of(name, cv2.CAP_FFMPEG, _TIMEOUTS)
    else:
        video = video_of(int(name) if _is_number(name) else name, cv2.CAP_ANY, [])
        if fps:
            video.set(cv2.CAP_PROP_FPS, fps)
    if not video.isOpened():
        raise InputError(f"cannot open {shown(name)}; is it connected, and may this user read it?")
    return video


def is_recording(name: str, video: cv2.VideoCapture) -> bool:
    """Whether the address is that of a video file."""
    return bool(_URL.match(name)) and video.get(cv2.CAP_PROP_FRAME_COUNT) > 1


def _is_number(name: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,3}", name))


@contextmanager
def _opening_quickly() -> Iterator[None]:
    """FFmpeg studies a raw stream for 5 s, and OpenCV takes its options from the environment alone."""
    variable = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
    users_own = variable in os.environ
    # Any value here replaces OpenCV's preference for RTSP over TCP, so that is repeated.
    os.environ.setdefault(variable, "analyzeduration;200000|formatprobesize;2048|rtsp_flags;prefer_tcp")
    try:
        yield
    finally:
        if not users_own:
            os.environ.pop(variable, None)


class Camera:
    """Reads in a thread, so that frames keep their times during a decision, and connects again by itself."""

    def __init__(self, name: str, fps: float | None) -> None:
        self._name, self._fps = name, fps
        self._queue: Queue[Frame] = Queue()
        self._stop = Event()
        self._began = time.monotonic()
        self._lost = False
        self._barren = False
        """Whether the last connection opened and gave nothing, which haste may have caused."""

    def frames(self, video: cv2.VideoCapture, on_lost: Callable[[], object]) -> Iterator[Frame]:
        """`on_lost` is called in this thread, every second while no frames come."""
        reader = Thread(target=self._read, args=(video,), daemon=True)
        reader.start()
        latest = self._began
        try:
            while reader.is_alive():
                with suppress(Empty):
                    frame = self._queue.get(timeout=1)
                    if time.monotonic() - frame.captured <= STALE_SECONDS:
                        gap, latest = frame.captured - latest > STALE_SECONDS, frame.captured
                        yield replace(frame, after_gap=gap)
                if self._queue.empty() and time.monotonic() - latest > LOST_SECONDS:
                    on_lost()
            raise RuntimeError(f"the thread that reads {shown(self._name)} has failed")
        finally:
            self._stop.set()
            reader.join(6)  # a thread that is still inside OpenCV aborts the interpreter's exit

    def _read(self, video: cv2.VideoCapture | None) -> None:
        while not self._stop.is_set():
            asked = time.monotonic()
            with suppress(InputError, cv2.error):
                patiently, self._barren = self._barren, False
                connection, video = video or connect(self._name, self._fps, patiently=patiently), None
                if self._follow(connection, asked):
                    self._stop.wait(asked + 1 / (self._fps or DEFAULT_FPS) - time.monotonic())
                    continue
            if not (self._lost or self._stop.is_set()):
                log.warning("%s gives no frames; trying again until it does", shown(self._name))
            self._lost = True
            self._stop.wait(RETRY_SECONDS)

    def _follow(self, video: cv2.VideoCapture, asked: float) -> bool:
        """Pass on one connection's frames. True if it gave a single picture, as an address to poll does."""
        with closing(decoded(video, shown(self._name))) as frames:
            first, second = next(frames, None), next(frames, None)
            self._barren = not first
            if first and not second:
                self._put(first[1], asked)
                return True
            for pixels in _current(pixels for _, pixels in frames):
                if self._stop.is_set():
                    break
                self._put(pixels, time.monotonic())
        return False

    def _put(self, pixels: Bytes, captured: float) -> None:
        if self._lost:
            log.info("%s is back", shown(self._name))
        self._lost = False
        if self._queue.qsize() >= _BACKLOG:
            with suppress(Empty):
                self._queue.get_nowait()
        self._queue.put(Frame(pixels, captured - self._began, live=True, captured=captured))


def _current(frames: Iterator[Bytes]) -> Iterator[Bytes]:
    """Without the frames that piled up before the connection opened, or while it stalled.

    Those come at once, so the stream is current when two frames in a row have had to be waited for.
    """
    behind_since = clock = time.monotonic()
    worked, awaited = time.thread_time(), 0
    for pixels in frames:
        now, work = time.monotonic(), time.thread_time()
        if now - clock > STALE_SECONDS:
            behind_since, awaited = now, 0
        elif awaited < 2:
            awaited = awaited + 1 if (now - clock) - (work - worked) >= _WAITED_SECONDS else 0
        clock, worked = now, work
        if awaited >= 2 or now - behind_since > _CATCH_UP_SECONDS:
            yield pixels
