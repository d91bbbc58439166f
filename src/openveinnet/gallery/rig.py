"""Check a rig before anyone enrols."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from openveinnet.capture import IMAGE_SUFFIXES, ImageSource, Kind, Pose, read_capture
from openveinnet.compute.arrays import Floats
from openveinnet.datasets import load_dataset
from openveinnet.gallery.samples import described
from openveinnet.gallery.sensor.fitness import Fitness, assess
from openveinnet.matchers import Matcher, load_matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

MAX_FINGERS, MAX_EACH = 20, 4
"""A check needs no more. Of a larger folder it takes these, evenly spread."""

_T = TypeVar("_T")

log = logging.getLogger(__name__)


def check_rig(
    source: str | os.PathLike[str] | Sequence[ImageSource],
    matcher: Matcher | str | os.PathLike[str] = "default",
    *,
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Fitness:
    """From a dataset, a folder of images or a list of captures. Unlabelled ones are grouped by matching."""
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    listed = _listed(Path(source)) if isinstance(source, str | os.PathLike) else [(c, "") for c in source]
    images: list[Floats] = []
    labels = []
    for capture, label in listed[: MAX_FINGERS * MAX_EACH]:
        try:
            images.append(read_capture(capture))
        except InputError as error:
            log.warning("%s", error)
        else:
            labels.append(label)
    if len(images) < 3:
        raise InputError(f"a check needs captures of a few fingers, and there are only {len(images)}")
    some, guessed = images[:: len(images) // 16 + 1], False
    try:
        geometry = matcher.detect_geometry(some, kind, pose)
    except CaptureRefusedError:  # the findings will say why
        rows, columns = some[0].shape
        pose = pose or ("lying" if columns >= rows else "standing")
        geometry, guessed = matcher.detect_geometry(some, kind or "frame", pose), True
    log.info("The sensor is taken to give %s.", described(geometry))
    return assess(matcher, geometry, images, labels if any(labels) else None, guessed=guessed)


def _listed(path: Path) -> list[tuple[ImageSource, str]]:
    try:
        captures = load_dataset(path).captures
    except InputError:
        files = sorted(path.glob("[!.]*")) if path.is_dir() else []
        if not (loose := [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]):
            raise
        return [(file, "") for file in loose]
    by_finger = defaultdict(list)
    for capture in captures:
        by_finger[capture.finger].append(capture.path)
    if len(by_finger) in (1, len(captures)):  # the names tell nothing
        return [(capture.path, "") for capture in captures]
    return [
        (file, finger)
        for finger in _spread(list(by_finger), MAX_FINGERS)
        for file in _spread(by_finger[finger], MAX_EACH)
    ]


def _spread(items: list[_T], most: int) -> list[_T]:
    count = min(len(items), most)
    return [items[place * len(items) // count] for place in range(count)]
