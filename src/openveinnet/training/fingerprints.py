"""How a checkpoint knows its data again."""

import hashlib
from typing import NamedTuple, Self

from openveinnet.compute.arrays import Ints
from openveinnet.training.captures import Captures


class Fingerprint(NamedTuple):
    """Three SHA-256 digests, which are stored as one string."""

    crops: str
    classes: str
    files: str

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text[:64], text[64:128], text[128:])


def fingerprint(captures: Captures, classes: Ints) -> str:
    return crops_digest(captures) + hashlib.sha256(classes.tobytes()).hexdigest() + _files_digest(captures)


def same_data(first: str, second: str) -> bool:
    """Crops change with OpenCV's resampling, and files when they are saved anew, so either will do."""
    one, other = Fingerprint.parse(first), Fingerprint.parse(second)
    return one.classes == other.classes and (one.crops == other.crops or one.files == other.files)


def crops_digest(captures: Captures) -> str:
    digest = hashlib.sha256()
    for array in (captures.pixels, captures.fingers, captures.sources, captures.validating):
        digest.update(array.data)
    return digest.hexdigest()


def _files_digest(captures: Captures) -> str:
    digest = hashlib.sha256(ascii([(each.kind, each.pose) for each in captures.geometries]).encode())
    for capture in captures.files:
        digest.update(hashlib.sha256(capture.path.read_bytes()).digest())
    for array in (captures.fingers, captures.sources, captures.validating):
        digest.update(array.data)
    return digest.hexdigest()
