"""The routes through which a door keeps its replica. They alone hand out templates."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from openveinnet.gallery.replication.messages import Delivery, Message, Receipt, Wish
from openveinnet.gallery.replication.source import Source
from openveinnet.service.context import InContext
from openveinnet.service.guard import BEARER, Caller, KeyedRoute


class _DoorRoute(KeyedRoute):
    roles = ("door",)
    needed = "a door's access key, from `gallery grant NAME --role door`"


# Only `watch --replica` calls these, so they are left out of the API's page.
router = APIRouter(
    prefix="/replica", route_class=_DoorRoute, dependencies=[Depends(BEARER)], include_in_schema=False
)


async def _source(context: InContext, caller: Caller) -> Source:
    return Source(context.gallery.store, caller.holder, context.policy)


DoorsSource = Annotated[Source, Depends(_source)]


@router.get("")
def pulse(source: DoorsSource, after: Annotated[int | None, Query(ge=0, lt=2**63)] = None) -> Response:
    return _answer(source.pulse(after))


@router.post("/update")
def update(source: DoorsSource, wish: Wish) -> Response:
    return _answer(source.update(wish))


@router.get("/model")
def model(source: DoorsSource) -> Response:
    return _answer(source.model())


@router.post("/events")
def events(context: InContext, source: DoorsSource, delivery: Delivery) -> Receipt:
    receipt, new = source.receive(delivery)
    for event in new:
        if event.action in ("verify", "identify"):
            context.count(event.action, event.outcome)
    return receipt


def _answer(message: Message) -> Response:
    return Response(message.model_dump_json(), media_type="application/json")
