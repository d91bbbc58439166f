"""Frames from a camera, a stream, a video file, a folder or a program's own arrays."""

import logging
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from openveinnet.capture import IMAGE_SUFFIXES, ImageSource, read_capture
from openveinnet.compute.arrays import Bytes
from openveinnet.datasets.dataset import natural
from openveinnet.datasets.files import is_image
from openveinnet.live.camera import Camera, connect, is_live, is_recording, shown
from openveinnet.live.frames import DEFAULT_FPS, Frame, Mounting, decoded, video_of
from openveinnet.support.errors import InputError

Source = int | str | os.PathLike[str] | Iterable[ImageSource]

_VIDEO = re.compile(
    r"\.(3gp|avi|flv|h26[45]|m[4k]v|mjpe?g|mov|mp4|mpe?g|m?ts|ogv|webm|wmv|y4m)", re.IGNORECASE
)

log = logging.getLogger(__name__)


def is_footage(name: str) -> bool:
    """Whether a command's argument names a camera, a stream or a video file."""
    return is_live(name) or bool(_VIDEO.fullmatch(Path(name).suffix))


def frames_of(
    source: Source,
    fps: float | None = None,
    mounting: Mounting | None = None,
    on_lost: Callable[[], object] = lambda: None,
) -> Generator[Frame]:
    """Raises `InputError` for a source that does not open. A live one is opened again whenever it fails.

    `fps` is the rate that a recording is taken to have, or that a camera is asked for.
    """
    if fps is not None and not 0 < fps <= 1000:
        raise InputError(f"the frame rate must be above 0 and at most 1000, not {fps:g}")
    with closing(_as_they_come(source, fps, on_lost)) as frames:
        for frame in frames:
            yield replace(frame, pixels=mounting.applied(frame.pixels)) if mounting else frame


def frame_files(folder: Path) -> list[str]:
    return sorted((file.name for file in folder.iterdir() if is_image(file.name)), key=natural)


def grey_bytes(image: ImageSource) -> Bytes:
    return np.rint(read_capture(image) * 255).astype(np.uint8)


def _as_they_come(source: Source, fps: float | None, on_lost: Callable[[], object]) -> Generator[Frame]:
    if not isinstance(source, int | str | os.PathLike):
        yield from _stills(source, fps)
        return
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if isinstance(source, int) or is_live(name):
        try:
            video = connect(name, fps)
        except InputError:
            on_lost()
            raise
        if is_recording(name, video):
            yield from _recording(video, shown(name), fps)
        else:
            yield from Camera(name, fps).frames(video, on_lost)
    elif Path(name).is_dir():
        if not (files := frame_files(Path(name))):
            raise InputError(f"{name} has no images directly in it")
        yield from _stills((Path(name, file) for file in files), fps)
    else:
        yield from _recording(_video_file(Path(name)), name, fps)


def _stills(images: Iterable[ImageSource], fps: float | None) -> Iterator[Frame]:
    read, failure = False, None
    for number, image in enumerate(images):
        try:
            pixels = grey_bytes(image)
        except InputError as error:
            log.warning("skipping a frame: %s", failure := error)
            continue
        read = True
        yield Frame(pixels, number / (fps or DEFAULT_FPS))
    if failure and not read:
        raise InputError("none of the frames can be read")


def _video_file(path: Path) -> cv2.VideoCapture:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_file():  # it would pass for a recording, whose frames are never stale or frozen
        raise InputError(
            f"{path} is a pipe or a device, not a recording; give a camera as /dev/video0, "
            "or its stream by a socket, as unix://PATH or tcp://HOST:PORT"
        )
    if path.suffix.lower() in IMAGE_SUFFIXES - {".gif"}:
        raise InputError(f"{path} is one image; `identify` takes that, and this needs a series of frames")
    if not (video := video_of(str(path.absolute()), cv2.CAP_FFMPEG, [])).isOpened():
        raise InputError(f"{path} is no video that OpenCV reads")
    return video


def _recording(video: cv2.VideoCapture, name: str, fps: float | None) -> Iterator[Frame]:
    stated, number = video.get(cv2.CAP_PROP_FPS), None
    rate = fps or (stated if 1 <= stated <= 1000 else DEFAULT_FPS)
    for number, pixels in decoded(video, name):
        yield Frame(pixels, number / rate)
    if number is None:
        raise InputError(f"{name} gives no frames")
