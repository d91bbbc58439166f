"""Every failure as an HTTP status and one line in `detail`. None has a `match` or a `name`."""

import logging
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from openveinnet.gallery import ConflictError, GalleryError, LockedOutError, NotEnrolledError, TooLateError
from openveinnet.service.tickets import NoTicketError
from openveinnet.support.errors import CaptureRefusedError, InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    detail: str
    code: str | None = None
    """Stays the same when `detail` is reworded."""
    captures: tuple[int, ...] = ()
    """The places, from 0, of the captures that are at odds with the rest, where that can be told."""


_MEANINGS = {
    400: "A field is missing or past its limit, or an image cannot be read.",
    401: "No valid access key.",
    403: "A reader called an administrator's route.",
    404: "No such person or finger.",
    409: "The captures disagree, or the finger or name is taken.",
    410: "The ticket is used or has expired. Nothing was decided; send the capture itself.",
    422: "The capture is refused; `detail` says what to do.",
    429: "Too many failures; see the header Retry-After.",
    503: "The gallery cannot be reached, written or trusted, or the time ran out.",
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    413: {"description": "The request is too large."},
    **{status: {"model": Failure, "description": meaning} for status, meaning in _MEANINGS.items()},
}

_STATUSES = {
    InputError: 400,
    NotEnrolledError: 404,
    ConflictError: 409,
    NoTicketError: 410,
    CaptureRefusedError: 422,
    TooLateError: 503,
}


def handle_failures(app: FastAPI) -> None:
    for kind in _STATUSES:
        app.add_exception_handler(kind, _expected)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(LockedOutError)(_locked)
    app.add_exception_handler(GalleryError, _unavailable)


def _answer(status: int, detail: str, code: str = "bad_input", **more: object) -> JSONResponse:
    return JSONResponse({"detail": detail, "code": code, **more}, status)


async def _expected(request: Request, error: Exception) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).mro() if kind in _STATUSES)
    odd = {"captures": error.captures} if isinstance(error, ConflictError) and error.captures else {}
    return _answer(status, str(error), getattr(error, "code", "bad_input"), **odd)


async def _locked(request: Request, error: LockedOutError) -> JSONResponse:
    return JSONResponse({"detail": str(error), "code": error.code}, 429, {"Retry-After": str(error.seconds)})


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer would echo the upload."""
    first = error.errors()[0]
    return _answer(400, f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}")


async def _unavailable(request: Request, error: Exception) -> JSONResponse:
    """The cause may name people and paths, so only an administrator is told."""
    log.warning("%s", error)
    caller = getattr(request.state, "caller", None)
    if caller and caller.role == "admin":
        return _answer(503, str(error), GalleryError.code)
    return _answer(503, "the gallery cannot be used; the server's output says why", GalleryError.code)
