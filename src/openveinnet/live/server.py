"""A gallery at the other end of HTTP, as a door's reader sees it."""

import os
import re
import ssl
from typing import Any, Self

import cv2
import httpx

from openveinnet.arrays import Bytes
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.gallery import Attempt, GalleryError, LockedOutError

TIMEOUT_SECONDS = 3.0
"""A door that opens later than this opens for whoever stands there by then."""


class ServerError(GalleryError):
    """No decision came."""

    def __init__(self, *args: object, code: str = "bad_answer") -> None:
        super().__init__(*args)
        self.code = code


class Server:
    """`serve` at `url`, asked with a reader's access key. `certificate` is one to trust, for HTTPS."""

    def __init__(self, url: str, access_key: str, certificate: str | os.PathLike[str] | None = None) -> None:
        if not re.fullmatch("[!-~]+", access_key := access_key.strip()):
            raise InputError("an access key is one word, as `gallery grant` prints it")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"the server's address cannot be read: {error}") from error
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise InputError("give the server's address as http://HOST:PORT or https://HOST:PORT")
        try:
            trusted = ssl.create_default_context(cafile=certificate)
        except OSError as error:
            raise InputError(f"cannot read the certificate {certificate}: {error.strerror}") from error
        self._client = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {access_key}"},
            timeout=TIMEOUT_SECONDS,
            verify=trusted,
            trust_env=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def check_key(self) -> None:
        """Raises `InputError` for a key that is not a reader's, and `ServerError` if that cannot be told."""
        try:
            role = self._ask("GET", "me").get("role")
        except ServerError as error:
            if error.code == "bad_key":
                raise InputError(str(error)) from error
            raise
        if role == "admin":
            raise InputError(
                "an administrator's key is never locked out; give a door one from `gallery grant`"
            )

    def judge(self, capture: Bytes) -> float | None:
        answer = self._ask("POST", "preview", files=_upload(capture))
        if "refusal" not in answer:
            raise ServerError("the server's answer is not that of `serve`")
        if answer["refusal"]:
            raise CaptureRefusedError(answer["refusal"], code=answer.get("code"))
        return quality if isinstance(quality := answer.get("quality"), float) else None

    def attempt(self, capture: Bytes, claim: str | None) -> Attempt:
        """Never sent twice, as the first may have been counted."""
        route, fields = ("verify", {"name": claim}) if claim else ("identify", {})
        match claim, self._ask("POST", route, files=_upload(capture), data=fields):
            case _, {"outcome": "denied", "reason": str(reason)}:
                return Attempt("denied", None, None, reason)
            case str(), {"match": bool(matched)}:
                return Attempt("match", claim, None) if matched else Attempt("no match", None, None)
            case None, {"name": str(name)} if name:
                return Attempt("match", name, None)
            case None, {"name": None}:
                return Attempt("unknown", None, None)
        raise ServerError("the server's answer is no decision")

    def _ask(self, method: str, route: str, **content: Any) -> dict[str, Any]:
        try:
            response = self._client.request(method, f"v1/{route}", **content)
        except httpx.HTTPError as error:
            raise ServerError(f"the server cannot be reached: {error}", code="unreachable") from error
        try:
            answer = dict(response.json())
        except (TypeError, ValueError):
            answer = {}
        status, wait = response.status_code, response.headers.get("Retry-After", "")
        if status == 200:
            return answer
        if status == 422 and "detail" in answer:
            raise CaptureRefusedError(answer["detail"], code=answer.get("code"))
        if status == 429 and wait.isdecimal():
            raise LockedOutError(int(wait))
        if status == 401:
            raise ServerError("the server does not know this access key", code="bad_key")
        detail = answer.get("detail", response.reason_phrase)
        raise ServerError(f"the server answers {status}: {detail}", code=answer.get("code") or "bad_answer")


def _upload(capture: Bytes) -> dict[str, bytes]:
    return {"image": cv2.imencode(".png", capture)[1].tobytes()}
