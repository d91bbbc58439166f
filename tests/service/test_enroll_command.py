"""`enroll --server`."""

import json

import pytest

from benchmarks.common import picture
from openveinnet import cli
from tests.gallery.fixtures import fingers, folder
from tests.live.scenes import saved, visit
from tests.service.running import running


@pytest.fixture
def enroll(gallery, tmp_path, monkeypatch, capsys):
    """Over HTTPS. Gives the status and the output."""
    monkeypatch.chdir(
        folder(tmp_path, {f"{n}-{shot}.png": picture(n, shot) for n in (1, 3) for shot in (1, 2)})
    )
    monkeypatch.setenv("OPENVEINNET_ACCESS_KEY", gallery.grant("desk", "admin"))
    with running(gallery, "0.0.0.0") as url:
        yield lambda *words: (cli.main(["enroll", *words, "--server", url]), "".join(capsys.readouterr()))


@pytest.mark.slow
def test_files_and_a_camera_are_enrolled_at_a_server(enroll, gallery, tmp_path):
    status, said = enroll("Zoë", "3-1.png", "3-2.png", "--finger=ring", "--json")
    assert (status, json.loads(said)["added"], fingers(gallery, "Zoë")) == (0, 2, {"ring": 2})
    frames = saved(visit(picture(4, 1)) + visit(5) + visit(4), tmp_path / "frames")
    assert enroll("Bo", frames)[0] == 0 and fingers(gallery, "Bo") == {"default": 2}
    assert gallery.events(1)[0].holder == "desk"


def test_what_is_wrong_is_said_as_for_a_local_gallery(enroll, gallery, tmp_path):
    folder(tmp_path, {"black.png": 0 * picture(1)})
    (tmp_path / "door.key").write_text(gallery.grant("front"))
    for words, expected, cause in [
        (["1-2.png"], 2, "already enrolled for person-1"),
        (["3-1.png", "black.png"], 3, "black.png"),
        (["3-1.png", "missing.png"], 2, "missing.png"),
        (["3-1.png", "--keep-images"], 2, "--keep-images is for `serve`"),
        (["3-1.png", "--access-key-file=door.key"], 2, "administrator's key"),
    ]:
        status, said = enroll("new", *words)
        assert status == expected and cause in said
    assert not gallery.people("new")
