"""How a checkpoint knows its data again: by three digests, of the crops, the classes and the files.

The crops' pixels change with OpenCV's resampling and the files' bytes when they are saved anew, so either
will do. The first release stored no digest of the files.
"""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import get_args

from openveinnet.arrays import Ints
from openveinnet.capture import Kind, Pose
from openveinnet.datasets import Dataset, known_people
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.training.captures import Captures, load_captures
from openveinnet.training.recipe import Recipe

_CROPS, _CLASSES, _FILES = (slice(start, start + 64) for start in (0, 64, 128))

log = logging.getLogger(__name__)


def fingerprint(captures: Captures, classes: Ints) -> str:
    return _crops_digest(captures) + hashlib.sha256(classes.tobytes()).hexdigest() + _files_digest(captures)


def same_data(first: str, second: str) -> bool:
    return first[_CLASSES] == second[_CLASSES] and any(first[key] == second[key] for key in (_CROPS, _FILES))


def resampled_anew(
    stored: str, own: str, trained_on: frozenset[str] | None, datasets: Sequence[Dataset], recipe: Recipe
) -> bool:
    """Whether other resampling is all that can be found to set a first release's data apart from `own`."""
    if stored[_FILES] or stored[_CLASSES] != own[_CLASSES]:
        return False
    if trained_on is not None and any(
        set(known_people(each, trained_on)) != set(each.people) for each in datasets
    ):
        return False
    for kind, pose in product(get_args(Kind), get_args(Pose)):
        with suppress(InputError, CaptureRefusedError):
            if _crops_digest(load_captures(datasets, recipe, kind, pose)) == stored[_CROPS]:
                return False
    log.warning(
        "the earlier run had these classes but other pixels, as after an upgrade of OpenCV; its captures "
        "are taken to be the same, so stop now if they are not"
    )
    return True


def _crops_digest(captures: Captures) -> str:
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
