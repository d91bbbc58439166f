"""The routes that a door's reader may call. It learns decisions, and no score to climb."""

import time
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, File, Form, Request

from openveinnet.gallery import Access, Attempt, Identification, Preview, Probe, TooLateError, Verification
from openveinnet.service.context import Context, InContext
from openveinnet.service.fields import Label
from openveinnet.service.guard import BEARER, Caller, KeyedRoute
from openveinnet.support.errors import CaptureRefusedError, InputError

_IMAGE = File(description="A capture, in any format that the commands read.")
_TICKET = Form(description="From `preview`, in place of the image.", examples=[""])
_WITHIN = Form(
    description="Seconds from this request's arrival or, with a ticket, from when that was given. "
    "After them nothing is decided or logged.",
    le=60,
    allow_inf_nan=False,
    examples=[""],
)
_USUAL_SECONDS = 5.0  # from the end of the upload, for a caller who names no time
_OPERATORS = "fmr", "fpir", "shortlist"

router = APIRouter(
    route_class=KeyedRoute, dependencies=[Depends(BEARER)], tags=["Readers and administrators"]
)


@dataclass(frozen=True)
class _Presented:
    """A capture that a caller wants decided, and by when."""

    context: Context
    caller: Access
    capture: bytes | Probe
    deadline: float

    async def attempt(
        self, name: str | None = None, finger: str | None = None, card: str | None = None
    ) -> Attempt:
        context, action = self.context, "identify" if name is None and card is None else "verify"
        with context.counting_failures(action):
            attempt = await context.in_turn(
                context.gallery.attempt,
                self.capture,
                name,
                finger,
                by=self.caller.holder,
                card=card,
                policy=context.policy,
                trusted=self.caller.role == "admin",
                deadline=self.deadline,
            )
        context.count(action, attempt.outcome)
        return attempt


async def _presented(
    request: Request,
    image: Annotated[bytes | None, _IMAGE] = None,
    ticket: Annotated[str | None, _TICKET] = None,
    within: Annotated[float | None, _WITHIN] = None,
) -> _Presented:
    context, caller, form = request.app.state.context, request.state.caller, await request.form()
    if (count := len(form.getlist("image")) + bool(ticket)) != 1:  # FastAPI would silently take the last
        raise InputError(f"image: this request takes one capture, not {count}")
    if ignored := [name for name in _OPERATORS if name in form or name in request.query_params]:
        raise InputError(f"no request can set {ignored[0]}; give `serve` the option --{ignored[0]}")
    capture, start = image or b"", request.scope["arrived"]
    if ticket:
        held = context.tickets.take(caller.holder, ticket)
        capture, start = held.capture, held.given
    if await request.is_disconnected():  # as when the request has waited for a server that was frozen
        raise TooLateError("the caller has stopped waiting")
    return _Presented(
        context, caller, capture, time.monotonic() + _USUAL_SECONDS if within is None else start + within
    )


Presented = Annotated[_Presented, Depends(_presented)]


@dataclass(frozen=True)
class Reading(Preview):
    ticket: str | None = None
    """Stands for this capture in one `verify` or `identify`, within a few seconds."""


@dataclass(frozen=True)
class ReaderVerification:
    match: bool


@dataclass(frozen=True)
class ReaderIdentification:
    name: str | None


@dataclass(frozen=True)
class CardHolder:
    """Someone with a card is let in. A door passes the number on to its access panel."""

    name: str
    card: str
    match: Literal[True] = True


@dataclass(frozen=True)
class Denial:
    """The finger is known, and the person's rules forbid entry. An older reader sees no match in this."""

    reason: str
    outcome: Literal["denied"] = "denied"
    match: Literal[False] = False
    name: None = None


@router.post("/verify")
async def verify(
    presented: Presented, name: Label = None, finger: Label = None, card: Label = None
) -> Verification | ReaderVerification | CardHolder | Denial:
    """Check the claim of a `name` or a `card`. For a reader, `match` is false if nobody has that one."""
    if name is None and card is None:
        raise InputError("name: a claim needs a name, or a card's number as `card`")
    attempt = await presented.attempt(name, finger, card)
    if presented.caller.role == "admin" and isinstance(attempt.decision, Verification):
        return attempt.decision
    if attempt.name and attempt.card:
        return CardHolder(attempt.name, attempt.card)
    return Denial(attempt.reason) if attempt.reason else ReaderVerification(bool(attempt))


@router.post("/identify")
async def identify(presented: Presented) -> Identification | ReaderIdentification | CardHolder | Denial:
    """Find whose finger this is. `name` is null for unknown. A reader gets no score."""
    attempt = await presented.attempt()
    if presented.caller.role == "admin" and isinstance(attempt.decision, Identification):
        return attempt.decision
    if attempt.name and attempt.card:
        return CardHolder(attempt.name, attempt.card)
    return Denial(attempt.reason) if attempt.reason else ReaderIdentification(attempt.name)


@router.post("/preview")
async def preview(
    context: InContext,
    caller: Caller,
    image: Annotated[list[bytes], _IMAGE],
    picture: Annotated[bool, Form(description="If false, the answer has a ticket and no crop.")] = True,
) -> Reading | Preview:
    """The crop as a PNG data URL, and why the capture would be refused. Nothing is compared or stored."""
    gallery, policy = context.gallery, context.policy
    if len(image) != 1:
        raise InputError(f"image: this request takes one capture, not {len(image)}")
    if picture:
        return await context.in_turn(
            gallery.preview, image[0], kind=policy.kind, pose=policy.pose, by=caller.holder
        )
    try:
        probe = await context.in_turn(gallery.read, image[0], by=caller.holder)
    except CaptureRefusedError as refusal:
        ticket = context.tickets.give(caller.holder, image[0])
        return Reading(None, str(refusal.__cause__ or refusal), refusal.code, None, ticket)
    return Reading(None, None, None, probe.quality, context.tickets.give(caller.holder, probe))


@router.get("/me")
async def me(caller: Caller) -> Access:
    """The holder and role of the access key."""
    return caller


@router.get("/limits")
async def limits(context: InContext) -> dict[str, int]:
    """Under `max_upload_bytes`, the most that one request may hold."""
    return {"max_upload_bytes": context.policy.max_upload_bytes}
