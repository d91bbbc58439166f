"""A gallery at the other end of HTTP, as a door's reader sees it."""

import os
import time
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import Attempt, ConflictError, LockedOutError
from openveinnet.live.health import Health
from openveinnet.live.link import Link
from openveinnet.live.link import ServerError as ServerError
from openveinnet.support.errors import CaptureRefusedError, InputError

KEY_VARIABLE = "OPENVEINNET_ACCESS_KEY"
TIMEOUT_SECONDS = 3.0
"""For a call without a deadline. A door that opens later opens for whoever stands there by then."""

_WAY_BACK_SECONDS = 0.25  # the server gives up so much sooner, so that what it logs still reaches the door
_NOT_A_DOORS = "an administrator's key is never locked out; give a door one from `gallery grant`"


class _Ticket(NamedTuple):
    """Stands for a capture whose template the server keeps for a few seconds."""

    capture: Bytes
    number: str
    received: float


class Server:
    """`serve` at `url`, asked with a reader's access key.

    The key names the certificate that `serve` makes. `certificate` is a file with another one to trust.
    A deadline is a reading of `time.monotonic`.
    """

    def __init__(self, url: str, access_key: str, certificate: str | os.PathLike[str] | None = None) -> None:
        self._link = Link(url, access_key, certificate)
        self._ticket: _Ticket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._link.close()

    def check_key(self) -> None:
        """Raises `InputError` for a key that is not a reader's, and `ServerError` if that cannot be told."""
        try:
            role = self.ask("GET", "me").get("role")
        except ServerError as error:
            if error.code == "bad_key":
                raise InputError(str(error)) from error
            raise
        if role == "admin":
            raise InputError(_NOT_A_DOORS)

    def judge(self, capture: Bytes, deadline: float | None = None) -> float | None:
        answer = self.ask("POST", "preview", deadline, files=_upload(capture), data={"picture": "false"})
        if "refusal" not in answer:
            raise ServerError("the server's answer is not that of `serve`")
        if isinstance(number := answer.get("ticket"), str):
            self._ticket = _Ticket(capture.copy(), number, time.monotonic())
        if answer["refusal"]:
            raise CaptureRefusedError(answer["refusal"], code=answer.get("code"))
        return quality if isinstance(quality := answer.get("quality"), float) else None

    def attempt(
        self, capture: Bytes, claim: str | None, deadline: float | None = None, card: str | None = None
    ) -> Attempt:
        """Never sent twice, as the first may have been counted."""
        fields = {key: value for key, value in (("name", claim), ("card", card)) if value}
        route = "verify" if fields else "identify"
        match route, self._decision(route, fields, capture, _or_usual(deadline)):
            case _, {"threshold": _}:  # `check_key` could not tell, if the server was away at the start
                raise ServerError(_NOT_A_DOORS, code="bad_key")
            case _, {"outcome": "denied", "reason": str(reason)}:
                return Attempt("denied", None, None, reason)
            case _, {"match": True, "name": str(name), "card": str(number)} if name:
                return Attempt("match", name, None, card=number)
            case "verify", {"match": True} if claim:
                return Attempt("match", claim, None)
            case "verify", {"match": False}:
                return Attempt("no match", None, None)
            case "identify", {"name": str(name)} if name:
                return Attempt("match", name, None)
            case "identify", {"name": None}:
                return Attempt("unknown", None, None)
        raise ServerError("the server's answer is no decision")

    def report(self, health: Health) -> None:
        self.ask("PUT", "health", json=asdict(health))

    def ask(self, method: str, route: str, deadline: float | None = None, **content: Any) -> dict[str, Any]:
        """The answer of a route under `/v1`. `content` is as httpx takes it. Threads may share this call."""
        response = self._link.request(method, route, _or_usual(deadline), **content)
        try:
            answer = dict(response.json())
        except (TypeError, ValueError):
            answer = {}
        status, wait = response.status_code, response.headers.get("Retry-After", "")
        if status in (200, 204):
            return answer
        if status == 422 and "detail" in answer:
            raise CaptureRefusedError(answer["detail"], code=answer.get("code"))
        if status == 409 and "detail" in answer:
            odd = tuple(answer.get("captures", ()))
            raise ConflictError(answer["detail"], code=answer.get("code") or "conflict", captures=odd)
        if status == 429 and wait.isdecimal():
            raise LockedOutError(int(wait))
        if status == 401:
            raise ServerError("the server does not know this access key", code="bad_key")
        detail = answer.get("detail", response.reason_phrase)
        if status == 403 and "detail" in answer:
            raise ServerError(f"the server answers 403: {detail}", code="wrong_role")
        raise ServerError(f"the server answers {status}: {detail}", code=answer.get("code") or "bad_answer")

    def _decision(
        self, route: str, fields: dict[str, str], capture: Bytes, deadline: float
    ) -> dict[str, Any]:
        """A capture that was just judged is not sent again, unless the server no longer has it."""
        ticket, self._ticket = self._ticket, None
        due = deadline - _WAY_BACK_SECONDS
        if ticket and np.array_equal(ticket.capture, capture):
            # The server counts from when it gave the ticket, so no delay on the way can lengthen the time.
            held = {"ticket": ticket.number, "within": due - ticket.received}
            try:
                return self.ask("POST", route, deadline, data=fields | held)
            except ServerError as error:
                if error.code != "no_ticket":
                    raise
        files = _upload(capture)
        return self.ask(
            "POST", route, deadline, files=files, data=fields | {"within": due - time.monotonic()}
        )


def _or_usual(deadline: float | None) -> float:
    return time.monotonic() + TIMEOUT_SECONDS if deadline is None else deadline


def _upload(capture: Bytes) -> dict[str, bytes]:
    return {"image": cv2.imencode(".png", capture)[1].tobytes()}
