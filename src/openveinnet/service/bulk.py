"""Enrol a dataset that lies on the caller's machine: its layout is read from its paths, and then each
finger is sent by itself, so that no request is large and no capture touches the server's disk."""

import unicodedata
from dataclasses import dataclass
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, File, Form
from pydantic import ValidationError

from openveinnet.datasets.listings import read_listing
from openveinnet.gallery.bulk import (
    VOTERS,
    FingerResult,
    LeftOut,
    enroll_finger,
    fingers_by_person,
    majority,
    unused_files,
)
from openveinnet.gallery.manifests import listed_in
from openveinnet.gallery.profiles import Changes
from openveinnet.service.context import InContext
from openveinnet.service.fields import Images, Name
from openveinnet.service.guard import BEARER, AdminRoute, Caller
from openveinnet.service.people import PersonFields
from openveinnet.support.errors import InputError

router = APIRouter(
    prefix="/bulk", route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"]
)


@dataclass(frozen=True)
class PlannedFinger:
    label: str
    enrolled: bool
    paths: list[str]


@dataclass(frozen=True)
class PlannedPerson:
    name: str
    enrolled: bool
    fingers: list[PlannedFinger]
    settings: dict[str, Any]
    """The rules, group and card that the manifest gives. Send them with each finger."""


@dataclass(frozen=True)
class Plan:
    people: list[PlannedPerson]
    unused: int
    left_out: list[LeftOut]
    """The `unused` pictures, which do not fit the folder's layout or cannot be read."""
    ignored_columns: tuple[str, ...]
    warnings: list[str]


@router.post("/plan")
def plan(
    context: InContext,
    paths: Annotated[bytes, File(description="As `find FOLDER -type f -print0` lists them.")],
    manifest: Annotated[bytes | None, File(description="Without one, the paths tell the layout.")] = None,
    manifest_path: Annotated[str, Form(description="Its own, among the paths.", examples=[""])] = "",
    force: Annotated[bool, Form(description="Even if the manifest seems to have a slip in typing.")] = False,
) -> Plan:
    """Whose finger each of a folder's files shows, and who of them is enrolled. Nothing is stored."""
    gallery = context.gallery
    dataset = read_listing(
        paths.decode(errors="replace").split("\0"),
        (manifest_path, manifest or b"") if manifest or manifest_path else None,
        prefer_crops=(gallery.info().kind or context.policy.kind) == "crop",
    )
    enrolled = {person.name: {finger.label for finger in person.fingers} for person in gallery.people()}
    people, listed = [], listed_in(dataset, force=force)
    warnings = gallery.check_people(listed.people, force=force)
    for name, fingers in fingers_by_person(dataset):
        theirs = enrolled.get(_spelt(name), set())
        planned = [
            PlannedFinger(label, _spelt(label) in theirs, [path.as_posix() for path in captures])
            for label, captures in fingers.items()
        ]
        people.append(PlannedPerson(name, bool(theirs), planned, dict(listed.people.get(name, {}))))
    return Plan(people, len(dataset.left_out), unused_files(dataset), listed.ignored, warnings)


def _spelt(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


@router.post("/sensor")
async def usual_sensor(
    context: InContext,
    image: Annotated[list[bytes], File(description="A capture of each of several fingers.")],
) -> dict[str, list[int]]:
    """Under `first`, the places of the fingers to enrol first, so that the majority decides the sensor."""
    if len(image) > VOTERS:
        raise InputError(f"this request takes up to {VOTERS} captures, not {len(image)}")
    policy = context.policy
    return {"first": await context.in_turn(majority, context.gallery, image, policy.kind, policy.pose)}


@router.post("/finger")
async def enroll_what_is_usable(
    context: InContext,
    caller: Caller,
    name: Name,
    finger: Name,
    image: Images,
    same_person: Annotated[bool, Form(description="Add it even if the name has only other fingers.")] = False,
    settings: Annotated[str, Form(description="The person's, from the plan, as JSON.", examples=[""])] = "",
) -> FingerResult:
    """As `enroll`, but a capture that is refused or odd is left out, and the rest go in."""
    policy = context.policy
    try:
        changes = cast(Changes, PersonFields.model_validate_json(settings or "{}").given())
    except ValidationError as error:
        raise InputError(f"settings: {error.errors()[0]['msg']}") from error
    result = await context.in_turn(
        enroll_finger,
        context.gallery,
        name,
        finger,
        image,
        same_person=same_person,
        settings=changes,
        keep_images=policy.keep_images,
        kind=policy.kind,
        pose=policy.pose,
        by=caller.holder,
    )
    context.count("enroll", "refused" if result.added is None else "done")
    return result
