"""The routes that need no access key. They tell nothing about anyone."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from openveinnet.gallery import GalleryError
from openveinnet.service.context import InContext
from openveinnet.service.failures import DOCUMENTED

PAGE = Path(__file__).with_name("page")

_CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'"

router = APIRouter(tags=["No key needed"])


@router.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _CONTENT_POLICY})


@router.get("/health", responses={503: DOCUMENTED[503]})
def health(context: InContext) -> dict[str, str]:
    """Whether the database answers and can be written, and its schema, key and settings are sound."""
    context.gallery.check_health()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(context: InContext) -> Response:
    """This server's counts and timings for Prometheus. They name dirty readers, and no person."""
    with suppress(GalleryError):  # the other figures are needed most then
        readers = context.gallery.dirty_readers()
        context.dirty.clear()
        for each in readers:
            context.dirty.labels(each.reader or "").set(datetime.fromisoformat(each.since).timestamp())
    return Response(generate_latest(context.registry), media_type=CONTENT_TYPE_LATEST)
