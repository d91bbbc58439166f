import json
from itertools import product
from pathlib import Path

import pytest

from openveinnet import cli
from openveinnet.capture import Geometry
from tests.evaluation.made_up import COLUMNS, Glimpse, write_table
from tests.pictures import write_picture


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """The rows of `set/manifest.csv`, in the current folder: 16 people × 2 fingers × 3 captures."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("openveinnet.evaluation.run.load_matcher", Glimpse)
    monkeypatch.setattr("openveinnet.matchers.Matcher.detect_geometry", lambda *_: Geometry("crop", "lying"))
    found = []
    for person, (side, hand), shot in product(range(1, 17), enumerate("LR"), (1, 2, 3)):
        found.append((f"{person}{hand}/{shot}.png", person, hand, shot))
        write_picture(Path("set", found[-1][0]), 2 * person + side, shot)
    write_table("set/manifest.csv", COLUMNS, found)
    return found


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """A command's JSON, or its status if that is not 0, and its standard error."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = cli.main([*line.split(), "--json"])
        out, err = capsys.readouterr()
        return status or json.loads(out), err

    return run


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr("openveinnet.reports.folder._write_page", lambda *_: None)
