"""A door's presentations, availability and health at an MQTT broker, with Home Assistant's discovery."""

import hashlib
import json
import logging
import re
import ssl
from contextlib import suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from openveinnet.gallery.addresses import is_this_machine
from openveinnet.live.door import OUTCOMES, Presentation
from openveinnet.live.health import Health, Monitor
from openveinnet.support.errors import InputError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEP_ALIVE_SECONDS = 10  # a broker says `offline` for a door that is silent for half as long again
_WAIT_SECONDS = 3.0

log = logging.getLogger(__name__)


class Broker:
    """At `mqtts://USER@HOST:PORT/TOPIC`. Without a topic, it is `openveinnet/DOOR`.

    A broker that is away keeps nobody waiting, and is tried again until it is back.
    """

    def __init__(
        self,
        url: str,
        door: str | None,
        monitor: Monitor,
        *,
        password: str = "",
        certificate: Path | None = None,
        unencrypted: bool = False,
    ) -> None:
        try:
            address = urlsplit(url)
            host, port = address.hostname, address.port or _PORTS.get(address.scheme)
        except ValueError:
            host = port = None
        if not (host and port and address.scheme in _PORTS) or address.query or address.fragment:
            raise InputError("give the broker's address as mqtts://USER@HOST:PORT/TOPIC, or with mqtt://")
        if address.password:
            raise InputError("every user of this machine can read that password; use --mqtt-password-file")
        if password and not address.username:
            raise InputError("a password needs a user in the broker's address, as in mqtts://door@HOST")
        self._topic = _topic(unquote(address.path).strip("/"), door)
        self._door, self._monitor = door or self._topic.rpartition("/")[2], monitor
        digest = hashlib.sha256(self._topic.encode()).hexdigest()[:12]
        self._id = f"openveinnet{digest}"  # 23 letters and digits, which every broker must accept
        self._client = client = Client(CallbackAPIVersion.VERSION2, self._id)
        if address.scheme == "mqtts":
            client.tls_set_context(_trusting(certificate))
        elif certificate:
            raise InputError("a broker's certificate is for an address that begins with mqtts://")
        elif not (unencrypted or is_this_machine(host)):
            raise InputError(
                "mqtt:// sends names across the network in the clear; use mqtts://, or --mqtt-unencrypted"
            )
        if address.username:
            client.username_pw_set(unquote(address.username), password or None)
        self._answered, self._closing = Event(), False
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = lambda *_: self._trouble(
            "cannot be reached, or its certificate is not trusted"
        )
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.connect_async(host, port, _KEEP_ALIVE_SECONDS)
        client.loop_start()
        if not self._answered.wait(_WAIT_SECONDS):
            self._trouble("does not answer")

    def send(self, presentation: Presentation) -> None:
        """At most once and never later, as an automation may open a door on it."""
        event = {
            "event_type": presentation.outcome,
            "name": presentation.name,
            "reason": presentation.reason,
            "door": self._door,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }
        self._client.publish(f"{self._topic}/event", json.dumps(event))

    def report(self, health: Health) -> None:
        if self._client.is_connected():
            self._keep(f"{self._topic}/health", json.dumps(asdict(health)))

    def finish(self) -> None:
        """Events are not waited for."""

    def close(self) -> None:
        """A broker sends the will only for a client that vanishes, so one that leaves must say so itself."""
        self._closing = True
        if self._client.is_connected():
            with suppress(RuntimeError):
                self._keep(f"{self._topic}/status", "offline").wait_for_publish(_WAIT_SECONDS)
        self._client.disconnect()
        self._client.loop_stop()

    def _keep(self, topic: str, payload: str) -> MQTTMessageInfo:
        return self._client.publish(topic, payload, qos=1, retain=True)

    def _on_connect(self, client: Client, data: object, flags: object, reason: ReasonCode, _: object) -> None:
        if reason.is_failure:
            self._trouble(f"refuses this door: {str(reason).lower()}")
            return
        self._monitor.note("outputs", None, self)
        for topic, entity in self._entities().items():
            self._keep(topic, json.dumps(entity))
        self.report(self._monitor.health)
        self._keep(f"{self._topic}/status", "online")
        self._answered.set()

    def _on_disconnect(self, *_: object) -> None:
        if not self._closing:
            self._trouble("has gone")

    def _trouble(self, what: str) -> None:
        if self._monitor.note("outputs", "broker", self):
            log.warning("the MQTT broker %s; trying again until it works", what)
        self._answered.set()

    def _entities(self) -> dict[str, dict[str, Any]]:
        """By their topics of discovery: one event, and a problem sensor for each part of the health."""
        event = {"name": "Finger", "state_topic": f"{self._topic}/event", "event_types": OUTCOMES}
        entities: dict[tuple[str, str], dict[str, Any]] = {("event", "finger"): event}
        for part in fields(Health):
            entities["binary_sensor", part.name] = {
                "name": part.name.capitalize(),
                "state_topic": f"{self._topic}/health",
                "value_template": f"{{{{ 'ON' if value_json.{part.name} else 'OFF' }}}}",
                "device_class": "problem",
                "entity_category": "diagnostic",
            }
        shared = {
            "availability_topic": f"{self._topic}/status",
            "device": {"identifiers": [self._id], "name": self._door, "model": "Finger-vein reader"},
            "origin": {"name": "openveinnet"},
        }
        return {
            f"homeassistant/{kind}/{self._id}/{name}/config": entity
            | shared
            | {"unique_id": f"{self._id}_{name}"}
            for (kind, name), entity in entities.items()
        }


def _topic(given: str, door: str | None) -> str:
    if re.search(r"[+#\x00-\x1f]|^\$", given):
        raise InputError("a door's topic cannot hold + or #, or begin with $")
    if not (given or door):
        raise InputError(
            "end the broker's address in this door's topic, as in mqtts://HOST/openveinnet/front"
        )
    return given or f"openveinnet/{quote(door or '', safe='')}"


def _trusting(certificate: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=certificate)
    except OSError as error:
        raise InputError(f"cannot read the certificate {certificate}: {error.strerror}") from error
