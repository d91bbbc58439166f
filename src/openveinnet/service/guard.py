"""Who may call what."""

import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.requests import HTTPConnection
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from openveinnet.gallery import Access, Gallery, Role
from openveinnet.support.errors import InputError

_PROMPT_SECONDS = 0.5


class _Bearer(HTTPBearer):
    """As a dependency it runs after the upload, which can last for hours, and so checks a slow one again."""

    async def __call__(self, request: HTTPConnection) -> None:
        if time.monotonic() - request.state.checked > _PROMPT_SECONDS:
            await self.check(request)

    async def check(self, request: HTTPConnection) -> Access:
        gallery: Gallery = request.app.state.context.gallery
        given = await super().__call__(request)
        caller = await run_in_threadpool(gallery.authenticate, given.credentials) if given else None
        if not caller:
            advice = "send a valid access key, as the header `Authorization: Bearer KEY`"
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        request.state.caller, request.state.checked = caller, time.monotonic()
        return caller


BEARER = _Bearer(
    scheme_name="HTTPBearer", auto_error=False, description="An access key, from `serve` or `gallery grant`."
)


class KeyedRoute(APIRoute):
    """Checks the access key before the upload is read. A dependency would run only after it."""

    roles: tuple[Role, ...] = ("admin", "reader", "door")
    needed = "an administrator's access key"

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if (await BEARER.check(request)).role not in self.roles:
                raise HTTPException(403, f"this needs {self.needed}")
            return await handle(request)

        return guarded


class AdminRoute(KeyedRoute):
    roles = ("admin",)


async def only_known_parameters(request: Request) -> None:
    """For calls that erase or rename, where a misspelt `finger` would hit the whole person."""
    takes = request.scope["route"].dependant
    known = [field.alias for field in takes.query_params]
    for name in request.query_params:
        if name not in known:
            raise InputError(f"unknown parameter {name[:40]!r}; this call takes {', '.join(known) or 'none'}")
        if len(request.query_params.getlist(name)) > 1:
            raise InputError(f"the parameter {name} is given more than once")
    if not takes.body_params and (await request.body()).strip() not in (b"", b"{}", b"null"):
        raise InputError(f"this call takes no body; give {', '.join(known)} in the query")


async def _caller(request: Request) -> Access:
    caller: Access = request.state.caller
    return caller


Caller = Annotated[Access, Depends(_caller)]
