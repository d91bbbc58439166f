"""The walk-through's own network and loss, from its commands to the LaTeX table, at a small size."""

import re
import shlex
from pathlib import Path

import numpy as np
import torch

from openveinnet import networks
from openveinnet.capture import crop_finger
from openveinnet.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "researcher.md").read_text("utf-8")
FILES = {name: code for code, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", PAGE, re.S)}
SMALL = "--set=images=16 --set=batch=8 --set=network.height=32 --set=network.width=48 --kind=crop"


def test_own_code_reaches_the_tables(sets, tmp_path, monkeypatch, in_process):
    monkeypatch.setattr("openveinnet.networks.acceleration.use_kernels", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    assert FILES.keys() == {"net.py", "loss.py", "mine.toml"}
    for name, code in FILES.items():
        assert len(code.splitlines()) <= 40
        Path(name).write_text(code, "utf-8")
    Path("sdumla").symlink_to(sets / "a")
    Path("vera").symlink_to(sets / "b")
    monkeypatch.setattr("openveinnet.studies.tables.costs._SECONDS", 0)
    lines = re.findall(r"^openveinnet (.*mine.*)$", PAGE, re.M)
    assert [line.split()[0] for line in lines] == ["train", "evaluate", "study", "study"]
    extra = {"train": SMALL, "evaluate": "--kind=crop", "study": f"{SMALL} --seeds=1 --only=mine"}
    monkeypatch.setattr("openveinnet.reports.folder._write_page", lambda *_, **__: None)
    for line in lines:
        assert main(shlex.split(f"{re.sub(r'--minutes [0-9]+', '', line)} {extra[line.split()[0]]}")) == 0, (
            line
        )
    assert re.search(r"^mine & \d+\.\d\d & 16 ", Path("out/paper/tables.tex").read_text("utf-8"), re.M)
    assert re.search(r"^mine & [\d,]+ & ", Path("out/paper/costs.tex").read_text("utf-8"), re.M)
    assert str(tmp_path) not in next(Path("out/paper/runs").glob("*/run.json")).read_text()


def test_a_network_joins_any_study_and_an_edit_makes_new_runs(study, tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)

    def folder(code):
        Path("net.py").write_text(code, "utf-8")
        options = "--method=mine=net.py:Net --only=mine --seeds=1 --test=a --dry-run"
        [run] = study("leave-one-out", *options.split())["runs"]
        assert run["train"] == ["b"]
        return run["folder"]

    assert folder(FILES["net.py"]) == folder(FILES["net.py"]) != folder(FILES["net.py"] + "# edited")


def test_the_public_parts_fit_together(sets):
    paths = sorted((sets / "a").glob("*/*.png"))[:2]
    crops = [crop_finger(path, size=(32, 48)) for path in paths]
    images = torch.from_numpy(np.stack([crop.pixels for crop in crops]))[:, None]
    backbone = networks.Backbone(networks.NetworkConfig(32, 48, units=(1, 1), neighbours=(4, 4)))
    features = backbone(images)
    assert (
        features.shape == (2, 256, 1, 2) and networks.SnakeConv(1, 8, 5, along_x=True)(images).shape[1] == 8
    )
    networks.CentroidAngularHybrid(256, 2)(features.mean((2, 3)), torch.arange(2)).backward()
    assert backbone.position.grad.any()
