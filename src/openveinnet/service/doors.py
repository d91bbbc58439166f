"""How the doors are: they report it, and an administrator asks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from openveinnet.gallery import SILENT_SECONDS, DoorStatus, Gallery, GalleryError
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, AdminRoute, Caller, KeyedRoute, only_known_parameters

_LOOK_SECONDS = 5.0

Code = Annotated[str | None, Field(pattern="^[a-z0-9_,]{1,80}$")]

log = logging.getLogger(__name__)


class _ReportingRoute(KeyedRoute):
    roles = ("reader", "door")
    needed = "a reader's or a door's access key"


reporting = APIRouter(route_class=_ReportingRoute, dependencies=[Depends(BEARER)], tags=["Doors"])
router = APIRouter(route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Doors"])


@dataclass(frozen=True)
class DoorList:
    doors: list[DoorStatus]


class Report(BaseModel):
    """Each part is null while it is sound, and otherwise a short code."""

    camera: Code = None
    hook: Code = None
    replica: Code = None
    outputs: Code = None


@reporting.put("/health", status_code=204)
def report(context: InContext, caller: Caller, faults: Report, replicates: bool = False) -> None:
    """A door calls this every 10 s, and when a part fails or recovers."""
    context.gallery.report(
        caller.holder, faults.model_dump(), replicates=replicates and caller.role == "door"
    )


@router.get("/doors")
def doors(context: InContext) -> DoorList:
    """When each door was last heard, and whether its parts were sound then."""
    return DoorList(context.gallery.doors())


@router.delete("/doors", status_code=204, dependencies=[Depends(only_known_parameters)])
def forget_door(context: InContext, caller: Caller, name: Annotated[str, Query()]) -> None:
    """Stop listing a door that is retired."""
    context.gallery.forget_door(name, by=caller.holder)


@contextmanager
def noting_silence(gallery: Gallery) -> Iterator[None]:
    """Logs the doors that fall silent. After a start or a failure of the server, they get time to report."""
    stop = Event()

    def run() -> None:
        pause: float = SILENT_SECONDS
        while not stop.wait(pause):
            try:
                gallery.note_silent_doors()
                pause = _LOOK_SECONDS
            except GalleryError as error:
                log.debug("cannot look for silent doors: %s", error)
                pause = SILENT_SECONDS

    Thread(target=run, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
