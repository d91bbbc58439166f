"""Send the log's events to other systems. The log is the queue, so no door waits and a restart loses none."""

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

from openveinnet.errors import InputError
from openveinnet.gallery import Event, Gallery

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 60.0
SHORTEST_SECRET = 16

_TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


class Webhook:
    """Posts each event to `url`, in order, until it is answered with a status of 2xx."""

    def __init__(self, url: str, secret: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"a webhook's address cannot be read: {error}") from error
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("a webhook's address begins with https:// or http://, and names a host")
        if len(secret) < SHORTEST_SECRET:
            raise InputError(f"the webhooks' secret needs at least {SHORTEST_SECRET} characters")
        self._secret = secret.encode(errors="surrogateescape")
        # The address may hold a token, so it is neither stored nor shown.
        self._follower = hashlib.sha256(str(self._url).encode()).hexdigest()
        self._stop = Signal()

    def following(self, gallery: Gallery) -> Self:
        """From where this address was left or, if it is new, from the log's end. Close it to stop."""
        self._thread = Thread(target=self._run, args=(gallery, gallery.bookmark(self._follower)), daemon=True)
        self._thread.start()
        return self

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2)  # an event that is still under way is sent again at the next start

    def _run(self, gallery: Gallery, last: int) -> None:
        pause, retry = 0.0, FIRST_RETRY_SECONDS
        trusted = ssl.create_default_context()
        with httpx.Client(timeout=_TIMEOUT_SECONDS, verify=trusted, trust_env=False) as client:
            while not self._stop.wait(pause):
                try:
                    # One at a time, so that a name that was erased meanwhile is not sent.
                    for event in (due := gallery.events(1, after=last)):
                        self._post(client, event)
                        gallery.bookmark(self._follower, last := event.id)
                except Exception as error:  # whatever it was, the events must go on
                    log.warning("webhook to %s: %s; trying again in %g s", self._url.host, error, retry)
                    pause, retry = retry, min(2 * retry, LAST_RETRY_SECONDS)
                else:
                    pause, retry = 0.0 if due else POLL_SECONDS, FIRST_RETRY_SECONDS

    def _post(self, client: httpx.Client, event: Event) -> None:
        body, now = json.dumps(asdict(event)).encode(), int(time.time())
        signature = hmac.digest(self._secret, f"{event.id}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "Webhook-Id": str(event.id),
            "Webhook-Timestamp": str(now),
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        with client.stream(
            "POST", self._url, content=body, headers=headers
        ) as answer:  # its body is not read
            if not answer.is_success:
                raise InputError(f"event {event.id} was answered with {answer.status_code}")
