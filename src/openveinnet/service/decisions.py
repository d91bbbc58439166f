"""The routes that a door's reader may call. It learns decisions, and no score to climb."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, File, Request

from openveinnet.errors import InputError
from openveinnet.gallery import Access, Identification, Preview, Verification
from openveinnet.service.context import InContext
from openveinnet.service.fields import Label, Name
from openveinnet.service.guard import BEARER, Caller, KeyedRoute

Image = Annotated[bytes, File(description="A capture, in any format that the commands read.")]


async def _one_image(request: Request) -> None:
    """Of several, FastAPI would silently take the last."""
    if (count := len((await request.form()).getlist("image"))) > 1:
        raise InputError(f"this request takes one capture, not {count}")


router = APIRouter(
    route_class=KeyedRoute,
    dependencies=[Depends(BEARER), Depends(_one_image)],
    tags=["Readers and administrators"],
)


@dataclass(frozen=True)
class ReaderVerification:
    match: bool


@dataclass(frozen=True)
class ReaderIdentification:
    name: str | None


@dataclass(frozen=True)
class Denial:
    """The finger is known, and the person's rules forbid entry. An older reader sees no match in this."""

    reason: str
    outcome: Literal["denied"] = "denied"
    match: Literal[False] = False
    name: None = None


@router.post("/verify")
def verify(
    context: InContext,
    caller: Caller,
    name: Name,
    image: Image,
    finger: Label = None,
) -> Verification | ReaderVerification | Denial:
    """Check a claim. A reader gets only `match`, which is false for a name that is not enrolled."""
    attempt = context.attempt(caller, image, name, finger)
    if caller.role == "admin" and isinstance(attempt.decision, Verification):
        return attempt.decision
    return Denial(attempt.reason) if attempt.reason else ReaderVerification(bool(attempt))


@router.post("/identify")
def identify(
    context: InContext, caller: Caller, image: Image
) -> Identification | ReaderIdentification | Denial:
    """Find whose finger this is. `name` is null for unknown, and is all that a reader gets."""
    attempt = context.attempt(caller, image)
    if caller.role == "admin" and isinstance(attempt.decision, Identification):
        return attempt.decision
    return Denial(attempt.reason) if attempt.reason else ReaderIdentification(attempt.name)


@router.post("/preview")
def preview(context: InContext, caller: Caller, image: Image) -> Preview:
    """The crop as a PNG data URL, and why the capture would be refused. Nothing is compared or stored."""
    with context.turn:
        return context.gallery.preview(
            image, kind=context.policy.kind, pose=context.policy.pose, by=caller.holder
        )


@router.get("/me")
async def me(caller: Caller) -> Access:
    """The holder and role of the access key."""
    return caller


@router.get("/limits")
async def limits(context: InContext) -> dict[str, int]:
    """Under `max_upload_bytes`, the most that one request may hold."""
    return {"max_upload_bytes": context.policy.max_upload_bytes}
