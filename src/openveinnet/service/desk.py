"""What the page asks so that it can warn before a change, and show how the site stands."""

from dataclasses import dataclass

from fastapi import APIRouter, Depends

from openveinnet.gallery import DirtyReader
from openveinnet.gallery.names import clean_name
from openveinnet.service.context import InContext
from openveinnet.service.fields import Images, Name
from openveinnet.service.guard import BEARER, AdminRoute, Caller

router = APIRouter(route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"])


@dataclass(frozen=True)
class Standing:
    name: str
    labels: list[str]
    """Of the fingers that this name has. Empty if it is free."""
    label: str | None
    """Of the one that the captures show."""


@dataclass(frozen=True)
class Overview:
    doors: list[str]
    """The holders of readers' access keys."""
    needs_cleaning: list[DirtyReader]
    time_zone: str | None
    calibrated: bool
    impostor_check: bool


@router.post("/enroll/check")
def check_enrolment(context: InContext, caller: Caller, name: Name, image: Images) -> Standing:
    """Whether the name is taken, and whether that person has this finger. Nothing is stored."""
    name = clean_name(name)
    people = context.gallery.people(name)
    labels = [finger.label for person in people if person.name == name for finger in person.fingers]
    with context.turn:
        return Standing(
            name, labels, context.gallery.label_of(name, image, by=caller.holder) if labels else None
        )


@router.get("/site")
def site(context: InContext) -> Overview:
    """The doors, their health, and what is still to be set up."""
    info = context.gallery.info()
    return Overview(
        [key.holder for key in info.access_keys if key.role == "reader"],
        info.needs_cleaning,
        context.gallery.time_zone(),
        info.calibrated_fmr is not None,
        info.impostor_check,
    )
