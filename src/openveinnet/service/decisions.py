"""The routes that a door's reader may call. It learns decisions, and no score to climb."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Request

from openveinnet.errors import InputError
from openveinnet.gallery import Identification, NotEnrolledError, Verification
from openveinnet.gallery.access import Access
from openveinnet.gallery.names import clean_name
from openveinnet.service.desk import AtDesk
from openveinnet.service.guard import BEARER, Caller, KeyedRoute
from openveinnet.service.preview import Preview, preview_of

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


@router.post("/verify")
def verify(
    desk: AtDesk,
    caller: Caller,
    name: Annotated[str, Form()],
    image: Image,
    finger: Annotated[str | None, Form()] = None,
) -> Verification | ReaderVerification:
    """Check a claim. A reader gets only `match`, which is false for a name that is not enrolled."""
    name, result = clean_name(name), None
    try:
        with desk.attempt(caller, "verify", name):
            result = desk.gallery.verify(name, image, finger, fmr=desk.policy.fmr)
    except NotEnrolledError:
        if caller.role == "admin":
            raise
    desk.settle(caller, "verify", "match" if result else "no match", name)
    return result if result is not None and caller.role == "admin" else ReaderVerification(bool(result))


@router.post("/identify")
def identify(desk: AtDesk, caller: Caller, image: Image) -> Identification | ReaderIdentification:
    """Find whose finger this is. `name` is null for unknown, and is all that a reader gets."""
    with desk.attempt(caller, "identify"):
        result = desk.gallery.identify(image, fpir=desk.policy.fpir, shortlist=desk.policy.shortlist)
    desk.settle(caller, "identify", "match" if result else "unknown", result.name)
    return result if caller.role == "admin" else ReaderIdentification(result.name)


@router.post("/preview")
def preview(desk: AtDesk, image: Image) -> Preview:
    """The crop as a PNG data URL, and why the capture would be refused. Nothing is compared or stored."""
    with desk.turn:
        return preview_of(desk.gallery, desk.policy, image)


@router.get("/me")
async def me(caller: Caller) -> Access:
    """The holder and role of the access key."""
    return caller
