from contextlib import ExitStack

import pytest

from openveinnet import cli, live
from tests.gallery.fixtures import gallery, keys, location, no_shipped_model, postgres  # noqa: F401
from tests.service.running import running


@pytest.fixture
def run(location, capfd, monkeypatch):  # noqa: F811
    """A command's status, output and errors."""
    monkeypatch.setenv("OPENVEINNET_GALLERY", location)
    return lambda *words: (cli.main(list(map(str, words))), *capfd.readouterr())


@pytest.fixture(params=["local", "server", "replica"])
def at_front(request, gallery, tmp_path):  # noqa: F811
    """Calls `watch` for the door `front`, where person-1 has the card 11 and person-2 the card 22."""
    for number in 1, 2:
        gallery.change_person(f"person-{number}", card=str(11 * number))
    if request.param == "local":
        yield lambda source, **more: live.watch(source, gallery, door="front", **more)
        return
    with ExitStack() as stack:
        url, key = stack.enter_context(running(gallery)), gallery.grant("front", "door")
        asked = (
            live.Server(url, key) if request.param == "server" else live.Replica(url, key, tmp_path / "copy")
        )
        stack.enter_context(asked)
        yield lambda source, **more: live.watch(source, asked, **more)
