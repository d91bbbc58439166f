"""The routes that a door's reader may call. It learns decisions, and no score to climb."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, Depends, File, Form

from openveinnet.capture import crop_finger
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery import Identification, NotEnrolledError, Verification
from openveinnet.gallery.access import Access
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.samples import read_sample, sensor_geometry
from openveinnet.service.desk import AtDesk
from openveinnet.service.guard import BEARER, Caller, KeyedRoute

Image = Annotated[bytes, File(description="A capture, in any format that the commands read.")]

_PREVIEW_SIZE = (128, 320)

router = APIRouter(
    route_class=KeyedRoute, dependencies=[Depends(BEARER)], tags=["Readers and administrators"]
)


@dataclass(frozen=True)
class ReaderVerification:
    match: bool


@dataclass(frozen=True)
class ReaderIdentification:
    name: str | None


@dataclass(frozen=True)
class Preview:
    crop: str | None
    refusal: str | None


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
        result = desk.gallery.identify(image, fpir=desk.policy.fpir)
    desk.settle(caller, "identify", "match" if result else "unknown", result.name)
    return result if caller.role == "admin" else ReaderIdentification(result.name)


@router.post("/preview")
def preview(desk: AtDesk, image: Image) -> Preview:
    """The crop as a PNG data URL, and why the capture would be refused. Nothing is compared or stored."""
    with desk.gallery.store.records() as records:
        settings, matcher = records.settings, desk.gallery.store.matcher(records)
    crop = refusal = None
    with desk.turn:
        capture = read_sample(image).image
        geometry = sensor_geometry(settings, [capture], desk.policy.kind, desk.policy.pose)
        try:
            matcher.extract(capture, geometry)
        except CaptureRefusedError as error:
            refusal = str(error)
        with suppress(CaptureRefusedError):
            pixels = crop_finger(capture, geometry, _PREVIEW_SIZE).pixels
            stretched = 255 * (pixels - pixels.min()) / max(float(np.ptp(pixels)), 0.1)
            png = cv2.imencode(".png", stretched.astype(np.uint8))[1].tobytes()
            crop = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return Preview(crop, refusal)


@router.get("/me")
async def me(caller: Caller) -> Access:
    """The holder and role of the access key."""
    return caller
