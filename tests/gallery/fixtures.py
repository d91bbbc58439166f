"""What the tests of the gallery and of the service share. `gallery` here has the tiny committed model."""

import io
import os
import secrets
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import make_url, text

from benchmarks.common import GEOMETRY, picture
from openveinnet.gallery import Gallery
from openveinnet.matchers import model_matcher
from openveinnet.matchers.model import Model

FORMAT1 = Path(__file__).with_name("format1")
MODEL = FORMAT1 / "model.onnx"
"""A quick stand-in for a trained model: three fixed second derivatives, under aligned scoring version 1.

Its thresholds are those of a normal distribution twice as wide as its scores of synthetic impostors.
"""


def png(pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def cosine_matcher():
    """Another matcher than the galleries', and one without thresholds."""
    return model_matcher(Model.open(MODEL), "cosine", ("cosine", 1))


def sql(gallery, statement, **values):
    """What someone with access to the database, and no key, can do. The gallery then reads all anew."""
    with gallery.store.database.transaction(write=True) as connection:
        connection.execute(text("UPDATE changes SET token = :new"), {"new": secrets.token_hex(8)})
        result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else None


def names(gallery):
    return [person.name for person in gallery.people()]


def folder(root, pictures):
    for path, image in pictures.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(b"" if image is None else png(image))
    return root


def fingers(gallery, name):
    return {finger.label: finger.captures for finger in gallery.people(name)[0].fingers}


@pytest.fixture(autouse=True)
def keys(tmp_path, monkeypatch):
    """The folder of keys, away from the user's own."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in "OPENVEINNET_GALLERY", "OPENVEINNET_KEY_FILE":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "config" / "openveinnet" / "keys"


@pytest.fixture(autouse=True)
def no_shipped_model(monkeypatch):
    """A gallery must need no other model than its own."""
    monkeypatch.setattr("openveinnet.matchers.shipped.FOLDER", Path("no such model"))


@pytest.fixture
def postgres():
    """An empty schema on the server that OPENVEINNET_TEST_POSTGRES names."""
    if not (url := os.environ.get("OPENVEINNET_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server; set OPENVEINNET_TEST_POSTGRES to its URL")
    import psycopg

    schema = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield make_url(url).update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(False)
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def location(request, tmp_path):
    """A SQLite file, or under `on_both` a PostgreSQL URL too."""
    if getattr(request, "param", None) == "postgres":
        return request.getfixturevalue("postgres")
    return str(tmp_path / "gallery.db")


on_both = pytest.mark.parametrize(
    "location", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)


@pytest.fixture
def gallery(location):
    """Finger 1 is person-1's, with two captures, and finger 2 is person-2's, with one."""
    with Gallery(location, create=True, matcher=MODEL) as gallery:
        gallery.enroll("person-1", [picture(1, 0), picture(1, 1)], **GEOMETRY)
        gallery.enroll("person-2", picture(2))
        yield gallery
