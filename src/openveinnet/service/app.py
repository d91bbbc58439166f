"""Put the service together."""

import time
from collections.abc import Sequence
from importlib import metadata

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from openveinnet.gallery import Gallery
from openveinnet.service import administration, bulk, decisions, doors, keys, people, public, replicas, site
from openveinnet.service.context import Context
from openveinnet.service.failures import DOCUMENTED, handle_failures
from openveinnet.service.policy import Policy
from openveinnet.service.webhooks import Webhook

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(gallery: Gallery, policy: Policy, webhooks: Sequence[Webhook] = ()) -> FastAPI:
    """Loads the gallery, so that what is wrong with it or with the policy shows now.

    The state of `webhooks` is shown in `/metrics`.
    """
    gallery.load()
    gallery.check_policy(policy, policy.kind, policy.pose)
    app = FastAPIOffline(
        title="openveinnet",
        summary="Enrol, verify and identify fingers.",
        version=metadata.version("openveinnet"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        max_body_size=policy.max_upload_bytes,
        # FastAPI would hand queries, which hold names, to any OpenTelemetry exporter in the process.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = Context(gallery, policy, webhooks)
    # FastAPI prepares a router when a request first passes it, so those that doors wait for come first.
    for router in (
        decisions.router,
        doors.reporting,
        replicas.router,
        administration.router,
        people.router,
        site.router,
        bulk.router,
        keys.router,
        doors.router,
    ):
        app.include_router(router, prefix="/v1", responses=DOCUMENTED)
    app.include_router(public.router)
    app.mount("/page", StaticFiles(directory=public.PAGE))
    handle_failures(app)
    app.add_middleware(_Stamp, context=app.state.context)
    return app


class _Stamp:
    """Gives each answer its protective headers, and times it."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._seconds = app, context.metrics.seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = scope["arrived"] = time.monotonic()

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                route = getattr(scope.get("route"), "name", None) or "other"  # paths are anyone's to invent
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - start)
            await send(message)

        await self._app(scope, receive, stamped)
