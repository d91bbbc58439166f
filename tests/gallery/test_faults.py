"""Small runs of `benchmarks.galleries.faults`."""

from pathlib import Path

import pytest

from benchmarks.common import Audit, Site, audit
from benchmarks.galleries.faults import fill_disk, kill_writers, race_writers
from benchmarks.galleries.stalls import freeze_writers, stop_and_copy, swap_under_server
from tests.gallery.fixtures import on_both

pytestmark = pytest.mark.slow


@pytest.fixture
def site(location, tmp_path):
    return Site(location, str(tmp_path / "key"))


@on_both
def test_kills_lose_nothing(site):
    found, _ = kill_writers(site, 3)
    assert found.acknowledged >= 6 and (found.lost, found.half_written) == (0, 0)


@on_both
def test_concurrent_writers_lose_nothing_and_one_wins_a_finger(site):
    assert race_writers(site, 4, 2) == (Audit(8, 0, 0), 1)


def test_a_full_disk_loses_nothing(site):
    site.open().close()
    acknowledged, refusals = fill_disk(site, Path(site.location).stat().st_size + 200_000)
    assert acknowledged and refusals and "cannot use the gallery" in refusals[0]
    assert audit(site, acknowledged) == Audit(len(acknowledged), 0, 0)
    with site.open() as gallery:
        assert len(gallery.people()) == len(acknowledged)


def test_a_stopped_server_leaves_one_whole_file(site):
    assert stop_and_copy(site) == Audit(3, 0, 0)


def test_a_server_follows_a_gallery_that_is_restored_in_its_place(site):
    assert swap_under_server(site) == (Audit(3, 0, 0), Audit(3, 0, 0))


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
def test_a_frozen_client_stops_no_door(site):
    assert all(freeze_writers(site).values())
