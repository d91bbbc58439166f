"""An administrator's routes for the state of the site, its rules, locks, the log and attendance."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, StrictBool

from openveinnet.gallery import DirtyReader, Event, Lock, Presence, Rules, attendance_sheet
from openveinnet.gallery.machine_zone import machine_zone
from openveinnet.service.administration import Limit
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, AdminRoute, Caller, only_known_parameters

EventId = Annotated[int | None, Query(ge=0, lt=2**63)]

router = APIRouter(route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"])


class NewRules(BaseModel):
    """What is left out does not limit, so a misspelt field is refused."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"doors": [], "hours": ["mon-fri 08:00-18:00"]}]}
    )

    disabled: StrictBool = False
    first_day: str | None = None
    last_day: str | None = None
    doors: list[str] = []
    hours: list[str] = []


@dataclass(frozen=True)
class Overview:
    doors: list[str]
    """The holders of readers' access keys."""
    needs_cleaning: list[DirtyReader]
    time_zone: str | None
    server_zone: str
    """What the server goes by while `time_zone` is null."""
    calibrated: bool
    impostor_check: bool


@dataclass(frozen=True)
class Clock:
    time_zone: str | None


@dataclass(frozen=True)
class Locks:
    locks: list[Lock]


@dataclass(frozen=True)
class Events:
    events: list[Event]


@dataclass(frozen=True)
class Attendance:
    attendance: list[Presence]


@dataclass(frozen=True)
class _Filter:
    """A field that a form leaves empty does not filter."""

    name: str = ""
    door: str = ""
    since: Annotated[str, Query(description="The first day, as YEAR-MM-DD.")] = ""
    until: Annotated[str, Query(description="The last day.")] = ""

    def given(self) -> dict[str, str]:
        return {field: value for field, value in asdict(self).items() if value.strip()}


Filter = Annotated[_Filter, Depends()]


@router.get("/site")
def site(context: InContext) -> Overview:
    """The doors, their health, and what is still to be set up."""
    info = context.gallery.info()
    return Overview(
        [key.holder for key in info.access_keys if key.role != "admin"],
        info.needs_cleaning,
        context.gallery.time_zone(),
        machine_zone(),
        info.calibrated_fmr is not None,
        info.impostor_check,
    )


@router.get("/rules")
def rules(context: InContext, name: str) -> Rules:
    """When and where a person may enter."""
    return context.gallery.rules(name)


@router.put("/rules", dependencies=[Depends(only_known_parameters)])
def set_rules(context: InContext, caller: Caller, name: str, given: NewRules) -> Rules:
    """Replace a person's rules. `{}` lifts them all."""
    new = Rules(**{field: value for field, value in given if value})
    context.gallery.set_rules(name, new, by=caller.holder)
    return new


@router.get("/time-zone")
def time_zone(context: InContext) -> Clock:
    """The site's. While it is null, the server goes by its own."""
    return Clock(context.gallery.time_zone())


@router.put("/time-zone", dependencies=[Depends(only_known_parameters)])
def set_time_zone(context: InContext, caller: Caller, name: str) -> Clock:
    """Set the zone of the rules' hours and the log's days, such as Europe/Paris."""
    context.gallery.set_time_zone(name, by=caller.holder)
    return Clock(context.gallery.time_zone())


@router.get("/locks")
def locks(context: InContext) -> Locks:
    """The names and doors that too many failures have locked."""
    return Locks(context.gallery.locks(context.policy))


@router.delete("/locks", status_code=204, dependencies=[Depends(only_known_parameters)])
def unlock(context: InContext, caller: Caller, name: str | None = None, door: str | None = None) -> None:
    """Lift the lock on a name, or on a door."""
    context.gallery.unlock(name, door=door, by=caller.holder)


@router.get("/events")
def log(
    context: InContext,
    which: Filter,
    outcome: str = "",
    limit: Limit = 100,
    before: EventId = None,
    after: EventId = None,
) -> Events:
    """The event log, newest first. For older events, give the last `id` as `before`.

    With `after` it is oldest first. Giving the last `id` as `after` each time misses and repeats nothing.
    """
    return Events(
        context.gallery.events(limit, before=before, after=after, outcome=outcome or None, **which.given())
    )


@router.get("/attendance")
def attendance(context: InContext, which: Filter) -> Attendance:
    """Each person's first and last entry of each day."""
    return Attendance(context.gallery.attendance(**which.given()))


@router.get("/attendance.csv", response_class=Response)
def attendance_csv(context: InContext, which: Filter, separator: Literal[",", ";"] = ",") -> Response:
    """The same, for a spreadsheet."""
    sheet = attendance_sheet(context.gallery.attendance(**which.given()), separator)
    saved_as = {"Content-Disposition": 'attachment; filename="attendance.csv"'}
    return Response(sheet, media_type="text/csv", headers=saved_as)
