import shutil

import pytest

from benchmarks.common import GEOMETRY, picture
from openveinnet import Gallery
from tests.gallery.fixtures import keys, location, postgres  # noqa: F401


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory):
    """A gallery of the default model, and its key."""
    folder = tmp_path_factory.mktemp("enrolled")
    with Gallery(folder / "g.db", create=True, key_file=folder / "key") as gallery:
        gallery.enroll("person-1", [picture(1, 0), picture(1, 1)], **GEOMETRY)
        gallery.enroll("person-2", picture(2))
        gallery.load()
        yield gallery


@pytest.fixture
def gallery(enrolled, location, keys):  # noqa: F811
    """Finger 1 is person-1's, with two captures, and finger 2 is person-2's, with one."""
    with enrolled.store.records() as records:
        keys.mkdir(parents=True)
        shutil.copy(records.key.path, keys / f"{records.key.id}.key")
    if "://" in location:
        enrolled.restore_to(location)
    else:
        shutil.copy(enrolled.store.name, location)
    with Gallery(location) as gallery:
        yield gallery


@pytest.fixture(params=["held", "stored"])
def either_roster(request, monkeypatch):
    """A small gallery's, and a very large one's."""
    if request.param == "stored":
        monkeypatch.setattr("openveinnet.gallery.recognition.rosters.HELD", 1)
