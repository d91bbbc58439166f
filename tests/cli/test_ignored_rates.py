"""A rate that would change nothing is an error, or its user would trust a strictness that is not there."""

from pathlib import Path

import pytest

from benchmarks.common import picture
from openveinnet import cli
from tests.gallery.fixtures import folder


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("identify set/1/0.png --fmr 1e-7", "No such option"),
        ("verify ada set/1/0.png --fpir 1e-7", "No such option"),
        ("verify ada set/1/0.png --shortlist 5", "No such option"),
        ("watch set/1 --fmr 1e-7", "is for a claim"),
        ("watch set/1 --claim ada --fpir 1e-7", "is for a search"),
        ("watch set/1 --server http://127.0.0.1 --fpir 1e-7", "is for `serve`"),
        ("compare set/1/0.png set/1/1.png --matcher pixels --fmr 1e-7", "has no threshold"),
        ("explain set/1/0.png set/1/1.png --matcher pixels --fmr 1e-7", "has no threshold"),
        ("evaluate set --matcher pixels --fmr 1e-7", "has no threshold"),
        ("evaluate set --fuse pixels --fpir 0.1", "is for searches"),
    ],
)
def test_it_is_refused(tmp_path, monkeypatch, capsys, line, message):
    monkeypatch.chdir(tmp_path)
    folder(Path("set"), {f"{n}/{shot}.png": picture(n, shot) for n in range(1, 5) for shot in (0, 1)})
    assert cli.main(line.split()) == 2 and message in capsys.readouterr().err
