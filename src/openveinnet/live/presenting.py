"""Cut frames into presentations: a finger arrives, lies still, gives one capture, and leaves.

Thumbnails say when the scene is still, and a judge whether a still scene is a usable finger. Nothing here
compares a finger with anyone's, so the frames that were looked at add nothing to the error rates.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from openveinnet.capture.refusals import refusal
from openveinnet.compute.arrays import Bytes
from openveinnet.live.frames import Frame
from openveinnet.live.glance import Glance
from openveinnet.live.scenery import (
    ARRIVED,
    GONE,
    OTHER_SCENE,
    SAME_SCENE,
    SCENERY_SECONDS,
    SURELY_SAME,
    Background,
    Decided,
)
from openveinnet.live.screening import Look, screened
from openveinnet.live.stillness import STILL_SECONDS, TREMBLING, UNMOVED, Window
from openveinnet.support.errors import CaptureRefusedError, InputError

Fault = CaptureRefusedError | InputError
Judge = Callable[[Bytes], float | None]
"""Gives a usable finger's quality, if any. Raises `CaptureRefusedError`, or `InputError` if it fails."""

_FAR_ENOUGH = 0.3  # in `Glance.shortfall`, beyond that of the finger before; a dark tip passes for 0.2
_HALFWAY_SECONDS = 1.5  # a finger that is not far enough in is taken only after these
_HINT_SECONDS = 0.5
_SHORTEST_SECONDS = 0.7  # of a presentation that never lay still
_AGAIN_SECONDS = 1.0  # before a scene that has not changed is judged again
_LEAST_QUALITY = 0.2  # housing that passes for a finger has about 0.1, and a poor rig's fingers 0.4


class State(Enum):
    EMPTY = auto()
    ARRIVING = auto()
    """Something is on the sensor, and has not lain still yet."""
    RESTING = auto()
    """It has lain still, but was refused or is not far enough in. It may yet mend."""
    DECIDED = auto()
    """It has given its one capture."""
    LEAVING = auto()
    """Most of it has gone again."""


TRANSITIONS = {
    State.EMPTY: {"came": State.ARRIVING},
    State.ARRIVING: {"rested": State.RESTING, "taken": State.DECIDED, "cleared": State.EMPTY},
    State.RESTING: {"rested": State.RESTING, "taken": State.DECIDED, "cleared": State.EMPTY},
    State.DECIDED: {"withdrew": State.LEAVING, "taken": State.DECIDED, "cleared": State.EMPTY},
    # In a queue, the next finger may be on its way in before the sensor is quite empty.
    State.LEAVING: {"came": State.ARRIVING, "taken": State.DECIDED, "cleared": State.EMPTY},
}


@dataclass(frozen=True)
class Hint:
    code: str
    """`moving`, `halfway`, `mounting`, or the code of a refusal or an error."""
    text: str


@dataclass(frozen=True)
class Placement:
    """One presentation, which gave a usable capture unless it has a `fault`."""

    seconds: float
    captured: float
    """By `time.monotonic`: when the capture was taken."""
    capture: Bytes | None
    fault: Fault | None = None


def placements(
    frames: Iterable[Frame],
    judge: Judge,
    on_hint: Callable[[Hint], object],
    on_frozen: Callable[[bool], object] = lambda frozen: None,
) -> Iterator[Placement]:
    """A usable finger is given as soon as it lies still. Any other is given when it has left."""
    follower = Follower(judge, on_hint)
    for look in screened(frames, on_frozen):
        if placement := follower.take(look):
            yield placement
    if placement := follower.finish():
        yield placement


@dataclass
class _Visit:
    """What is known of the thing on the sensor."""

    since: float = 0.0
    cover: float = 0.0
    """The most that it has covered."""
    shortfall: float = 0.0
    moves: int = 0
    hint: str | None = None
    outcome: Placement | None = None
    """What it comes to, if it leaves now. While it is arriving, that is a capture not yet judged."""
    refused: Glance | None = None
    """How it looked when it was first refused."""
    decided: Decided | None = None


class Follower:
    """A state machine that takes one frame at a time, and changes state only by `TRANSITIONS`."""

    def __init__(self, judge: Judge, on_hint: Callable[[Hint], object]) -> None:
        self.state = State.EMPTY
        self._judge, self._on_hint = judge, on_hint
        self._recent, self._visit = Window(), _Visit()
        self._background = Background()
        self._sure = False
        """Whether the sensor has been seen empty. Until then, its first frame may have been a finger."""
        self._unlifted: Decided | None = None
        self._judged: Glance | None = None
        self._judge_again = self._unchanged_since = 0.0
        self._cover = self._cover_before = self._usual_shortfall = self._quality = 0.0
        self._first: Look | None = None
        """The first frame, while it is taken for the empty sensor without having been judged."""

    def take(self, look: Look) -> Placement | None:
        self._remember(look)
        glance, now = look.glance, look.frame.seconds
        if self._unlifted and self._unlifted.is_lifted(glance, now):
            self._unlifted = None
        self._cover_before, self._cover = self._cover, 0.0 if glance.blank else self._background.cover(glance)
        self._visit.cover = max(self._visit.cover, self._cover)
        match self.state:
            case State.EMPTY:
                return self._empty(glance, now)
            case State.ARRIVING | State.RESTING:
                return self._arriving_or_resting(glance, now)
            case State.DECIDED | State.LEAVING:
                return self._decided_or_leaving(glance, now)

    def finish(self) -> Placement | None:
        """What has come without moving and never gone is likelier a change of light than a finger."""
        moved = self._visit.moves > len(self._recent) + 1
        return self._clear() if moved and self.state in (State.ARRIVING, State.RESTING) else None

    def _empty(self, glance: Glance, now: float) -> Placement | None:
        if self._cover > ARRIVED:
            first, self._first = self._first, None
            if first and not self._fault(first.frame.pixels):
                self._background = Background()
            return self._come(glance, now)
        if glance.blank or not (self._is_due(glance, now) and self._recent.is_still(0)):
            return None
        self._first, placement = None, self._judgement(glance, now, needless=self._sure)
        if isinstance(placement.fault, CaptureRefusedError):
            self._learn_empty(glance)
        elif not placement.fault:
            self._go("came", _Visit(now))
            self._background = self._background.without(glance)
            return self._offer(glance, placement)
        return None

    def _come(self, glance: Glance, now: float) -> Placement | None:
        self._go("came", _Visit(now, self._cover))
        return self._arriving_or_resting(glance, now)

    def _arriving_or_resting(self, glance: Glance, now: float) -> Placement | None:
        visit, waited = self._visit, now - self._visit.since
        if self._has_gone():
            return self._clear()
        if glance.blank or not self._is_due(glance, now):
            return None
        # A tip that has only just come in moves too little of the picture to count as motion.
        if waited < STILL_SECONDS or not self._recent.is_still(waited):
            if self.state is State.ARRIVING:
                self._move(waited)
            return None
        if (finger := self._unlifted) and finger.lies_in(glance):
            self._go("taken", _Visit(now, finger.background.cover(glance), decided=finger))
            self._background = finger.background  # what hid the finger is no look of the empty sensor
            return None
        like_empty = self._background.likeness(glance)
        placement = self._judgement(glance, now, needless=self._sure and like_empty > SURELY_SAME)
        if not placement.fault:
            return self._offer(glance, placement)
        scenery = now - max(self._unchanged_since, visit.since) > SCENERY_SECONDS
        if isinstance(placement.fault, CaptureRefusedError) and (scenery or like_empty > SAME_SCENE):
            self._learn_empty(glance)
            return self._clear(silently=scenery or self.state is State.ARRIVING)
        visit.refused = visit.refused or glance
        # A refused capture goes to the gallery too, which might still match it.
        self._rest(placement if self._recent.is_fresh() else replace(placement, capture=None))
        return None

    def _decided_or_leaving(self, glance: Glance, now: float) -> Placement | None:
        visit = self._visit
        assert visit.decided
        if self.state is State.LEAVING and self._cover > visit.cover / 2:
            return self._come(glance, now)
        if self._has_gone():
            self._sure = True
            return self._clear()
        if self.state is State.DECIDED and max(self._cover_before, self._cover) < visit.cover / 3:
            self._go("withdrew", visit)
        if glance.blank:
            return None
        if glance.change(visit.decided.taken) <= ARRIVED or visit.decided.lies_in(glance):
            return self._stay(visit.decided, glance, now)
        if self._is_due(glance, now) and self._recent.is_still(now - visit.since):
            return self._other_scene(visit.decided, glance, now)
        return None

    def _other_scene(self, finger: Decided, glance: Glance, now: float) -> Placement | None:
        """A decided finger has moved, or has left a sensor that looks otherwise now, or was none."""
        like_empty, like_finger = self._background.likeness(glance), glance.likeness(finger.taken)
        known = self._sure and like_empty > SURELY_SAME
        placement = self._judgement(glance, now, needless=known)
        if isinstance(placement.fault, CaptureRefusedError):
            # A finger that is only pushed aside, or badly lit for a moment, is refused too, and has not left.
            barer = like_finger < SAME_SCENE and self._cover < self._visit.cover * 2 / 3
            if (
                known
                or barer
                or like_empty > like_finger
                or now - self._unchanged_since > 1
                or not self._sure
            ):
                self._learn_empty(glance)
                return self._clear()
        if placement.fault:
            return None
        outstayed = like_finger < OTHER_SCENE and now - finger.since > SCENERY_SECONDS
        if outstayed or (not self._background.looks and like_finger < SAME_SCENE):
            self._background = self._background.including(finger.taken)  # it was taken for a finger in error
            return self._take(glance, placement) if self._recent.is_fresh() else None
        return self._stay(finger, glance, now)

    def _stay(self, finger: Decided, glance: Glance, now: float) -> Placement | None:
        finger.see(glance, now)
        self._unlifted = finger
        return None

    def _move(self, waited: float) -> None:
        visit, recent = self._visit, self._recent
        visit.moves += 1
        lying = waited >= STILL_SECONDS and self._cover > 0.9 * visit.cover
        returned = self._unlifted and self._unlifted.lies_in(recent[-1].glance)
        if lying and not returned and recent.is_fresh() and recent.is_still(np.inf):
            visit.outcome = self._placement(recent.capture())
        if visit.moves > len(recent) and waited > _HINT_SECONDS:
            self._hint(Hint("moving", "hold still"))

    def _offer(self, glance: Glance, placement: Placement) -> Placement | None:
        """A usable capture is taken, unless the camera is frozen or the finger has stopped halfway."""
        if not self._recent.is_fresh():
            self._judge_again = placement.seconds
            self._go("rested", replace(self._visit, outcome=None))
            return None
        shortfall, until = self._background.shortfall(glance), self._unchanged_since + _HALFWAY_SECONDS
        if shortfall > self._usual_shortfall + _FAR_ENOUGH and placement.seconds < until:
            self._judge_again, self._visit.shortfall = until, shortfall
            self._rest(placement)
            return None
        return self._take(glance, placement)

    def _take(self, glance: Glance, placement: Placement) -> Placement:
        self._usual_shortfall = self._background.shortfall(glance)
        self._background = self._background.without(glance)
        before = self._visit.refused
        other = before if before and before.motion(glance) > TREMBLING else None
        self._unlifted = Decided(glance, placement.seconds, self._background, other)
        self._go("taken", _Visit(placement.seconds, self._cover, decided=self._unlifted))
        return placement

    def _rest(self, placement: Placement) -> None:
        self._go("rested", replace(self._visit, outcome=placement))
        if fault := placement.fault:
            self._hint(Hint(getattr(fault, "code", "bad_input"), str(fault)))
        else:
            self._hint(Hint("halfway", "slide the finger further in"))

    def _clear(self, *, silently: bool = False) -> Placement | None:
        """The sensor is empty again. A finger that was never taken gets its outcome now."""
        state, visit, ending = self.state, self._visit, self._placement(None)
        self._go("cleared", _Visit())
        if silently or visit.decided:
            return None
        if state is State.RESTING:
            self._usual_shortfall = visit.shortfall or self._usual_shortfall
        elif ending.seconds - visit.since < _SHORTEST_SECONDS:
            return None
        elif not visit.outcome or visit.outcome.capture is None or self._fault(visit.outcome.capture):
            return replace(ending, fault=CaptureRefusedError("the finger never lay still", code="moving"))
        return visit.outcome and replace(visit.outcome, seconds=ending.seconds)

    def _go(self, event: str, visit: _Visit) -> None:
        self.state, self._visit = TRANSITIONS[self.state][event], visit

    def _remember(self, look: Look) -> None:
        recent, visit = self._recent, self._visit
        if not recent:
            self._background = Background((look.glance,))
            self._first = None if look.glance.blank else look
        elif look.frame.after_gap or look.frame.pixels.shape != recent[-1].frame.pixels.shape:
            if visit.decided and look.glance.change(recent[-1].glance) > ARRIVED:
                self._go("cleared", _Visit())
            elif not (visit.outcome and isinstance(visit.outcome.fault, InputError)):
                visit.outcome, visit.since = None, look.frame.seconds  # its owner may be long gone
            recent.clear()
        recent.add(look)

    def _has_gone(self) -> bool:
        """One broken frame ends nothing."""
        return self._cover <= GONE and self._cover_before < self._visit.cover / 2

    def _has_changed(self, glance: Glance) -> bool:
        judged = self._judged
        return not judged or glance.motion(judged) > UNMOVED or glance.change(judged) > ARRIVED

    def _is_due(self, glance: Glance, now: float) -> bool:
        first_look = self.state is State.ARRIVING
        return (
            first_look or self._has_changed(glance) or (now >= self._judge_again and self._recent.is_fresh())
        )

    def _judgement(self, glance: Glance, now: float, *, needless: bool) -> Placement:
        """Of the scene at rest.

        Scenes that are known to be the empty sensor are not put to the judge, as each check has a small
        chance of taking the housing for a finger.
        """
        if not self._judged or glance.motion(self._judged) > TREMBLING:
            self._unchanged_since = now
        self._judged, self._judge_again = glance, now + _AGAIN_SECONDS
        if needless:
            return self._placement(None, refusal("no_finger"))
        return self._placement(capture := self._recent.capture(), self._fault(capture))

    def _placement(self, capture: Bytes | None, fault: Fault | None = None) -> Placement:
        frame = self._recent[-1].frame
        return Placement(frame.seconds, frame.captured, capture, fault)

    def _fault(self, capture: Bytes) -> Fault | None:
        try:
            quality = self._judge(capture)
        except (CaptureRefusedError, InputError) as fault:
            return fault.with_traceback(None)
        if quality is None:
            return None
        # Where the scene may be a look of the empty sensor that is not known yet, only quality can tell.
        if self._visit.decided:
            return refusal("no_finger") if quality < min(_LEAST_QUALITY, self._quality / 2) else None
        self._quality = quality
        return refusal("no_finger") if quality < _LEAST_QUALITY and not self._sure else None

    def _learn_empty(self, glance: Glance) -> None:
        self._background, self._sure = self._background.including(glance), True

    def _hint(self, hint: Hint) -> None:
        if self._visit.hint != hint.code:
            self._visit.hint = hint.code
            self._on_hint(hint)
