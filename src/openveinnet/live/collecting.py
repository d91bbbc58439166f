"""Captures from frames, for an enrolment or for the check of a rig."""

import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

from openveinnet.capture import Kind, Pose, read_capture
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import ConflictError, Enrolment, Gallery
from openveinnet.gallery.rig import MAX_EACH, MAX_FINGERS
from openveinnet.live.camera import is_live
from openveinnet.live.frames import Frame, Mounting
from openveinnet.live.presenting import Hint, placements
from openveinnet.live.sources import frame_files, frames_of, is_footage
from openveinnet.matchers import Matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

TIMES = 3
_FINGERS = 5
_FEWEST_FRAMES = 20

log = logging.getLogger(__name__)


def say_hint(hint: Hint) -> None:
    log.info("%s", hint.text)


def judge_of(gallery: Gallery, kind: Kind | None, pose: Pose | None) -> Callable[[Bytes], float | None]:
    """For an enrolment, which may be the gallery's first."""

    def judge(capture: Bytes) -> float | None:
        preview = gallery.preview(capture, kind=kind, pose=pose)
        if preview.refusal:
            raise CaptureRefusedError(preview.refusal, code=preview.code)
        return preview.quality

    gallery.load()
    return judge


def ask_thrice(judge: Callable[[Bytes], float | None], frames: Iterable[Frame]) -> list[Bytes]:
    """The best capture of each of the first three usable presentations. Raises `CaptureRefusedError`."""
    captures: list[Bytes] = []
    refusal = None
    log.info("Lay the finger down and hold it still (1 of %d).", TIMES)
    for placed in placements(frames, judge, say_hint):
        if isinstance(placed.fault, InputError):
            raise placed.fault
        if placed.fault or placed.capture is None:
            refusal = placed.fault
            log.info("That one does not count. Lay the finger down again.")
            continue
        captures.append(placed.capture)
        if len(captures) == TIMES:
            return captures
        log.info("Lift the finger, and lay it down again (%d of %d).", len(captures) + 1, TIMES)
    advice = refusal or "to enrol separate captures, name their files"
    raise CaptureRefusedError(
        f"the frames ended after {len(captures)} of {TIMES} usable presentations; {advice}",
        code=refusal.code if refusal else "too_few_presentations",
    )


def without_the_odd(enroll: Callable[[list[Bytes]], Enrolment], captures: list[Bytes]) -> Enrolment:
    """Enrol them all, or the two that agree."""
    try:
        return enroll(captures)
    except ConflictError as conflict:
        if len(conflict.captures) != 1:
            raise
        (odd,) = conflict.captures
    log.warning("presentation %d does not match the others, and is left out", odd + 1)
    return enroll(captures[:odd] + captures[odd + 1 :])


def rig_captures(
    source: str, matcher: Matcher, fps: float | None, mounting: Mounting, kind: Kind | None, pose: Pose | None
) -> list[Bytes] | None:
    """One for each presentation, refused ones too. None if the source holds captures and not frames."""

    def judge(capture: Bytes) -> float | None:
        image = read_capture(capture)
        return matcher.capture_quality(matcher.extract(image, matcher.detect_geometry([image], kind, pose)))

    footage = is_footage(source)
    if not (footage or (Path(source).is_dir() and len(frame_files(Path(source))) >= _FEWEST_FRAMES)):
        return None
    wanted = _FINGERS * TIMES if is_live(source) else MAX_FINGERS * MAX_EACH
    if is_live(source):
        log.info("Present %d fingers, each %d times in a row. Lift the finger in between.", _FINGERS, TIMES)
    captures: list[Bytes] = []
    with closing(frames_of(source, fps, mounting)) as frames:
        found = placements(frames, judge, say_hint if is_live(source) else lambda hint: None)
        for capture in islice((each.capture for each in found if each.capture is not None), wanted):
            captures.append(capture)
            if is_live(source):
                log.info("Got %d of %d.", len(captures), wanted)
    return captures if footage or len(captures) >= TIMES else None
