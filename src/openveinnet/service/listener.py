"""The socket and the server. The port is taken first, so that a clash is reported before anything is made."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn
from cryptography import x509
from fastapi import FastAPI
from starlette.formparsers import MultiPartParser

from openveinnet.compute.cores import small_matrices
from openveinnet.gallery import Gallery
from openveinnet.gallery.addresses import is_this_machine
from openveinnet.service.certificate import context_of, own_certificate
from openveinnet.service.connections import MAX_CONNECTIONS, PATIENCE_SECONDS, Connection
from openveinnet.service.doors import noting_silence
from openveinnet.support.errors import InputError


class Listener:
    """Speaks plain HTTP only on a loopback address or `behind_proxy`, and otherwise HTTPS.

    Without a `certificate` and its `key`, it makes its own, which the gallery's access keys name.
    """

    def __init__(
        self,
        host: str,
        port: int,
        certificate: Path | None = None,
        key: Path | None = None,
        *,
        behind_proxy: bool = False,
    ) -> None:
        if key and not certificate:
            raise InputError("--tls-key needs --tls-cert")
        if certificate and behind_proxy:
            raise InputError("--behind-proxy serves plain HTTP, so leave out either it or --tls-cert")
        self._host, self._given = host, certificate and _read_certificate(certificate, key)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
        # Connections inherit this. Without it, each answer's body waits 40 ms for its header's receipt.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self.socket.getsockname()[:2]
        self._makes_certificate = not (certificate or behind_proxy or is_this_machine(address))
        scheme = "https" if certificate or self._makes_certificate else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.socket.close()

    def own_certificate(self, gallery: Gallery) -> x509.Certificate | None:
        """The certificate that the server makes for itself. None if it needs none, or was given one."""
        return own_certificate(gallery.server_key(), self._host) if self._makes_certificate else None

    def server(self, app: FastAPI) -> uvicorn.Server:
        gallery, policy = app.state.context.gallery, app.state.context.policy
        MultiPartParser.spool_max_size = policy.max_upload_bytes  # so no capture touches the disk
        own = self.own_certificate(gallery)
        tls = context_of(own, gallery.server_key()) if own else self._given
        return uvicorn.Server(
            uvicorn.Config(
                app,
                lifespan="off",
                log_level="warning",
                access_log=False,  # queries hold names
                server_header=False,
                http=Connection,
                ws="none",
                limit_concurrency=MAX_CONNECTIONS + 1,
                # Many clients reuse a connection for 5 s. It must not close just as their request sets out.
                timeout_keep_alive=round(PATIENCE_SECONDS),
                timeout_graceful_shutdown=10,
                ssl_context_factory=(lambda *_: tls) if tls else None,
            )
        )

    def serve(self, app: FastAPI) -> None:
        """Until the process is interrupted."""
        with suppress(KeyboardInterrupt), small_matrices(), noting_silence(app.state.context.gallery):
            self.server(app).run([self.socket])


def _read_certificate(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(f"cannot use {certificate} and its key for HTTPS: {error.strerror}") from error
    return context
