"""Against the real Mosquitto."""

import getpass
import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager

import jinja2
import pytest

from openveinnet import InputError
from openveinnet.live import Monitor, Presentation
from tests.live.scenes import saved, soon, visit

paho = pytest.importorskip("paho.mqtt.client")
mqtt = pytest.importorskip("openveinnet.live.outputs.mqtt")
MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")

MATCH = Presentation("ada", "match", None, None, 0.0, "1234")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@pytest.fixture
def broker(port, tmp_path):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    @contextmanager
    def running(*settings):
        lines = (
            f"user {getpass.getuser()}",
            f"listener {port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        )
        (tmp_path / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with subprocess.Popen(
            [MOSQUITTO, "-c", tmp_path / "mosquitto.conf"], stderr=subprocess.DEVNULL
        ) as own:
            try:
                yield soon(listens)
            finally:
                own.kill()

    return running


@contextmanager
def listening(port):
    """Each message's topic and payload, the retained ones first."""
    heard, ready = [], []
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: heard.append((message.topic, message.payload.decode()))
    client.on_subscribe = lambda *_: ready.append(True)
    client.connect("127.0.0.1", port)
    client.subscribe("#")
    client.loop_start()
    try:
        soon(lambda: ready)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def payloads(heard, ending):
    return [payload for topic, payload in list(heard) if topic.endswith(ending)]


def test_a_door_tells_its_presentations_health_and_exit_as_it_announced(gallery, run, broker, port, tmp_path):
    folder = saved(visit(1) + visit(3), tmp_path / "frames")
    with broker():
        with listening(port) as heard:
            door = "--door", "front/#1", "--on-match", "false"
            assert run("watch", folder, *door, "--mqtt", f"mqtt://127.0.0.1:{port}")[0] == 0
            soon(lambda: payloads(heard, "/status") == ["online", "offline"])
        with listening(port) as retained:
            soon(lambda: len(retained) >= 7)
    assert not payloads(retained, "/event") and payloads(retained, "/status") == ["offline"]
    entities = {entity["name"]: entity for entity in map(json.loads, payloads(retained, "/config"))}
    assert len({entity["unique_id"] for entity in entities.values()}) == 5
    finger = entities.pop("Finger")
    assert (
        finger["state_topic"] == "openveinnet/front%2F%231/event" and finger["device"]["name"] == "front/#1"
    )
    events = list(map(json.loads, payloads(heard, finger["state_topic"])))
    assert [(event["event_type"], event["name"]) for event in events] == [
        ("match", "person-1"),
        ("unknown", None),
    ]
    assert {event["event_type"] for event in events} <= set(finger["event_types"])
    for name, entity in entities.items():
        health = json.loads(dict(retained)[entity["state_topic"]])
        state = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
        assert state.render(value_json=health) == ("ON" if name == "Hook" else "OFF")
        assert entity["availability_topic"] in dict(retained)


@pytest.mark.slow
def test_an_event_that_the_broker_missed_never_comes_late(broker, port):
    monitor = Monitor()
    with ExitStack() as stack:
        door = stack.enter_context(closing(mqtt.Broker(f"mqtt://127.0.0.1:{port}/a/b", None, monitor)))
        assert monitor.health.outputs == "broker"
        door.send(MATCH)
        with broker(), listening(port) as heard:
            soon(lambda: payloads(heard, "a/b/status") == ["online"])
            assert monitor.health.outputs is None
            door.send(Presentation(None, "unknown", None, None, 1.0))
            (event,) = soon(lambda: payloads(heard, "/event"))
            assert json.loads(event)["event_type"] == "unknown"
            door._client.socket().shutdown(socket.SHUT_RDWR)  # as when the door is killed
            soon(lambda: payloads(heard, "a/b/status") == ["online", "offline", "online"])
        soon(lambda: monitor.health.outputs == "broker")
        began = time.monotonic()
    assert time.monotonic() - began < 5


def test_a_password_and_a_certificate_are_checked(broker, port, tmp_path, caplog):
    key, certificate, passwords = (tmp_path / name for name in ("key.pem", "cert.pem", "passwords"))
    made = "req -x509 -newkey ed25519 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *made.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "dóor", "s3cret"], check=True)
    with broker(f"keyfile {key}", f"certfile {certificate}", f"password_file {passwords}"):
        for password, trusted, cause in (
            ("s3cret", certificate, None),
            ("wrong", certificate, "refuses this door"),
            ("s3cret", None, "not trusted"),
        ):
            url, monitor = f"mqtts://d%C3%B3or@127.0.0.1:{port}", Monitor()
            with closing(mqtt.Broker(url, "front", monitor, password=password, certificate=trusted)):
                assert monitor.health.outputs == (cause and "broker") and (cause or "") in caplog.text


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("127.0.0.1:{port}", "give the broker's address"),
        ("mqtt://127.0.0.1:port", "give the broker's address"),
        ("mqtts://door:secret@127.0.0.1:{port}/a", "--mqtt-password-file"),
        ("mqtts://127.0.0.1:{port}/a/+", "cannot hold"),
        ("mqtts://127.0.0.1:{port}", "this door's topic"),
        ("mqtt://127.0.0.1:{port}/a", "in the clear"),
    ],
)
def test_an_address_that_is_wrong_or_unsafe_is_refused(url, cause, port, monkeypatch):
    monkeypatch.setattr(mqtt, "is_this_machine", lambda host: False)
    with pytest.raises(InputError, match=cause):
        mqtt.Broker(url.format(port=port), None, Monitor())
