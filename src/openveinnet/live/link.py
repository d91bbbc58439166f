"""The connection to `serve`: encrypted unless it stays on this machine, and never slower than a deadline."""

import os
import re
import ssl
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anyio
import httpx
from anyio.from_thread import start_blocking_portal
from anyio.streams.tls import TLSAttribute
from cryptography import x509

from openveinnet.gallery import GalleryError
from openveinnet.gallery.addresses import is_this_machine
from openveinnet.gallery.server_key import SEPARATOR, fingerprint
from openveinnet.support.errors import InputError

_IDLE_SECONDS = 2.0  # well below any server's limit, or it may close a connection just as a request sets out


class ServerError(GalleryError):
    """No decision came."""

    def __init__(self, *args: object, code: str = "bad_answer") -> None:
        super().__init__(*args)
        self.code = code


class Link:
    """Threads may share it. Close it when done.

    The server is trusted if it has the private key that the access key or `certificate` names, whatever its
    address. Otherwise an authority must vouch for the address: `certificate`, or else one of the system's.
    """

    def __init__(self, url: str, access_key: str, certificate: str | os.PathLike[str] | None = None) -> None:
        if not re.fullmatch("[!-~]+", access_key := access_key.strip()):
            raise InputError("an access key is one word, as `gallery grant` prints it")
        self._address, self._access_key = _checked(url), access_key
        self._fingerprints = {access_key.partition(SEPARATOR)[2]}
        try:
            self._authorities = ssl.create_default_context(cafile=certificate)
            if certificate:
                given = x509.load_pem_x509_certificate(Path(certificate).read_bytes())
                self._fingerprints.add(fingerprint(given.public_key()))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the certificate {certificate}: {error}") from error
        self._known: bytes | None = None
        self._client = self._client_trusting(None)
        # The time limits of httpx hold for each read, so only a task that is cancelled has one in all.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(lambda: self._portal.call(self._client.aclose))

    def close(self) -> None:
        self._stack.close()

    def request(self, method: str, route: str, deadline: float, **content: Any) -> httpx.Response:
        """The whole answer by `deadline`, a reading of `time.monotonic`, or else a `ServerError`."""
        if deadline <= time.monotonic():
            raise ServerError("it is too late to ask the server", code="late")
        try:
            response: httpx.Response = self._portal.call(
                self._request, method, f"v1/{route}", deadline, content
            )
        except TimeoutError as error:
            raise ServerError("the server did not answer in time", code="unreachable") from error
        except (httpx.HTTPError, OSError, anyio.BrokenResourceError, anyio.EndOfStream) as error:
            cause = str(error) or "the connection broke"
            raise ServerError(f"the server cannot be reached: {cause}", code="unreachable") from error
        return response

    async def _request(
        self, method: str, path: str, deadline: float, content: dict[str, Any]
    ) -> httpx.Response:
        with anyio.fail_after(deadline - time.monotonic()):
            try:
                return await self._client.request(method, path, **content)
            except httpx.ConnectError as error:  # so nothing was sent yet
                if not _is_untrusted(error):
                    raise
                await self._recognise_server(error)
                return await self._client.request(method, path, **content)

    async def _recognise_server(self, error: Exception) -> None:
        """Fetch the server's certificate, and from now on trust just that one if its fingerprint is known."""
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        host, port = self._address.host, self._address.port or 443
        async with await anyio.connect_tcp(
            host, port, ssl_context=anyone, tls_standard_compatible=False
        ) as stream:
            shown = stream.extra(TLSAttribute.peer_certificate_binary) or b""
        known = fingerprint(x509.load_der_x509_certificate(shown).public_key()) in self._fingerprints
        if not known and not self._known:
            message = "the access key does not name this server's certificate; see --server-cert"
            raise ServerError(f"{message}: {error}", code="untrusted")
        self._known = shown if known else None
        self._client = self._client_trusting(self._known)

    def _client_trusting(self, certificate: bytes | None) -> httpx.AsyncClient:
        trusted = self._authorities
        if certificate:
            trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusted.load_verify_locations(cadata=certificate)
            trusted.check_hostname = False
            trusted.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return httpx.AsyncClient(
            base_url=self._address,
            headers={"Authorization": f"Bearer {self._access_key}"},
            timeout=None,
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
            verify=trusted,
            trust_env=False,
        )


def _is_untrusted(error: BaseException | None) -> bool:
    """Whether the server's certificate was refused. httpx wraps that error in two of its own."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _checked(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"the server's address cannot be read: {error}") from error
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise InputError("give the server's address as https://HOST:PORT")
    if address.scheme == "http" and not is_this_machine(address.host):
        raise InputError(
            f"http:// is only for a server on this machine, as anyone on the way could answer with a match; "
            f"give {address.copy_with(scheme='https')}"
        )
    return address
