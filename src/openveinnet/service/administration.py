"""The routes that need an administrator. Names travel in forms and queries, as not all fit in a path."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query

from openveinnet.gallery import DirtyReader, Enrolment, Person, Profile, Removal, Rules
from openveinnet.gallery.names import clean_name
from openveinnet.service.context import InContext
from openveinnet.service.fields import Images, Label, Name
from openveinnet.service.guard import BEARER, AdminRoute, Caller, only_known_parameters

Limit = Annotated[int, Query(ge=1, le=1000)]

router = APIRouter(route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"])


@dataclass(frozen=True)
class People:
    people: list[Person]
    more: bool
    rules: dict[str, Rules]
    """By name, the rules of those of the people who have any of their own."""
    profiles: dict[str, Profile]


@dataclass(frozen=True)
class NameCheck:
    name: str
    labels: list[str]
    """The labels of the fingers that this name has. Empty if the name is free."""
    label: str | None
    """The label of the finger that the captures show, if it is one of those."""


@router.post("/enroll")
async def enroll(
    context: InContext,
    caller: Caller,
    name: Name,
    image: Images,
    finger: Label = None,
    force: Annotated[bool, Form(description="Even if they disagree or match another person.")] = False,
    same_person: Annotated[
        bool, Form(description="If false, a name that has only other fingers is a conflict.")
    ] = True,
) -> Enrolment:
    """Enrol one finger, or add captures to it. The answer means that they are stored durably."""
    policy = context.policy
    with context.counting_failures("enroll"):
        result = await context.in_turn(
            context.gallery.enroll,
            name,
            image,
            finger,
            keep_images=policy.keep_images,
            force=force,
            same_person=same_person,
            kind=policy.kind,
            pose=policy.pose,
            by=caller.holder,
        )
    context.count("enroll", "done")
    return result


@router.post("/enroll/check")
async def check_enrolment(context: InContext, caller: Caller, name: Name, image: Images) -> NameCheck:
    """Whether the name is taken, and whether that person has this finger. Nothing is stored."""
    name = clean_name(name)
    people = await context.in_turn(context.gallery.people, name)
    labels = [finger.label for person in people if person.name == name for finger in person.fingers]
    label = await context.in_turn(context.gallery.label_of, name, image, by=caller.holder) if labels else None
    return NameCheck(name, labels, label)


@router.get("/people")
def people(
    context: InContext,
    search: str = "",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Limit = 100,
) -> People:
    """The people whose name contains `search`, in alphabetical order."""
    found = context.gallery.people(search, offset=offset, limit=limit + 1)
    shown = found[:limit]
    profiles = context.gallery.profiles([person.name for person in shown])
    rules = {name: profile.rules for name, profile in profiles.items() if profile.rules != Rules()}
    return People(shown, len(found) > limit, rules, profiles)


@router.patch("/people", status_code=204, dependencies=[Depends(only_known_parameters)])
def rename(context: InContext, caller: Caller, name: str, new_name: str, finger: str | None = None) -> None:
    """Rename a person or, with `finger`, give that finger the label `new_name`."""
    context.gallery.rename(name, new_name, finger, by=caller.holder)


@router.delete("/people", dependencies=[Depends(only_known_parameters)])
def remove(
    context: InContext,
    caller: Caller,
    name: str,
    finger: str | None = None,
    keep_hours: Annotated[bool, Query(description="Erase only their fingers and their card.")] = False,
    dry_run: Annotated[bool, Query(description="Only say what would be erased.")] = False,
) -> Removal:
    """Erase a person or one of their fingers. `removed` counts captures, and `also` says what else goes."""
    foreseen = context.gallery.removal(name, finger, keep_hours=keep_hours)
    if dry_run:
        return foreseen
    return Removal(
        context.gallery.remove(name, finger, keep_hours=keep_hours, by=caller.holder), foreseen.also
    )


@router.get("/sensor")
def sensor(context: InContext) -> dict[str, list[DirtyReader]]:
    """Under `needs_cleaning`, the readers on which different fingers share a pattern."""
    return {"needs_cleaning": context.gallery.dirty_readers()}


@router.delete("/sensor", status_code=204, dependencies=[Depends(only_known_parameters)])
def reset_sensor(context: InContext, caller: Caller, reader: str | None = None) -> None:
    """Forget what one reader has taught or, without one, all that was learned of the sensor."""
    context.gallery.reset_sensor(None if reader is None else clean_name(reader), by=caller.holder)
