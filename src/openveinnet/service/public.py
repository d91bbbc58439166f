"""The routes that need no access key. They tell nothing about anyone."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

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
    """This server's counts, timings and health for Prometheus. They name doors, and no person."""
    return Response(generate_latest(context.metrics.registry), media_type=CONTENT_TYPE_LATEST)
