"""The socket and the server. The port is taken first, so that a clash is reported before anything is made."""

import ipaddress
import logging
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn
from fastapi import FastAPI
from starlette.formparsers import MultiPartParser

from openveinnet.cores import small_matrices
from openveinnet.errors import InputError
from openveinnet.service.connections import MAX_CONNECTIONS, Connection

log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self, host: str, port: int, certificate: Path | None = None, key: Path | None = None
    ) -> None:
        if key and not certificate:
            raise InputError("--tls-key needs --tls-cert")
        if certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
            except OSError as error:
                raise InputError(
                    f"cannot use {certificate} and its key for HTTPS: {error.strerror}"
                ) from error
        self._certificate, self._key = certificate, key
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
        # Connections inherit this. Without it, each answer's body waits 40 ms for its header's receipt.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self.socket.getsockname()[:2]
        self.url = f"{'https' if certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        if not certificate and not ipaddress.ip_address(address).is_loopback:
            log.warning("access keys and captures will cross the network unencrypted; give --tls-cert")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.socket.close()

    def server(self, app: FastAPI) -> uvicorn.Server:
        # No capture touches the disk.
        MultiPartParser.spool_max_size = app.state.context.policy.max_upload_bytes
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
                timeout_graceful_shutdown=10,
                ssl_certfile=self._certificate,
                ssl_keyfile=self._key,
            )
        )

    def serve(self, app: FastAPI) -> None:
        """Until the process is interrupted."""
        with suppress(KeyboardInterrupt), small_matrices():
            self.server(app).run([self.socket])
