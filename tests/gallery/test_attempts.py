import pytest

from benchmarks.common import picture
from openveinnet import CaptureRefusedError
from openveinnet.gallery import AttemptPolicy, LockedOutError, NotEnrolledError


def test_attempts_are_logged_and_plain_decisions_are_not(gallery):
    assert gallery.attempt(picture(1, 2), by="door").name == "person-1"
    assert not gallery.attempt(picture(3), by="door")
    assert not gallery.attempt(picture(1), "nobody", by="door")
    with pytest.raises(CaptureRefusedError):
        gallery.attempt(0 * picture(1), "person-2", by="door")
    with pytest.raises(NotEnrolledError):
        gallery.attempt(picture(1), "nobody", by="desk", trusted=True)
    assert gallery.verify("person-1", picture(1)) and gallery.identify(picture(1))
    assert [(e.holder, e.action, e.outcome, e.name) for e in reversed(gallery.events(4))] == [
        ("door", "identify", "match", "person-1"),
        ("door", "identify", "unknown", None),
        ("door", "verify", "no match", "nobody"),
        ("door", "verify", "refused", "person-2"),
    ]


def test_a_probe_that_was_read_is_not_made_again(gallery, monkeypatch):
    probe = gallery.read(picture(1, 2), by="door")
    monkeypatch.delattr("openveinnet.gallery.samples.Sample.template")
    assert gallery.attempt(probe, by="door").name == "person-1"


def test_only_attempts_lock(gallery):
    door = {"by": "door", "policy": AttemptPolicy(name_failures=2)}
    assert [gallery.attempt(picture(2), "person-1", **door).outcome for _ in range(2)] == ["no match"] * 2
    with pytest.raises(LockedOutError, match="try again in") as locked:
        gallery.attempt(picture(1), "person-1", **door)
    assert 0 < locked.value.seconds <= 300
    assert gallery.verify("person-1", picture(1)) and gallery.identify(picture(1))
    assert gallery.attempt(picture(1), "person-1", **door, trusted=True)
