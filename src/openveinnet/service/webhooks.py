"""Send the log's events to other systems. The log is the queue, so no door waits and a restart loses none."""

import asyncio
import base64
import hashlib
import hmac
import json
import logging
import ssl
import time
from dataclasses import asdict
from threading import Event as Signal
from threading import Thread
from typing import Self

import httpx

from openveinnet.gallery import Event, Gallery
from openveinnet.gallery.addresses import is_this_machine
from openveinnet.support.errors import InputError

POLL_SECONDS = 0.5
DELIVERY_SECONDS = 10.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 60.0
SHORTEST_SECRET = 16

_STANDARD_PREFIX = "whsec_"

log = logging.getLogger(__name__)


class Webhook:
    """Posts each event to `url`, in order, until it is answered with a status of 2xx.

    Events hold names, so they go to another machine over plain HTTP only if `unencrypted` allows it.
    """

    def __init__(self, url: str, secret: str, *, unencrypted: bool = False) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"a webhook's address cannot be read: {error}") from error
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("a webhook's address begins with https:// or http://, and names a host")
        if self._url.scheme == "http" and not (unencrypted or is_this_machine(self._url.host)):
            raise InputError(
                f"names would cross the network to {self._url.host} in the clear; "
                "use https://, or allow it with --unencrypted-webhooks"
            )
        self._secret = _signing_key(secret)
        # The address may hold a token, so it is neither stored nor shown.
        self._follower = hashlib.sha256(str(self._url).encode()).hexdigest()
        self._stop = Signal()
        self.delivered = self.failures = 0
        self._stalled_since: float | None = None

    def stalled_seconds(self) -> float:
        """Since the start of the first failure that no success has followed."""
        since = self._stalled_since
        return 0.0 if since is None else time.monotonic() - since

    def following(self, gallery: Gallery) -> Self:
        """From where this address was left or, if it is new, from the log's end. Close it to stop."""
        last = gallery.bookmark(self._follower)
        self._thread = Thread(target=lambda: asyncio.run(self._run(gallery, last)), daemon=True)
        self._thread.start()
        return self

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2)  # an event that is still under way is sent again at the next start

    async def _run(self, gallery: Gallery, last: int) -> None:
        """A task, as the time limits of httpx hold for each read, and only cancelling gives one in all."""
        pause, retry = 0.0, FIRST_RETRY_SECONDS
        trusted, limits = ssl.create_default_context(), httpx.Limits(max_keepalive_connections=0)
        async with httpx.AsyncClient(timeout=None, limits=limits, verify=trusted, trust_env=False) as client:
            while not self._stop.wait(pause):
                start = time.monotonic()
                try:
                    # One at a time, so that a name that was erased meanwhile is not sent.
                    for event in (due := gallery.events(1, after=last)):
                        await self._post(client, event)
                        self.delivered += 1
                        gallery.bookmark(self._follower, last := event.id)
                except Exception as error:  # whatever it was, the events must go on
                    self.failures, self._stalled_since = self.failures + 1, self._stalled_since or start
                    log.warning("webhook to %s: %s; trying again in %g s", self._url.host, error, retry)
                    pause, retry = retry, min(2 * retry, LAST_RETRY_SECONDS)
                else:
                    self._stalled_since = None
                    pause, retry = 0.0 if due else POLL_SECONDS, FIRST_RETRY_SECONDS

    async def _post(self, client: httpx.AsyncClient, event: Event) -> None:
        body, now = json.dumps(asdict(event)).encode(), int(time.time())
        signature = hmac.digest(self._secret, f"{event.id}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "Webhook-Id": str(event.id),
            "Webhook-Timestamp": str(now),
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            async with (
                asyncio.timeout(DELIVERY_SECONDS),
                client.stream("POST", self._url, content=body, headers=headers) as answer,
            ):
                if not answer.is_success:  # its body is not read
                    raise InputError(f"event {event.id} was answered with {answer.status_code}")
        except TimeoutError:
            raise InputError(f"event {event.id} was not answered within {DELIVERY_SECONDS:g} s") from None


def _signing_key(secret: str) -> bytes:
    """In the Standard Webhooks specification, a secret is its prefix and then the key in Base64."""
    key = secret.encode(errors="surrogateescape")
    if secret.startswith(_STANDARD_PREFIX):
        encoded = secret.removeprefix(_STANDARD_PREFIX).rstrip("=")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError as error:
            raise InputError(f"after {_STANDARD_PREFIX}, the webhooks' secret must be Base64") from error
    if min(len(secret), len(key)) < SHORTEST_SECRET:
        raise InputError(f"the webhooks' secret needs at least {SHORTEST_SECRET} characters, or bytes")
    return key
