"""Callers who share a transaction get what each would have got by itself."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from openveinnet.gallery import TooLateError
from openveinnet.gallery.audit import events
from openveinnet.gallery.storage.sharing import SharedTransactions


def noting(name):
    def job(records):
        events.note(records, None, "shared", name)
        if name == "bad":
            raise ValueError(name)
        return name, records

    return job


def noted(gallery):
    return sorted(event.name for event in gallery.events() if event.action == "shared")


@contextmanager
def held_up(gallery):
    """Gives a way to start calls, which queue behind a slow one until the block ends."""
    shared, begun, go = SharedTransactions(gallery.store, write=True), Event(), Event()

    def start(name, seconds=60):
        before = len(shared._waiting)
        call = pool.submit(shared.run, noting(name), time.monotonic() + seconds)
        while len(shared._waiting) == before and not call.done():
            time.sleep(0.005)
        return call

    with ThreadPoolExecutor(8) as pool:
        pool.submit(shared.run, lambda _: (begun.set(), go.wait(60)), time.monotonic() + 60)
        assert begun.wait(60)
        try:
            yield start
        finally:
            go.set()


def test_those_who_wait_share_one_transaction_and_get_their_own_answers(gallery):
    with held_up(gallery) as start:
        calls = [start(name) for name in "abc"]
    names, transactions = zip(*(call.result() for call in calls), strict=True)
    assert list(names) == noted(gallery) == ["a", "b", "c"]
    assert all(each is transactions[0] for each in transactions)


def test_a_job_that_fails_leaves_nothing_and_costs_the_others_nothing(gallery):
    with held_up(gallery) as start:
        a, bad, c = [start(name) for name in ("a", "bad", "c")]
    with pytest.raises(ValueError, match="bad"):
        bad.result()
    assert [a.result()[0], c.result()[0]] == noted(gallery) == ["a", "c"]


def test_a_caller_gives_up_at_its_own_deadline_and_is_not_written(gallery):
    with held_up(gallery) as start:
        start("patient")
        with pytest.raises(TooLateError):
            start("hasty", 0.1).result(30)
    assert noted(gallery) == ["patient"]
