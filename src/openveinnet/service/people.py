"""An administrator's routes for what is set for people, groups and doors."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, ConfigDict, StrictBool

from openveinnet.gallery import DoorMark, Group, Profile, Rules
from openveinnet.gallery.profiles import changed
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, AdminRoute, Caller, only_known_parameters

Force = Annotated[bool, Query(description="Even if a door's name or a day looks like a slip in typing.")]
Version = Annotated[
    str | None, Query(description="As it was read. If somebody has made a change since, the answer is 409.")
]

router = APIRouter(
    route_class=AdminRoute,
    dependencies=[Depends(BEARER), Depends(only_known_parameters)],
    tags=["Administrators"],
)


class _Fields(BaseModel):
    """A misspelt field is refused, as it would leave somebody without a limit."""

    model_config = ConfigDict(extra="forbid")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class RuleFields(_Fields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"doors": [], "hours": ["mon-fri 08:00-18:00"]}]}
    )

    disabled: StrictBool = False
    first_day: str | None = None
    last_day: str | None = None
    doors: list[str] = []
    hours: list[str] = []


class PersonFields(RuleFields):
    group: str | None = None
    card: str | None = None


class GroupFields(RuleFields):
    default: StrictBool = False


class GroupChanges(GroupFields):
    new_name: str | None = None


class DoorFields(_Fields):
    direction: Literal["in", "out"] | None = None
    needs_card: StrictBool = False


@dataclass(frozen=True)
class Groups:
    groups: list[Group]


@dataclass(frozen=True)
class DoorMarks:
    doors: list[DoorMark]


@router.get("/rules")
def rules(context: InContext, name: str) -> Rules:
    """A person's own rules. Their profile also has those that their group adds."""
    return context.gallery.rules(name)


@router.put("/rules")
def set_rules(
    context: InContext,
    caller: Caller,
    name: str,
    fields: RuleFields,
    version: Version = None,
    force: Force = False,
) -> Rules:
    """Replace a person's own rules. What is left out does not limit, so `{}` lifts them all."""
    new = changed(Rules(), fields.given())
    return context.gallery.set_rules(name, new, version=version, force=force, by=caller.holder).rules


@router.get("/profile")
def profile(context: InContext, name: str) -> Profile:
    """A person's rules, group and card."""
    return context.gallery.profile(name)


@router.post("/profile")
def add_person(
    context: InContext, caller: Caller, name: str, fields: PersonFields, force: Force = False
) -> Profile:
    """Add someone who has no finger yet, so that their rules hold from their enrolment on."""
    return context.gallery.add_person(name, force=force, by=caller.holder, **fields.given())


@router.patch("/profile")
def change_person(
    context: InContext,
    caller: Caller,
    name: str,
    fields: PersonFields,
    version: Version = None,
    force: Force = False,
) -> Profile:
    """Change the fields that are given. An empty value lifts that rule, or takes the group or card away."""
    return context.gallery.change_person(
        name, version=version, force=force, by=caller.holder, **fields.given()
    )


@router.get("/groups")
def groups(context: InContext) -> Groups:
    """The groups and their rules. The default one holds for everyone who is in no other."""
    return Groups(context.gallery.groups())


@router.post("/groups")
def add_group(
    context: InContext, caller: Caller, name: str, fields: GroupFields, force: Force = False
) -> Group:
    """Add a group, whose rules will hold for all its members."""
    return context.gallery.add_group(name, force=force, by=caller.holder, **fields.given())


@router.patch("/groups")
def change_group(
    context: InContext,
    caller: Caller,
    name: str,
    fields: GroupChanges,
    version: Version = None,
    force: Force = False,
) -> Group:
    """Change the fields that are given. An empty value lifts that rule."""
    return context.gallery.change_group(
        name, version=version, force=force, by=caller.holder, **fields.given()
    )


@router.delete("/groups", status_code=204)
def remove_group(context: InContext, caller: Caller, name: str) -> None:
    """Remove a group that nobody goes by."""
    context.gallery.remove_group(name, by=caller.holder)


@router.get("/door-marks")
def door_marks(context: InContext) -> DoorMarks:
    """Every known door: which way it leads, and whether it needs a card with the finger."""
    return DoorMarks(context.gallery.door_marks())


@router.patch("/door-marks")
def mark_door(
    context: InContext, caller: Caller, name: str, fields: DoorFields, force: Force = False
) -> DoorMark:
    """Change the fields that are given."""
    return context.gallery.mark_door(name, force=force, by=caller.holder, **fields.given())
