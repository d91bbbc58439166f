"""Cut frames into presentations: a finger arrives, lies still, gives one capture, and leaves.

Thumbnails say when the scene is still, and a judge whether a still scene is a usable finger. Nothing here
compares a finger with anyone's, so the frames that were looked at add nothing to the error rates.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.capture.refusals import refusal
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.live.glance import Glance
from openveinnet.live.sources import Frame
from openveinnet.live.stillness import STILL_SECONDS, TREMBLING, UNMOVED, Window

Fault = CaptureRefusedError | InputError
Judge = Callable[[Bytes], float | None]
"""Gives a usable finger's quality, if any. Raises `CaptureRefusedError`, or `InputError` if it fails."""

_STEP_SECONDS = 1 / 40  # frames closer than this are passed over
_ARRIVED, _GONE = 0.1, 0.05  # in `Glance.change` from the empty sensor
_FAR_ENOUGH = 0.3  # in `Glance.shortfall`, beyond that of the finger before; a dark tip passes for 0.2
_HALFWAY_SECONDS = 1.5  # a finger that is not far enough in is taken only after these
_HINT_SECONDS = 0.5
_EMPTIES = 4
_OTHER_SCENE, _SAME_SCENE, _SURELY_SAME = 0.6, 0.95, 0.98  # in `Glance.likeness`
_SHORTEST_SECONDS = 0.7  # of a presentation that never lay still
_AGAIN_SECONDS, _AFTER_ERROR_SECONDS = 0.3, 1.0
_SCENERY_SECONDS = 10  # what lies still and refused for so long is the empty sensor
_LEAST_QUALITY = 0.2  # housing that passes for a finger has about 0.1, and a poor rig's fingers 0.4


@dataclass(frozen=True)
class Hint:
    code: str
    """`moving`, `halfway`, or the code of a refusal or an error."""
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
    cover: float = 0.0
    shortfall: float = 0.0
    moves: int = 0
    hint: str | None = None
    unsettled: Placement | None = None
    """What it comes to, if it leaves now."""
    trembling: Bytes | None = None
    """Its latest capture that would have passed for still, had it stayed long enough."""
    taken: Glance | None = None
    """The scene that gave its capture."""
    withdrawn: bool = False
    """Whether most of it has left since."""


class _Follower:
    def __init__(self, judge: Judge, on_hint: Callable[[Hint], object]) -> None:
        self._judge, self._on_hint = judge, on_hint
        self._empties: deque[Glance] = deque(maxlen=_EMPTIES)
        self._sure = False
        """Whether the sensor has been seen empty. Until then, its first frame may have been a finger."""
        self._recent = Window()
        self._visit: _Visit | None = None
        self._judged: Glance | None = None
        self._judge_again = self._unchanged_since = 0.0
        self._cover_before = self._usual_shortfall = self._quality = 0.0

    def take(self, frame: Frame) -> Placement | None:
        glance, now = Glance(frame.pixels), frame.seconds
        self._remember(frame, glance)
        before, cover = self._cover_before, 0.0 if glance.blank else self._cover(glance)
        self._cover_before = cover
        visit = self._visit
        # In a queue, the next finger may be on its way in before the sensor is quite empty.
        if (visit.withdrawn and cover > visit.cover / 2) if visit else cover > _ARRIVED:
            visit = self._visit = _Visit(now)
        if visit:
            visit.cover = max(visit.cover, cover)
            visit.withdrawn |= bool(visit.taken) and max(before, cover) < visit.cover / 3
            if cover <= _GONE and before < visit.cover / 2:  # one broken frame ends nothing
                self._sure |= bool(visit.taken)
                return self._end(now)
        if glance.blank or (visit and visit.taken and glance.change(visit.taken) <= _ARRIVED):
            return None
        changed = not self._judged or glance.motion(self._judged) > UNMOVED
        if not (changed or (visit and now >= self._judge_again)):
            return None
        waited = now - visit.since if visit else 0
        # A tip that has only just come in moves too little of the picture to count as motion.
        if (not visit or waited >= STILL_SECONDS) and self._recent.is_still(waited):
            return self._at_rest(glance, now)
        if visit and not (visit.taken or visit.unsettled):
            visit.moves += 1
            if waited >= STILL_SECONDS and cover > 0.9 * visit.cover and self._recent.is_still(np.inf):
                visit.trembling = self._recent.capture()
            if visit.moves > len(self._recent) and waited > _HINT_SECONDS:
                self._hint(visit, Hint("moving", "hold still"))
        return None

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
            visit = self._visit
            if visit and visit.taken and glance.change(recent[-1][1]) > _ARRIVED:
                self._visit = None
            elif visit and not (visit.unsettled and isinstance(visit.unsettled.fault, InputError)):
                visit.unsettled = visit.trembling = None  # its owner may be long gone
                visit.since = frame.seconds
            recent.clear()
        recent.add(frame, glance)

    def _cover(self, glance: Glance) -> float:
        return min((glance.change(empty) for empty in self._empties), default=1.0)

    def _fault(self, capture: Bytes) -> Fault | None:
        try:
            quality = self._judge(capture)
        except (CaptureRefusedError, InputError) as fault:
            return fault.with_traceback(None)
        if quality is None:
            return None
        # Where the scene may be a look of the empty sensor that is not known yet, only quality can tell.
        if self._visit and self._visit.taken:
            return refusal("no_finger") if quality < min(_LEAST_QUALITY, self._quality / 2) else None
        self._quality = quality
        return refusal("no_finger") if quality < _LEAST_QUALITY and not self._sure else None

    def _at_rest(self, glance: Glance, now: float) -> Placement | None:
        visit, before = self._visit, self._judged
        self._judged, self._judge_again = glance, now + _AGAIN_SECONDS
        if not before or glance.motion(before) > TREMBLING:
            self._unchanged_since = now
        like_empty = max((glance.likeness(empty) for empty in self._empties), default=0.0)
        # A judge that is asked often enough takes housing for a finger, so what is known is not asked.
        if self._sure and (not visit or like_empty > _SURELY_SAME):
            return self._now_empty(glance, now)
        capture = self._recent.capture()
        fault = self._fault(capture)
        refused = isinstance(fault, CaptureRefusedError)
        if fault and not refused:
            self._judge_again = now + _AFTER_ERROR_SECONDS
        if visit and visit.taken:
            like_finger = glance.likeness(visit.taken)
            # A finger that is only pushed aside, or badly lit for a moment, is refused too, and has not left.
            barer = like_finger < _SAME_SCENE and self._cover_before < visit.cover * 2 / 3
            gone = barer or like_empty > like_finger or now - self._unchanged_since > 1
            if refused and (gone or not self._sure):
                return self._now_empty(glance, now)
            outstayed = like_finger < _OTHER_SCENE and now - visit.since > _SCENERY_SECONDS
            if fault or (self._empties and not outstayed):
                return None
            self._empties.append(visit.taken)  # what was taken for a finger never left
        if not fault:
            return self._usable(glance, Placement(now, capture))
        if refused and (not visit or like_empty > _SAME_SCENE):
            return self._now_empty(glance, now)
        if visit and refused and now - max(self._unchanged_since, visit.since) > _SCENERY_SECONDS:
            visit.unsettled = None
            return self._now_empty(glance, now)
        if visit:
            visit.unsettled = Placement(now, capture, fault)
            self._hint(visit, Hint(getattr(fault, "code", "bad_input"), str(fault)))
        return None

    def _usable(self, glance: Glance, placement: Placement) -> Placement | None:
        visit, now = self._visit, placement.seconds
        empty = min(self._empties, key=glance.change, default=None)
        shortfall = glance.shortfall(empty) if empty else 0.0
        halfway = shortfall > self._usual_shortfall + _FAR_ENOUGH
        if halfway and visit and not visit.taken and now - self._unchanged_since < _HALFWAY_SECONDS:
            visit.unsettled, visit.shortfall = placement, shortfall
            self._hint(visit, Hint("halfway", "slide the finger further in"))
            return None
        self._visit, self._usual_shortfall = _Visit(now, self._cover_before, taken=glance), shortfall
        self._empties = deque((each for each in self._empties if glance.change(each) > _ARRIVED), _EMPTIES)
        return placement

    def _now_empty(self, glance: Glance, now: float) -> Placement | None:
        """The light may have changed, so this look of the empty sensor is kept with the others."""
        if self._cover(glance) > _GONE / 2:
            self._empties.append(glance)
        self._sure = True
        if self._visit and not self._visit.unsettled:
            self._visit = None
        return self._end(now)

    def _end(self, now: float) -> Placement | None:
        visit, self._visit = self._visit, None
        if not visit or visit.taken:
            return None
        if visit.unsettled:
            self._usual_shortfall = visit.shortfall or self._usual_shortfall
            return replace(visit.unsettled, seconds=now)
        if now - visit.since < _SHORTEST_SECONDS:
            return None
        if visit.trembling is not None and not self._fault(visit.trembling):
            return Placement(now, visit.trembling)
        return Placement(now, None, CaptureRefusedError("the finger never lay still", code="moving"))

    def _hint(self, visit: _Visit, hint: Hint) -> None:
        if visit.hint != hint.code:
            visit.hint = hint.code
            self._on_hint(hint)
