"""Cut frames into presentations: a finger arrives, lies still, gives one capture, and leaves.

Thumbnails say when the scene is still, and a judge whether a still scene is a usable finger. Nothing here
compares a finger with anyone's, so the frames that were looked at add nothing to the error rates.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.live.glance import Glance
from openveinnet.live.sources import Frame

Fault = CaptureRefusedError | InputError
Judge = Callable[[Bytes], object]
"""Raises `CaptureRefusedError` unless it is given a usable finger, or `InputError` if it cannot tell."""

STILL_SECONDS = 0.25

_STEP_SECONDS = 1 / 40  # frames closer than this are passed over
# In `Glance.motion`. A hand that goes on trembling is allowed the second after a while.
_STILL, _TREMBLING = 0.04, 0.5
_STRICT_SECONDS, _LENIENT_SECONDS = 0.7, 3.0
# In `Glance.change` from the empty sensor.
_ARRIVED, _GONE = 0.1, 0.05
_GONE_SECONDS = 0.05  # so that one broken frame ends nothing
_OTHER_SCENE, _SAME_SCENE, _SURELY_SAME = 0.6, 0.95, 0.98  # in `Glance.likeness`
_SHORTEST_SECONDS = 0.7  # of a presentation that never lay still
_AGAIN_SECONDS, _AFTER_ERROR_SECONDS = 0.3, 1.0
_SCENERY_SECONDS = 10  # what lies still and refused for so long is the empty sensor


@dataclass(frozen=True)
class Hint:
    code: str
    """`moving`, or the code of a refusal or an error."""
    text: str


@dataclass(frozen=True)
class Placement:
    """One presentation, which gave a usable capture unless it has a `fault`."""

    seconds: float
    capture: Bytes | None
    fault: Fault | None = None


def placements(
    frames: Iterable[Frame], judge: Judge, on_hint: Callable[[Hint], object]
) -> Iterator[Placement]:
    """A usable finger is given as soon as it lies still. Any other is given when it has left."""
    follower, seconds = _Follower(judge, on_hint), -np.inf
    for frame in frames:
        if frame.after_gap or frame.seconds - seconds >= _STEP_SECONDS:
            seconds = frame.seconds
            if placement := follower.take(frame):
                yield placement
    if placement := follower.finish(seconds):
        yield placement


@dataclass
class _Visit:
    """Something is on the sensor."""

    since: float
    moves: int = 0
    hint: str | None = None
    failure: Placement | None = None
    taken: Glance | None = None
    """The scene that gave its capture."""


class _Follower:
    def __init__(self, judge: Judge, on_hint: Callable[[Hint], object]) -> None:
        self._judge, self._on_hint = judge, on_hint
        self._empties: deque[Glance] = deque(maxlen=4)
        self._sure = False
        """Whether the sensor has been seen empty. Until then, its first frame may have been a finger."""
        self._recent: deque[tuple[Frame, Glance]] = deque()
        self._visit: _Visit | None = None
        self._judged: Glance | None = None
        self._judge_again = self._unchanged_since = 0.0
        self._clear_since: float | None = None

    def take(self, frame: Frame) -> Placement | None:
        glance, now = Glance(frame.pixels), frame.seconds
        self._remember(frame, glance)
        cover = 0.0 if glance.blank else self._cover(glance)
        self._clear_since = None if cover > _GONE else now if self._clear_since is None else self._clear_since
        if self._visit and self._clear_since is not None and now - self._clear_since >= _GONE_SECONDS:
            self._sure |= bool(self._visit.taken)
            return self._end(now)
        if not self._visit and cover > _ARRIVED:
            self._visit = _Visit(now)
        visit = self._visit
        if glance.blank or (visit and visit.taken and glance.likeness(visit.taken) > _SAME_SCENE):
            return None
        changed = not self._judged or glance.motion(self._judged) > _STILL
        if not (changed or (visit and now >= self._judge_again)):
            return None
        if not self._is_still(now - visit.since if visit else 0):
            if visit and not visit.taken:
                visit.moves += 1
                if (
                    not visit.failure
                    and visit.moves > len(self._recent)
                    and now - visit.since > 2 * STILL_SECONDS
                ):
                    self._hint(visit, Hint("moving", "hold still"))
            return None
        return self._at_rest(glance, now)

    def finish(self, now: float) -> Placement | None:
        """What has come without moving and never gone is likelier a change of light than a finger."""
        visit = self._visit
        return self._end(now) if visit and visit.moves > len(self._recent) + 1 else None

    def _remember(self, frame: Frame, glance: Glance) -> None:
        recent = self._recent
        if not recent:
            if glance.blank or self._fault(frame.pixels):
                self._empties.append(glance)
        elif frame.after_gap or frame.pixels.shape != recent[-1][0].pixels.shape:
            if self._visit and self._visit.taken and glance.change(recent[-1][1]) > _ARRIVED:
                self._visit = None
            recent.clear()
        recent.append((frame, glance))
        while len(recent) > 2 and frame.seconds - recent[1][0].seconds >= STILL_SECONDS:
            recent.popleft()

    def _cover(self, glance: Glance) -> float:
        return min((glance.change(empty) for empty in self._empties), default=1.0)

    def _is_still(self, waited: float) -> bool:
        *earlier, (frame, glance) = self._recent
        most = np.interp(waited, (_STRICT_SECONDS, _LENIENT_SECONDS), (_STILL, _TREMBLING))
        long_enough = frame.seconds - self._recent[0][0].seconds >= STILL_SECONDS
        motions = sorted(glance.motion(other) for _, other in earlier) if long_enough else [np.inf]
        return bool(motions[len(motions) // 2 if waited > _LENIENT_SECONDS else -1] <= most)

    def _combined(self) -> Bytes:
        """The mean of the sharpest frame and those that lie just as it does, which has less noise."""
        sharpest = max((glance for _, glance in self._recent), key=lambda glance: glance.sharpness)
        alike = [frame.pixels for frame, glance in self._recent if glance.motion(sharpest) <= _STILL]
        return np.asarray(np.rint(np.mean(alike, axis=0, dtype=np.float32)), np.uint8)

    def _fault(self, capture: Bytes) -> Fault | None:
        try:
            self._judge(capture)
        except (CaptureRefusedError, InputError) as fault:
            return fault.with_traceback(None)
        return None

    def _at_rest(self, glance: Glance, now: float) -> Placement | None:
        visit, before = self._visit, self._judged
        self._judged, self._judge_again = glance, now + _AGAIN_SECONDS
        if not before or glance.motion(before) > _TREMBLING:
            self._unchanged_since = now
        like_empty = max((glance.likeness(empty) for empty in self._empties), default=0.0)
        # A judge that is asked often enough takes housing for a finger, so what is known is not asked.
        if self._sure and (not visit or like_empty > _SURELY_SAME):
            return self._now_empty(glance, now)
        capture = self._combined()
        fault = self._fault(capture)
        refused = isinstance(fault, CaptureRefusedError)
        if fault and not refused:
            self._judge_again = now + _AFTER_ERROR_SECONDS
        if visit and visit.taken:
            like_finger = glance.likeness(visit.taken)
            # A finger that is only pushed aside is refused too, and has not left.
            if refused and (not self._sure or like_empty > like_finger or now - self._unchanged_since > 1):
                return self._now_empty(glance, now)
            if fault or like_finger > _OTHER_SCENE or (self._sure and now - visit.since < _SCENERY_SECONDS):
                return None
            self._empties.append(visit.taken)  # what was taken for a finger never left
        if not fault:
            self._visit, self._clear_since = _Visit(now, taken=glance), None
            others = [empty for empty in self._empties if glance.change(empty) > _ARRIVED]
            self._empties = deque(others, self._empties.maxlen)
            return Placement(now, capture)
        if refused and (not visit or like_empty > _SAME_SCENE):
            return self._now_empty(glance, now)
        if visit and refused and now - max(self._unchanged_since, visit.since) > _SCENERY_SECONDS:
            visit.failure = None
            return self._now_empty(glance, now)
        if visit:
            visit.failure = Placement(now, capture, fault)
            self._hint(visit, Hint(getattr(fault, "code", "bad_input"), str(fault)))
        return None

    def _now_empty(self, glance: Glance, now: float) -> Placement | None:
        """The light may have changed, so this look of the empty sensor is kept with the others."""
        if self._cover(glance) > _GONE / 2:
            self._empties.append(glance)
        self._sure = True
        if self._visit and not self._visit.failure:
            self._visit = None
        return self._end(now)

    def _end(self, now: float) -> Placement | None:
        visit, self._visit = self._visit, None
        if not visit or visit.taken:
            return None
        if visit.failure:
            return Placement(now, visit.failure.capture, visit.failure.fault)
        if now - visit.since < _SHORTEST_SECONDS:
            return None
        return Placement(now, None, CaptureRefusedError("the finger never lay still", code="moving"))

    def _hint(self, visit: _Visit, hint: Hint) -> None:
        if visit.hint != hint.code:
            visit.hint = hint.code
            self._on_hint(hint)
