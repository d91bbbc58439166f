"""The way between a door and its server: who is trusted on it, what is sent, and for how long."""

import re
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event

import httpx
import pytest

from benchmarks.common import picture
from openveinnet import CaptureRefusedError, Gallery, InputError, cli
from openveinnet.gallery import GalleryError
from openveinnet.gallery.samples import Sample
from openveinnet.live import Server
from openveinnet.service import Listener, tickets
from tests.gallery.fixtures import MODEL, png
from tests.service.running import Client, answering, running

EVERYWHERE = "0.0.0.0"


@pytest.fixture
def serve(location, monkeypatch, capsys):
    """Runs the command up to where it would answer requests. Gives its status and output."""
    monkeypatch.setattr(Listener, "serve", lambda *_: None)

    def serve(*options):
        status = cli.main(["serve", f"--gallery={location}", f"--matcher={MODEL}", "--port=0", *options])
        return status, "".join(capsys.readouterr())

    return serve


def entries(gallery):
    return [event.name for event in gallery.events(outcome="match")]


def test_only_loopback_or_a_proxy_gets_plain_http(serve):
    for options, scheme in [
        ([], "http"),
        (["--host=localhost"], "http"),
        ([f"--host={EVERYWHERE}"], "https"),
        ([f"--host={EVERYWHERE}", "--behind-proxy"], "http"),
    ]:
        assert f"Serving {scheme}://" in serve(*options)[1]


def test_a_door_knows_its_server_by_its_key_alone_even_after_a_rekey_or_a_restore(gallery, tmp_path):
    key = gallery.grant("front")
    gallery.rekey()
    gallery.backup(tmp_path / "backup.db")
    with Gallery(tmp_path / "backup.db") as restored:
        for served in gallery, restored:
            with running(served, EVERYWHERE) as url, Server(url, key) as server:
                assert url.startswith("https://") and server.attempt(picture(1, 2), None).name == "person-1"
                with pytest.raises(httpx.TransportError):
                    httpx.get(url.replace("https", "http") + "/health", trust_env=False)


def test_a_rekey_without_access_keys_renews_the_servers_key(gallery):
    before = gallery.server_key().public_key()
    gallery.rekey()
    assert gallery.server_key().public_key() != before


def test_another_server_is_sent_no_key_and_no_capture(gallery, tmp_path):
    with (
        Gallery(tmp_path / "other.db", create=True, matcher=MODEL) as other,
        running(other, EVERYWHERE) as url,
        Server(url, gallery.grant("front")) as server,
        Client(url) as client,
    ):
        with pytest.raises(GalleryError) as refused:
            server.attempt(picture(1), None)
        assert refused.value.code == "untrusted" and "route=" not in client.get("/metrics").text


def test_other_clients_and_keys_without_a_fingerprint_trust_the_file(gallery, serve):
    file = re.search(r"it is in (.*)", serve(f"--host={EVERYWHERE}")[1])[1]
    key = gallery.grant("front").partition(".")[0]
    with running(gallery, EVERYWHERE) as url, Server(url, key, file) as server, Server(url, key) as unsure:
        assert server.attempt(picture(1, 2), "person-1")
        trusting = ssl.create_default_context(cafile=file)
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT
        assert httpx.get(f"{url}/health", verify=trusting, trust_env=False).is_success
        with pytest.raises(GalleryError, match="--server-cert"):
            unsure.check_key()


@pytest.mark.parametrize(
    "host", ["server.invalid", "localhost.invalid", "127.0.0.1.invalid", "[2001:db8::1]"]
)
def test_plain_http_to_another_machine_is_refused_before_any_connection(host, monkeypatch):
    for call in "socket.socket.connect", "socket.getaddrinfo":
        monkeypatch.setattr(call, lambda *_: pytest.fail("the network was used"))
    with pytest.raises(InputError, match="give https://"):
        Server(f"http://{host}:8000", "ovn_key")


def test_the_first_key_goes_to_a_private_file_and_no_door_is_made(serve, location, tmp_path):
    (taken := tmp_path / "taken").write_text("mine")
    status, said = serve(f"--admin-key-file={taken}")
    assert status == 2 and "cannot write" in said and taken.read_text() == "mine"
    status, said = serve()
    file = Path(re.search(r"access key is in (.*)", said)[1])
    assert status == 0 and "ovn_" not in said and file.stat().st_mode & 0o077 == 0
    with Gallery(location) as gallery:
        assert gallery.info().access_keys == [gallery.authenticate(file.read_text().strip())]
        assert gallery.info().access_keys[0].role == "admin"
    assert "access key is in" not in serve()[1]


def test_a_judged_capture_is_neither_sent_nor_read_again(gallery, monkeypatch):
    read = []
    monkeypatch.setattr(
        "openveinnet.live.server._upload", lambda image: read.append("sent") or {"image": png(image)}
    )
    with running(gallery) as url, Server(url, gallery.grant("front")) as server:
        template = Sample.template
        monkeypatch.setattr(Sample, "template", lambda *given: read.append("template") or template(*given))
        server.judge(capture := picture(1, 2))
        assert server.attempt(capture, None).name == "person-1" and read == ["sent", "template"]
        for ask in server.judge, lambda blank: server.attempt(blank, None):
            with pytest.raises(CaptureRefusedError):
                ask(0 * capture)
        assert read.count("sent") == 2 and gallery.events(1)[0].outcome == "refused"
        server.judge(capture)
        assert server.attempt(picture(2, 1), None).name == "person-2"
        monkeypatch.setattr(tickets, "KEPT_SECONDS", 0)
        server.judge(capture)
        assert server.attempt(capture, "person-1")
    assert entries(gallery) == ["person-1", "person-2", "person-1"]


def test_a_ticket_opens_once_and_only_for_its_holder(gallery):
    with running(gallery) as url, Client(url, gallery.grant("a")) as a, Client(url, gallery.grant("b")) as b:
        ticket = a.ask("preview", picture(1, 2), picture="false").json()["ticket"]
        assert [client.ask("identify", ticket=ticket).status_code for client in (b, a, a)] == [410, 200, 410]


def test_a_server_that_trickles_is_given_up_at_the_deadline():
    class Trickling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            with suppress(OSError):
                for byte in b'HTTP/1.1 200 OK\r\n\r\n{"name": "ada"}':
                    self.wfile.write(bytes([byte]))
                    time.sleep(0.1)

    with answering(Trickling) as (url, _), Server(url, "ovn_key") as server:  # noqa: SIM117
        with pytest.raises(GalleryError, match="in time"):
            server.attempt(picture(1), None, time.monotonic() + 0.5)


@pytest.mark.parametrize("judged", [False, True])
def test_nothing_is_logged_once_the_door_has_given_up(gallery, location, judged):
    with running(gallery) as url, Server(url, gallery.grant("front")) as server, Gallery(location) as other:
        if judged:
            server.judge(picture(1, 2))
        with other.store.records(write=True), pytest.raises(GalleryError):
            server.attempt(picture(1, 2), None, time.monotonic() + 1)
        assert server.attempt(picture(2, 1), None, time.monotonic() + 30)
    assert entries(gallery) == ["person-2"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
@pytest.mark.slow
def test_a_server_that_thaws_does_not_decide_what_waited_for_it(gallery, location):
    key, command = gallery.grant("front"), ["-m", "openveinnet", "serve", "--port=0", f"--gallery={location}"]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            with Server(process.stdout.readline().split()[1], key) as server:
                server.ask("GET", "me", time.monotonic() + 60)
                process.send_signal(signal.SIGSTOP)
                with pytest.raises(GalleryError):
                    server.attempt(picture(1, 2), None, time.monotonic() + 1)
                process.send_signal(signal.SIGCONT)
                for _ in range(2):
                    assert server.attempt(picture(2, 1), None, time.monotonic() + 30)
        finally:
            process.kill()
    assert entries(gallery) == ["person-2"] * 2


@pytest.mark.slow
def test_the_server_keeps_a_connection_past_the_five_seconds_for_which_clients_reuse_it(gallery):
    with running(gallery) as url, socket.create_connection(("127.0.0.1", httpx.URL(url).port), 30) as kept:
        for pause in 5.3, 0:
            kept.sendall(b"HEAD /page/style.css HTTP/1.1\r\nHost: x\r\n\r\n")
            assert kept.recv(4096).startswith(b"HTTP/1.1 200")
            time.sleep(pause)


def test_an_administrators_trials_are_no_attendance_and_lock_nobody(gallery):
    with (
        running(gallery, name_failures=1) as url,
        Client(url, gallery.grant("desk", "admin")) as admin,
        Client(url, gallery.grant("front")) as front,
    ):
        assert admin.ask("identify", picture(1, 2)).json()["name"] == "person-1"
        assert not admin.ask("verify", picture(2), name="person-1").json()["match"]
        assert (
            admin.get("/v1/attendance").json()["attendance"] == admin.get("/v1/locks").json()["locks"] == []
        )
        assert front.ask("verify", picture(1, 2), name="person-1").json()["match"]


def test_the_default_rates_are_the_strict_ones(gallery):
    with running(gallery) as url, Client(url, gallery.grant("desk", "admin")) as admin:
        claim, search = admin.ask("verify", picture(1), name="person-1"), admin.ask("identify", picture(1))
    assert claim.json()["threshold"] == gallery.verify("person-1", picture(1), fmr=1e-6).threshold
    assert search.json()["threshold"] >= gallery.identify(picture(1), fpir=1e-4).threshold


def test_an_administrators_key_opens_no_door_even_if_nobody_checked_it_at_the_start(gallery):
    with running(gallery) as url, Server(url, gallery.grant("desk", "admin")) as server:
        for claim in None, "person-1":
            with pytest.raises(GalleryError, match="administrator's key"):
                server.attempt(picture(1, 2), claim, time.monotonic() + 30)


def test_a_key_that_is_revoked_during_a_slow_upload_does_nothing(gallery, monkeypatch):
    form = httpx.Request("POST", "http://x", data={"name": "ada"}, files={"image": png(picture(3))})
    checked, authenticate = Event(), gallery.authenticate
    monkeypatch.setattr(gallery, "authenticate", lambda key: (authenticate(key), checked.set())[0])

    def slowly():
        yield form.read()[:100]
        assert checked.wait(30)
        gallery.revoke("leaver")
        time.sleep(1)
        yield form.read()[100:]

    with running(gallery) as url, Client(url, gallery.grant("leaver", "admin")) as leaver:
        answer = leaver.post("/v1/enroll", content=slowly(), headers=form.headers)
    assert answer.status_code == 401 and not gallery.people("ada")
