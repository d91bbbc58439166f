"""One attempt for each presentation, at a local gallery, a server or a replica."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Protocol

from openveinnet.gallery import AttemptPolicy, Gallery, LockedOutError, TooLateError
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.rules import DENIALS
from openveinnet.live.cards import CardReader
from openveinnet.live.frames import Mounting
from openveinnet.live.health import Monitor
from openveinnet.live.local import Local
from openveinnet.live.presenting import Fault, Hint, Placement, placements
from openveinnet.live.replica import Replica
from openveinnet.live.server import Server, ServerError
from openveinnet.live.sources import Source, frames_of
from openveinnet.support.errors import CaptureRefusedError, InputError

DEFAULT_DOOR = "local"
DEADLINE_SECONDS = 3.0
"""From the capture. A door that opens later than this opens for whoever stands there by then."""

OUTCOMES = "match", "unknown", "no match", "denied", "refused", "locked", "error"

_RETURN_SECONDS = 0.5  # for a match that was logged just in time to come back to us
_CARD_WAIT_SECONDS = 1.0  # someone with a card in one hand may be quicker with the other
_FAILURES_BEFORE_HINT = 3
_MOUNTING = Hint(
    "mounting",
    "nobody has been recognised yet; if this camera is upside down or mirrored, give --rotate 180 or "
    "--mirror, and `check --gallery` tells which",
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Presentation:
    """True only if someone is let in."""

    name: str | None
    """Who is let in."""
    outcome: str
    """One of `OUTCOMES`: as in the log, or `error`."""
    reason: str | None
    """The code of a denial, a refusal, a lock or an error."""
    detail: str | None
    """The reason in words."""
    seconds: float
    """The time of the deciding frame, from the source's start."""
    card: str | None = field(default=None, repr=False)
    """The card number of whoever is let in, if they have one."""

    def __bool__(self) -> bool:
        return self.name is not None


class Output(Protocol):
    def send(self, presentation: Presentation) -> None:
        """Keeps the door waiting no longer than a moment, and raises nothing."""

    def finish(self) -> None:
        """Waits for whatever it has begun."""


def watch(
    source: Source,
    gallery: Gallery | Server | Replica,
    *,
    claim: str | None = None,
    door: str | None = None,
    policy: AttemptPolicy | None = None,
    fps: float | None = None,
    rotate: int = 0,
    mirror: bool = False,
    on_hint: Callable[[Hint], object] | None = None,
    monitor: Monitor | None = None,
    outputs: Sequence[Output] = (),
    cards: CardReader | None = None,
) -> Generator[Presentation]:
    """Identify each finger that is presented or verify it, against the name `claim` or a card from `cards`.

    A source is a camera's number or device, a stream's URL, a video file, a folder of frames, or captures
    in any iterable. What is wrong at the start raises `InputError`. Later failures are outcomes.
    """
    if claim is not None and cards:
        raise InputError("with a card reader, each card says who is claimed; give no name")
    claim = None if claim is None else clean_name(claim)
    mounting, told, hint = Mounting(rotate, mirror), monitor or Monitor(), on_hint or (lambda hint: None)
    if policy:
        policy.check_used(claims=bool(claim or cards))
    asked = _ready(gallery, door, policy)
    strangers, recognised = 0, False
    told.await_camera()
    with ExitStack() as stack:
        if isinstance(asked, Replica):
            stack.enter_context(asked.following(told))
        stack.enter_context(told.telling(asked.report))
        for output in outputs:
            stack.callback(output.finish)
        frames = stack.enter_context(closing(frames_of(source, fps, mounting, lambda: told.camera("lost"))))
        for placement in placements(
            frames,
            lambda capture: asked.judge(capture, deadline=time.monotonic() + DEADLINE_SECONDS),
            hint,
            lambda frozen: told.camera("frozen" if frozen else None),
        ):
            presentation = _decided(placement, asked, claim, cards)
            for output in outputs:
                output.send(presentation)
            yield presentation
            recognised |= presentation.outcome in ("match", "denied")
            if presentation.outcome in ("unknown", "no match") or presentation.reason == "other_sensor":
                strangers += 1
                if strangers == _FAILURES_BEFORE_HINT and not recognised:
                    hint(_MOUNTING)


def _ready(
    gallery: Gallery | Server | Replica, door: str | None, policy: AttemptPolicy | None
) -> Local | Server | Replica:
    if isinstance(gallery, Server | Replica) and (door is not None or policy is not None):
        raise InputError("a server has its own policy, and knows the door by its access key")
    if isinstance(gallery, Replica):
        return gallery
    if isinstance(gallery, Server):
        try:
            gallery.check_key()
        except (ServerError, LockedOutError) as error:
            log.warning("%s; nobody is let in until that changes", error)
        return gallery
    policy = policy or AttemptPolicy()
    gallery.load()
    gallery.check_policy(policy)
    return Local(gallery, clean_name(DEFAULT_DOOR if door is None else door, "a door's name"), policy)


def _decided(
    placement: Placement, asked: Local | Server | Replica, claim: str | None, cards: CardReader | None
) -> Presentation:
    capture, fault, seconds = placement.capture, placement.fault, round(placement.seconds, 3)
    card = cards.take(0 if fault else _CARD_WAIT_SECONDS) if cards else None
    if cards and not card:
        missing = CaptureRefusedError("show your card first, and then lay the finger down", code="no_card")
        return _failed(fault or missing, seconds)
    if fault and (capture is None or not isinstance(fault, CaptureRefusedError)):
        return _failed(fault, seconds)
    assert capture is not None
    deadline = placement.captured + DEADLINE_SECONDS
    try:
        # A refused capture goes too, however old: it is logged, and shows the gallery a dirty window.
        attempt = asked.attempt(
            capture, claim, deadline=time.monotonic() + DEADLINE_SECONDS if fault else deadline, card=card
        )
    except (CaptureRefusedError, InputError) as error:
        return _failed(error, seconds)
    if attempt and time.monotonic() > deadline + _RETURN_SECONDS:
        return _failed(TooLateError("the decision came too late to open the door"), seconds)
    detail = DENIALS.get(attempt.reason or "")
    return Presentation(attempt.name, attempt.outcome, attempt.reason, detail, seconds, attempt.card)


def _failed(fault: Fault, seconds: float) -> Presentation:
    refused, locked = isinstance(fault, CaptureRefusedError), isinstance(fault, LockedOutError)
    outcome = "refused" if refused else "locked" if locked else "error"
    return Presentation(None, outcome, getattr(fault, "code", "bad_input"), str(fault), seconds)
