"""Captures as callers hand them in, and as a gallery keeps them when it is asked to."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.capture import Geometry, ImageSource, Kind, Pose, read_capture
from openveinnet.capture.reading import listed
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import Matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

MAX_CAPTURES = 32
"""For one finger, and so for one enrolment."""
MAX_MEGAPIXELS = 100
"""For one enrolment, whose captures are all in memory at once. A small file can hold a huge image."""
KEPT_SIDE = 1024

_WHITE = np.float32(65535)


@dataclass(frozen=True)
class Sample:
    """`title` names the capture in messages."""

    title: str
    image: Floats

    def template(self, matcher: Matcher, geometry: Geometry) -> Bytes:
        try:
            return matcher.extract(self.image, geometry)
        except CaptureRefusedError as error:
            raise error.naming(self.title) from error

    def digest(self, salt: str) -> str:
        return hashlib.sha256(salt.encode() + self.image.tobytes()).hexdigest()

    def to_png(self) -> bytes:
        """The whole capture, as another model may crop it differently. Grey, 16 bits, without metadata."""
        image = self.image
        if (scale := KEPT_SIDE / max(image.shape)) < 1:
            size = [max(round(side * scale), 1) for side in image.shape[::-1]]
            image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)
        return cv2.imencode(".png", np.rint(image * _WHITE).astype(np.uint16))[1].tobytes()


def read_sample(source: ImageSource, title: str = "the capture") -> Sample:
    if isinstance(source, str | os.PathLike):
        return Sample(os.fspath(source), read_capture(source))
    try:
        return Sample(title, read_capture(source))
    except InputError as error:
        raise InputError(f"{title}: {error}") from error


def read_samples(images: ImageSource | Sequence[ImageSource]) -> list[Sample]:
    """The captures of one enrolment."""
    sources = listed(images)
    if not 0 < len(sources) <= MAX_CAPTURES:
        raise InputError(f"an enrolment takes 1 to {MAX_CAPTURES} captures, not {len(sources):,}")
    samples = []
    for place, source in enumerate(sources, 1):
        samples.append(read_sample(source, f"capture {place}"))
        if sum(sample.image.size for sample in samples) > MAX_MEGAPIXELS * 10**6:
            raise InputError(f"an enrolment takes {MAX_MEGAPIXELS} megapixels in all; give fewer at a time")
    return samples


def kept_sample(png: bytes, title: str) -> Sample:
    """Not through `read_capture`, which would take a dark 16-bit image for one of fewer bits."""
    return Sample(
        title, np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)) / _WHITE
    )


def sensor_geometry(
    matcher: Matcher,
    settings: Settings,
    images: list[Floats],
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Geometry:
    """The gallery's geometry or, until it has one, that of these images."""
    stored = settings.geometry
    if stored is None:
        return matcher.detect_geometry(images, kind, pose)
    if kind not in (None, stored.kind) or pose not in (None, stored.pose):
        raise InputError(f"this gallery holds {described(stored)}; another sensor needs its own")
    return stored


def described(geometry: Geometry) -> str:
    return f"{geometry.kind}s of {geometry.pose} fingers"
