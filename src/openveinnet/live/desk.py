"""Enrol at a server, with an administrator's key."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import cv2

from openveinnet.capture import read_capture
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import Enrolment
from openveinnet.live.server import Server
from openveinnet.support.errors import CaptureRefusedError, InputError

_PATIENCE_SECONDS = 120


class Desk:
    """Raises `InputError` at once for the wrong kind of key, before anybody presents a finger."""

    def __init__(self, server: Server) -> None:
        self._server = server
        if server.ask("GET", "me", _deadline()).get("role") != "admin":
            raise InputError("enrolling needs an administrator's key, and this one is a door's")

    def judge(self, capture: Bytes) -> float | None:
        return self._server.judge(capture, _deadline())

    def enroll(self, name: str, images: Sequence[Path | Bytes], finger: str | None, force: bool) -> Enrolment:
        """As `Gallery.enroll`, with the same errors."""
        fields = {"name": name, "force": force} | ({"finger": finger} if finger else {})
        files = [("image", _file_of(image)) for image in images]
        try:
            answer = self._server.ask("POST", "enroll", _deadline(), data=fields, files=files)
        except (InputError, CaptureRefusedError) as error:
            paths = {
                f"capture {n}": str(image) for n, image in enumerate(images, 1) if isinstance(image, Path)
            }
            error.args = (re.sub(r"capture \d+", lambda found: paths.get(found[0], found[0]), str(error)),)
            raise
        counts = answer["added"], answer["captures"]
        return Enrolment(answer["name"], answer["finger"], *counts, tuple(answer["qualities"]))


def _deadline() -> float:
    return time.monotonic() + _PATIENCE_SECONDS


def _file_of(image: Path | Bytes) -> bytes:
    if isinstance(image, Path):
        read_capture(image)  # says what is wrong with the file
        return image.read_bytes()
    return cv2.imencode(".png", image)[1].tobytes()
