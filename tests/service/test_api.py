import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import MagicMock

import httpx
import pytest

from benchmarks.common import picture
from benchmarks.doors.service import serving
from benchmarks.galleries.stalls import crowd
from openveinnet import Gallery, InputError
from openveinnet.service import Listener
from tests.gallery.fixtures import MODEL, names, on_both, sql
from tests.service.running import Client, running


@pytest.fixture
def start(gallery):
    """Starts a server, and gives an administrator and a reader."""
    keys = {role: gallery.grant(role, role) for role in ("admin", "reader")}
    with ExitStack() as stack:

        def start(served=gallery, **policy):
            url = stack.enter_context(running(served, **policy))
            return [stack.enter_context(Client(url, keys[role])) for role in ("admin", "reader")]

        yield start


def test_a_reader_gets_decisions_and_no_scores(start, gallery):
    admin, reader = start()
    assert reader.ask("verify", picture(1, 2), name="person-1").json() == {"match": True}
    for name in "person-2", "nobody":
        assert reader.ask("verify", picture(1, 2), name=name).json() == {"match": False}
    assert reader.ask("identify", picture(1, 2)).json() == {"name": "person-1"}
    assert reader.ask("identify", picture(3)).json() == {"name": None}
    own = gallery.verify("person-1", picture(1, 2))
    assert admin.ask("verify", picture(1, 2), name="person-1").json() == vars(own)
    assert admin.ask("verify", picture(2), name="person-1").json()["score"] < own.threshold
    assert admin.ask("identify", picture(1, 2)).json()["candidates"][0]["score"] == pytest.approx(
        own.score, abs=1e-4
    )


def test_the_operator_sets_the_rates_and_the_shortlist(start, gallery):
    admin, _ = start(fmr=1e-6, fpir=1e-5, shortlist=1)
    probe = picture(1, 2)
    claim, search = admin.ask("verify", probe, name="person-1").json(), admin.ask("identify", probe).json()
    assert claim["threshold"] == gallery.verify("person-1", probe, fmr=1e-6).threshold
    assert search["threshold"] == gallery.identify(probe, fpir=1e-5).threshold
    assert len(search["candidates"]) == 1


def test_every_route_checks_its_key(start, gallery):
    _, reader = start()
    paths = reader.get("/openapi.json").json()["paths"]
    routes = [
        (method, path, paths[path][method]) for path in paths if "/v1/" in path for method in paths[path]
    ]
    assert len(routes) >= 17
    readers = "verify", "identify", "preview", "me", "limits", "health"
    with Client(reader.base_url) as nobody, Client(reader.base_url, "ovn_wrong") as wrong:
        for method, path, documented in routes:
            assert nobody.request(method, path).status_code == wrong.request(method, path).status_code == 401
            for_readers = path.removeprefix("/v1/") in readers
            assert (reader.request(method, path).status_code != 403) == for_readers and documented["security"]
    gallery.revoke("reader")
    assert reader.get("/v1/me").status_code == 401


def test_people_are_enrolled_and_managed(start, gallery):
    admin, _ = start(keep_images=True)
    name = "../José/指 <b>&?#"
    enrolled = admin.ask("enroll", picture(3), picture(3, 1), name=name, finger="thumb")
    assert enrolled.json() == {
        "name": name,
        "finger": "thumb",
        "added": 2,
        "captures": 2,
        "qualities": [pytest.approx(0.5, abs=0.4)] * 2,
    }
    assert admin.get("/v1/people", params={"search": "josé"}).json()["people"] == [
        {"name": name, "fingers": [{"label": "thumb", "captures": 2, "images": 2}]}
    ]
    assert admin.get("/v1/people?limit=2").json()["more"]
    assert admin.patch("/v1/people", params={"name": name, "new_name": "01"}).status_code == 204
    assert admin.delete("/v1/people?name=01&finger=").status_code == 400
    assert admin.delete("/v1/people?name=01").json()["removed"] == 2
    assert names(gallery) == ["person-1", "person-2"]


def test_calls_that_erase_or_rename_refuse_what_they_do_not_know(start, gallery):
    admin, _ = start()
    for answer in (
        admin.delete("/v1/people?name=person-1&fingr=left"),
        admin.delete("/v1/people?name=person-1&name=person-2"),
        admin.request("DELETE", "/v1/people?name=person-1", data={"finger": "left"}),
        admin.delete("/v1/people?name=person-1&finger="),
        admin.patch("/v1/people?name=person-1&new_name=thumb&Finger=default"),
        admin.put("/v1/rules?name=person-1&disabled=true", json={}),
    ):
        assert answer.status_code == 400
    assert names(gallery) == ["person-1", "person-2"]
    assert admin.get("/v1/people?_=1").status_code == 200


def test_no_request_is_traced_for_an_exporter_in_the_process(start, monkeypatch):
    provider = MagicMock()
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    admin, _ = start()
    assert admin.get("/v1/people?search=person-1").is_success and not provider.mock_calls


@pytest.mark.slow
def test_idle_and_slow_connections_are_closed_and_keep_no_reader_out(start, monkeypatch):
    for module in "connections", "listener":
        monkeypatch.setattr(f"openveinnet.service.{module}.PATIENCE_SECONDS", 2)
        monkeypatch.setattr(f"openveinnet.service.{module}.MAX_CONNECTIONS", 20)
    _, reader = start()
    assert crowd(reader.base_url, 30) == (200, 0)
    with socket.create_connection((reader.base_url.host, reader.base_url.port), 30) as stalled:
        head = (
            f"POST /v1/identify HTTP/1.1\r\nHost: x\r\nAuthorization: {reader.headers['Authorization']}\r\n"
        )
        form = "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9999\r\n\r\n--b"
        stalled.sendall((head + form).encode())
        assert stalled.recv(1) == b""


@on_both
def test_health_says_when_no_decision_could_be_logged(start, location, monkeypatch):
    monkeypatch.setattr("openveinnet.gallery.storage.database.ANSWER_SECONDS", 1)
    _, reader = start()
    with Gallery(location) as other, other.store.records(write=True):
        assert reader.get("/health").status_code == 503
        assert "openveinnet_gallery_up 0.0" in reader.get("/metrics").text
    assert reader.get("/health").status_code == 200
    assert "openveinnet_gallery_up 1.0" in reader.get("/metrics").text


def test_failures_have_a_status_and_a_reason_and_are_no_match(start, gallery):
    admin, reader = start(max_upload_bytes=50_000)
    blank = 0 * picture(1)
    for answer, status, reason in [
        (reader.ask("verify", b"junk", name="person-1"), 400, "not an image"),
        (reader.ask("verify", picture(1)), 400, "a claim needs a name"),
        (reader.ask("verify", picture(1), name="x" * 101), 400, "100 characters"),
        (reader.ask("verify", picture(2), picture(1), name="person-1"), 400, "one capture, not 2"),
        (admin.ask("enroll", *[b"unread"] * 33, name="new"), 400, "1 to 32 captures"),
        (admin.ask("enroll", picture(3), name="new", finger="x" * 101), 400, "100 characters"),
        (admin.get("/v1/people", params={"search": "x" * 101}), 400, "100 characters"),
        (admin.get("/v1/events?limit=1001"), 400, "1000"),
        (reader.ask("verify", picture(1), name="person-1", fmr="1e-9"), 400, "option --fmr"),
        (reader.ask("identify?fpir=0.5", picture(1)), 400, "option --fpir"),
        (reader.ask("identify", picture(1), within="nan"), 400, "within"),
        (reader.ask("identify", picture(1), within="0"), 503, '"late"'),
        (reader.ask("identify", ticket="unheard-of"), 410, "no_ticket"),
        (reader.ask("identify", image="text"), 400, "image"),
        (reader.ask("verify", blank, name="person-1"), 422, "refused"),
        (reader.ask("verify", blank, name="nobody"), 422, "refused"),
        (admin.ask("verify", picture(1), name="nobody"), 404, "not enrolled"),
        (admin.ask("enroll", picture(1, 2), name="new"), 409, "already enrolled for person-1"),
    ]:
        assert (answer.status_code, list(answer.json())) == (
            status,
            ["detail", "code"],
        ) and reason in answer.text
    assert reader.ask("identify", bytes(50_000)).status_code == 413
    large = httpx.Request("POST", reader.base_url, files={"image": bytes(50_000)})
    unannounced = {"content": iter(large.stream), "headers": {"Content-Type": large.headers["Content-Type"]}}
    assert reader.post("/v1/identify", **unannounced).status_code == 413

    sql(gallery, "UPDATE captures SET finger = 'other'")
    told, untold = (client.ask("identify", picture(1)) for client in (admin, reader))
    assert told.status_code == untold.status_code == 503
    assert "person-1" in told.text and "person-1" not in untold.text
    sql(gallery, "UPDATE alembic_version SET version_num = '99'")
    assert reader.get("/health").status_code == 503


def test_no_match_is_told_unless_it_is_logged(start, gallery):
    _, reader = start()
    sql(gallery, "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    assert reader.ask("verify", picture(1), name="person-1").status_code == 503


@on_both
def test_failures_lock_a_name_on_every_server_and_for_a_while(start, gallery, location):
    def claim(client, finger, name="person-1"):
        return client.ask("verify", picture(finger), name=name)

    with Gallery(location) as shared:
        (admin, reader), (_, elsewhere) = start(name_failures=3), start(shared, name_failures=3)
        assert [claim(reader, finger).json()["match"] for finger in (2, 2, 1)] == [False, False, True]
        with ThreadPoolExecutor(6) as pool:
            guesses = pool.map(lambda client: claim(client, 2).status_code, [reader, elsewhere] * 3)
            assert sorted(guesses) == [200] * 3 + [429] * 3
        locked = claim(elsewhere, 1)
        assert locked.status_code == 429 and 200 < int(locked.headers["Retry-After"]) <= 300
        assert claim(reader, 2, "person-2").json()["match"]
        sql(gallery, "UPDATE events SET time = time - 300")
        assert claim(reader, 1).json()["match"]
        assert {claim(admin, 2).status_code for _ in range(4)} == {200}


def test_failures_lock_a_reader_whatever_it_gets_right(start, gallery):
    _, reader = start(reader_failures=2)
    assert [reader.ask("identify", picture(n)).status_code for n in (3, 1, 3, 1)] == [200, 200, 200, 429]
    with Client(reader.base_url, gallery.grant("door-2")) as other:
        assert other.ask("identify", picture(1)).json() == {"name": "person-1"}


def test_the_log_and_the_metrics_say_what_happened_and_no_more(start, gallery):
    admin, reader = start()
    sql(gallery, "DELETE FROM events")
    reader.ask("identify", picture(1))
    reader.ask("verify", 0 * picture(1), name="person-2")
    events = admin.get("/v1/events").json()["events"]
    assert [list(event.values())[2:] for event in events] == [
        ["reader", "verify", "refused", "person-2", "too_dark"],
        ["reader", "identify", "match", "person-1", None],
    ]
    assert admin.get("/v1/events", params={"before": events[0]["id"]}).json()["events"] == events[1:]
    reader.get("/invented/person-1")
    metrics = reader.get("/metrics").text
    assert 'openveinnet_attempts_total{action="identify",outcome="match"} 1.0' in metrics
    assert 'route="verify",status="422"' in metrics and "person-" not in metrics


@pytest.mark.slow
def test_serve_starts_from_nothing_on_loopback(location):
    with serving("--gallery", location, "--matcher", str(MODEL), "--kind", "crop") as (url, keys):
        assert url.startswith("http://127.0.0.1:")
        with Client(url, keys["admin"]) as admin, Client(url) as nobody:
            assert nobody.get("/health").json() == {"status": "ok"}
            assert admin.get("/v1/site").json()["doors"] == []
            admin.ask("enroll", picture(1), name="person-1").raise_for_status()
            assert admin.ask("identify", picture(1, 1)).json()["name"] == "person-1"
        with pytest.raises(InputError, match="cannot listen"):
            Listener("127.0.0.1", httpx.URL(url).port)
    with pytest.raises(InputError, match="HTTPS"):
        Listener("127.0.0.1", 0, MODEL)
