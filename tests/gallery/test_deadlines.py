"""Whatever holds the gallery up, nobody is let in late."""

import selectors
import socket
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from threading import Event, Thread

import pytest
from sqlalchemy import Engine, event, make_url

from benchmarks.common import picture
from openveinnet import Gallery
from openveinnet.gallery import TooLateError
from tests.gallery.fixtures import on_both


@pytest.fixture(autouse=True)
def short_default(monkeypatch):
    monkeypatch.setattr("openveinnet.gallery.storage.database.ANSWER_SECONDS", 1)


@pytest.fixture
def freezing(postgres):
    """The server's URL through a relay, and an event. While that is clear, the relay passes nothing on."""
    url, running = make_url(postgres), Event()

    def relay(client):
        with client, socket.create_connection((url.host, url.port)) as server, suppress(OSError):
            (ends := selectors.SelectSelector()).register(client, selectors.EVENT_READ, server)
            ends.register(server, selectors.EVENT_READ, client)
            while (ready := ends.select()[0][0]) and running.wait() and (data := ready.fileobj.recv(65536)):
                ready.data.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    running.set()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=accept, daemon=True).start()
        yield url.set(host="127.0.0.1", port=listener.getsockname()[1]).render_as_string(False), running
        running.set()


def assert_all_end_late(gallery):
    for call in (
        lambda: gallery.attempt(picture(1), by="door", deadline=time.monotonic() + 0.5),
        lambda: gallery.attempt(picture(1), "person-1", by="door"),
        gallery.check_health,
    ):
        with pytest.raises(TooLateError):
            call()


@on_both
@pytest.mark.parametrize("holder", ["this process", "another"])
@pytest.mark.slow
def test_a_held_write_lock_lets_nobody_in_late(gallery, location, holder):
    gallery.load()
    with Gallery(location) as other:
        store = (other if holder == "another" else gallery).store
        with store.records(write=True) as records:
            store.database.allow_silence(records.connection)
            assert_all_end_late(gallery)
    assert not gallery.events(door="door")
    assert gallery.attempt(picture(1), by="door", deadline=time.monotonic() + 30)


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_frozen_server_lets_nobody_in_late(gallery, freezing):
    url, running = freezing
    with Gallery(url) as door:
        door.load()
        running.clear()
        assert_all_end_late(door)
        with pytest.raises(TooLateError):
            door.identify(picture(1))
        running.set()
        assert not gallery.events(door="door")
        assert door.attempt(picture(1), by="door", deadline=time.monotonic() + 30)


def test_a_first_attempt_and_plain_calls_do_not_outwait_a_lock(gallery, location):
    with closing(sqlite3.connect(location)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for call in partial(gallery.attempt, by="door"), partial(gallery.verify, "person-1"):
            with pytest.raises(TooLateError):
                call(picture(1))


def test_a_match_whose_commit_ends_late_is_no_entry(gallery):
    probe, deadline = gallery.read(picture(1), by="door"), time.monotonic() + 1.5

    def slow_disk(connection):
        if connection.connection.total_changes:
            time.sleep(max(deadline - time.monotonic(), 0))

    event.listen(Engine, "commit", slow_disk)
    try:
        with pytest.raises(TooLateError):
            gallery.attempt(probe, by="door", deadline=deadline)
    finally:
        event.remove(Engine, "commit", slow_disk)
    assert [(e.outcome, e.reason) for e in gallery.events(door="door")] == [("refused", "late")]
    assert not gallery.attendance()
