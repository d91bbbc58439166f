"""An administrator's routes for access keys."""

from dataclasses import dataclass

from fastapi import APIRouter, Depends
from pydantic import BaseModel, ConfigDict

from openveinnet.gallery import Access, ConflictError, Role
from openveinnet.gallery.names import clean_name
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, AdminRoute, Caller, only_known_parameters

router = APIRouter(
    prefix="/keys", route_class=AdminRoute, dependencies=[Depends(BEARER)], tags=["Administrators"]
)


class Wanted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    holder: str
    role: Role = "reader"


@dataclass(frozen=True)
class Granted(Access):
    key: str
    warnings: list[str]
    """Says so if the holder's name looks like a slip in typing a known door's."""


@dataclass(frozen=True)
class Keys:
    keys: list[Access]


@router.get("")
def holders(context: InContext) -> Keys:
    """Who has an access key, and in which role."""
    return Keys(context.gallery.info().access_keys)


@router.post("", dependencies=[Depends(only_known_parameters)])
def grant(context: InContext, caller: Caller, wanted: Wanted) -> Granted:
    """Make an access key. It cannot be shown again."""
    warnings = context.gallery.door_warnings(None if wanted.role == "admin" else wanted.holder)
    key = context.gallery.grant(wanted.holder, wanted.role, by=caller.holder)
    return Granted(clean_name(wanted.holder), wanted.role, key, warnings)


@router.delete("", status_code=204, dependencies=[Depends(only_known_parameters)])
def revoke(context: InContext, caller: Caller, holder: str) -> None:
    """Withdraw another's access key from every server, at once."""
    if clean_name(holder) == caller.holder:  # so that somebody can always sign in
        raise ConflictError("this is your own key; sign in with another administrator's to revoke it")
    context.gallery.revoke(holder, by=caller.holder)
