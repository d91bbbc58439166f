import pytest

from openveinnet import cli
from tests.gallery.fixtures import gallery, keys, location, no_shipped_model, postgres  # noqa: F401


@pytest.fixture
def run(location, capfd, monkeypatch):  # noqa: F811
    """A command's status, output and errors."""
    monkeypatch.setenv("OPENVEINNET_GALLERY", location)
    return lambda *words: (cli.main(list(map(str, words))), *capfd.readouterr())
