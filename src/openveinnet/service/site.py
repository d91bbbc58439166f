"""An administrator's routes for the state of the site, its locks, the log and attendance."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from openveinnet.gallery import DirtyReader, Event, Lock, Presence, attendance_sheet
from openveinnet.gallery.machine_zone import machine_zone
from openveinnet.service.administration import Limit
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, AdminRoute, Caller, only_known_parameters

EventId = Annotated[int | None, Query(ge=0, lt=2**63)]

router = APIRouter(route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"])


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
    time_zone: str
    """The zone that `since` and `until` go by."""


@dataclass(frozen=True)
class Attendance:
    attendance: list[Presence]
    time_zone: str


@dataclass(frozen=True)
class _Filter:
    """A field that a form leaves empty does not filter."""

    name: str = ""
    search: Annotated[str, Query(description="Any part of a name.")] = ""
    door: str = ""
    since: Annotated[str, Query(description="The first day, as YEAR-MM-DD.")] = ""
    until: Annotated[str, Query(description="The last day.")] = ""

    def given(self) -> dict[str, Any]:
        return {field: value for field, value in asdict(self).items() if value.strip()}


Filter = Annotated[_Filter, Depends()]
Separator = Literal[",", ";"]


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
    found = context.gallery.events(
        limit, before=before, after=after, outcome=outcome or None, **which.given()
    )
    return Events(found, context.gallery.zone_in_use())


@router.get("/events.csv", response_class=Response)
def log_csv(context: InContext, which: Filter, outcome: str = "", separator: Separator = ",") -> Response:
    """All such events for a spreadsheet, oldest first and in the site's time."""
    return _download(
        "events", context.gallery.events_sheet(separator, outcome=outcome or None, **which.given())
    )


@router.get("/attendance")
def attendance(context: InContext, which: Filter) -> Attendance:
    """Each person's shifts. They have hours if doors are marked as ways in and out."""
    return Attendance(context.gallery.attendance(**which.given()), context.gallery.zone_in_use())


@router.get("/attendance.csv", response_class=Response)
def attendance_csv(context: InContext, which: Filter, separator: Separator = ",") -> Response:
    """The same, for a spreadsheet."""
    return _download("attendance", attendance_sheet(context.gallery.attendance(**which.given()), separator))


def _download(name: str, sheet: bytes) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(sheet, media_type="text/csv", headers=saved_as)
