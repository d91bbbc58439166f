import base64
import hmac
import json
import re
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from queue import Queue
from threading import Event
from types import SimpleNamespace

import pytest
import standardwebhooks

from benchmarks.common import picture
from openveinnet import Gallery, InputError, cli
from openveinnet.service import Listener, Webhook, webhooks
from tests.gallery.fixtures import on_both, sql
from tests.service.running import Client, answering, running

SECRET = "é-sixteen-letters"


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(webhooks, "FIRST_RETRY_SECONDS", 0.01)
    state = SimpleNamespace(status=200, taken=Queue(), failed=Queue(), free=Event())
    state.free.set()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), state.status
            signed = f"{self.headers['Webhook-Id']}.{self.headers['Webhook-Timestamp']}.".encode() + body
            expected = "v1," + base64.b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
            if self.headers["Webhook-Signature"] == expected:
                (state.taken if status == 200 else state.failed).put(json.loads(body))
            state.free.wait()
            self.send_response(status)
            self.end_headers()

    with answering(Receiver) as (url, _):
        state.url = f"{url}/events?token=hunter2"
        yield state
        state.free.set()


@on_both
def test_events_arrive_signed_in_order_and_outlast_failures_and_a_restart(
    gallery, location, receiver, caplog
):
    start = gallery.events(1)[0].id
    with closing(Webhook(receiver.url, SECRET).following(gallery)):
        gallery.attempt(picture(1), by="front")
        assert receiver.taken.get(timeout=60) == vars(gallery.events(1)[0])
        receiver.status = 302
        gallery.attempt(picture(3), by="front")
        assert receiver.failed.get(timeout=60) == receiver.failed.get(timeout=60)
    gallery.attempt(picture(2), by="back")
    receiver.status = 200
    with Gallery(location) as again, closing(Webhook(receiver.url, SECRET).following(again)):
        assert [receiver.taken.get(timeout=60)["id"] - start for _ in range(2)] == [2, 3]
    assert receiver.taken.empty() and "302" in caplog.text
    assert "hunter2" not in caplog.text + str(sql(gallery, "SELECT * FROM bookmarks"))


def test_a_receiver_that_hangs_keeps_no_door_waiting(gallery, receiver):
    receiver.free.clear()
    with closing(Webhook(receiver.url, SECRET).following(gallery)):
        gallery.attempt(picture(1), by="front")
        receiver.taken.get(timeout=60)
        assert gallery.attempt(picture(2), by="front") and receiver.taken.empty()
        receiver.free.set()
        assert receiver.taken.get(timeout=60)["name"] == "person-2"


def test_the_operator_gives_the_address_and_the_secret(
    gallery, location, receiver, tmp_path, monkeypatch, capsys
):
    taken, file = [], tmp_path / "secret"
    monkeypatch.setattr(Listener, "serve", lambda *_: taken.append(receiver.taken.get(timeout=60)))
    serve = ["serve", f"--gallery={location}", "--port=0", "--webhook"]
    assert cli.main([*serve, receiver.url]) == 2 and "needs a secret" in capsys.readouterr().err
    for secret, url, status in ("short", receiver.url, 2), (SECRET, "events", 2), (SECRET, receiver.url, 0):
        file.write_text(f"\ufeff{secret}\r\n", "utf-8")
        assert cli.main([*serve, url, f"--webhook-secret-file={file}"]) == status
    assert taken[0]["action"].startswith("grant")


@pytest.mark.parametrize("length", [24, 32, 64])
@pytest.mark.parametrize("padding", ["", "="])
def test_a_standard_secret_is_accepted_by_the_standards_library(gallery, length, padding):
    secret, posts = (
        "whsec_" + base64.b64encode(bytes(range(200, 200 - length, -1))).decode().rstrip(padding),
        Queue(),
    )

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.put((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with answering(Receiver) as (url, _), closing(Webhook(url, secret).following(gallery)):
        gallery.rename("person-1", "Zoë")
        assert standardwebhooks.Webhook(secret).verify(*posts.get(timeout=60))["name"] == "Zoë"


def test_a_broken_secret_or_a_network_in_the_clear_is_refused():
    for secret in "whsec_not Base64 at all, this", "whsec_c2hvcnQgb25lcw==":
        with pytest.raises(InputError, match="secret"):
            Webhook("http://localhost/", secret)
    with pytest.raises(InputError, match="--unencrypted-webhooks"):
        Webhook("http://receiver.invalid/", SECRET)
    assert Webhook("http://receiver.invalid/", SECRET, unencrypted=True).failures == 0


def test_a_receiver_that_trickles_is_given_up_and_shows_in_the_metrics(gallery, monkeypatch):
    monkeypatch.setattr(webhooks, "DELIVERY_SECONDS", 0.5)
    monkeypatch.setattr(webhooks, "FIRST_RETRY_SECONDS", 0.01)
    cured = Event()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 204 Done\r\nX-Slow: x")
                while not cured.wait(0.05):
                    self.wfile.write(b"x")
                self.wfile.write(b"\r\n\r\n")

    def await_line(pattern):
        end = time.monotonic() + 30
        while not re.search(pattern, client.get("/metrics").text):
            assert time.monotonic() < end
            time.sleep(0.05)

    with (
        answering(Receiver) as (address, _),
        closing(Webhook(address, SECRET).following(gallery)) as webhook,
        running(gallery, webhooks=[webhook]) as url,
        Client(url) as client,
    ):
        try:
            gallery.rename("person-1", "ada")
            await_line(r'webhook_stalled_seconds{webhook="1"} [1-9]')
            await_line(r'webhook_posts_total{outcome="failed",webhook="1"} [1-9]')
        finally:
            cured.set()
        await_line(r'webhook_stalled_seconds{webhook="1"} 0.0\n')
