"""The walk-through's networks and losses, from its commands to a compiled PDF, at a small size."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from openveinnet import networks
from openveinnet.capture import crop_finger
from openveinnet.cli import main
from openveinnet.reports import write_comparison
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.tables.design import design_warning
from tests.typesetting import typeset

PAGE = (Path(__file__).parents[2] / "docs" / "researcher.md").read_text("utf-8")
FILES = {name: code for code, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", PAGE, re.S)}
SMALL = "--set=images=16 --set=batch=8 --set=network.height=32 --set=network.width=48 --kind=crop"
TIMM = """
from torch import nn

def create_model(model_name, num_classes):
    return nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
"""
UNEXPORTABLE = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(1, 4, 3, 4), nn.Flatten())

    def forward(self, images):
        return super().forward(images).cummax(1).values
"""


@pytest.fixture
def researchers_folder(sets, tmp_path, monkeypatch):
    """The page's files and datasets. timm needs torchvision, so a stand-in serves where it is absent."""
    monkeypatch.chdir(tmp_path)
    assert FILES.keys() == {"resnet.toml", "net.py", "loss.py", "mine.toml"}
    for name, code in FILES.items():
        assert len(code.splitlines()) <= 40
        Path(name).write_text(code, "utf-8")
    Path("sdumla").symlink_to(sets / "a")
    Path("vera").symlink_to(sets / "b")
    if stands_in := not find_spec("timm"):
        Path("timm.py").write_text(TIMM)
        monkeypatch.syspath_prepend(tmp_path)
    yield
    if stands_in:
        sys.modules.pop("timm", None)


@pytest.mark.slow
def test_the_pages_commands_reach_a_compiled_pdf(researchers_folder, tmp_path, monkeypatch, in_process):
    monkeypatch.setattr("openveinnet.networks.acceleration.use_kernels", lambda *_: None)
    monkeypatch.setattr("openveinnet.studies.tables.costs._SECONDS", 0)
    monkeypatch.setattr("openveinnet.studies.tables.publishing.write_comparison", write_comparison)
    lines = re.findall(r"^openveinnet (.*(?:mine|resnet).*)$", PAGE, re.M)
    assert [line.split()[0] for line in lines] == ["train", "train", "evaluate", "study", "study"]
    extra = {
        "train": SMALL,
        "evaluate": "--kind=crop --no-captures --no-tsne",
        "study": f"{SMALL} --seeds=2 --only=mine --only=resnet",
    }
    for line in lines:
        shortened = re.sub(r"--minutes \d+", "", line)
        assert main(shlex.split(f"{shortened} {extra[line.split()[0]]}")) == 0, line

    out = Path("out/paper")
    tables, costs = ((out / name).read_text("utf-8") for name in ("tables.tex", "costs.tex"))
    for name in "mine", "resnet":
        assert re.search(rf"^{name}( \{{\*\}})? & \d+\.\d\d .* & 16 ", tables, re.M)
        assert re.search(rf"^{name} & [\d,]+ & ", costs, re.M)
    assert re.search(r"^pixels & \d", tables, re.M) and list(out.glob("plots/*.pdf"))
    assert Path("runs/resnet/model.onnx").exists() and list(out.glob("runs/resnet*/model.onnx"))
    assert not any(str(tmp_path) in path.read_text() for path in out.glob("runs/*/run.json"))
    assert typeset(sorted(out.rglob("*.tex")), tmp_path / "paper").read_bytes().startswith(b"%PDF")


def test_the_pages_study_can_reach_significance(researchers_folder, tmp_path):
    planned = schedule(
        "mine.toml", tmp_path, Options([(name, name) for name in ("sdumla", "vera")], floors=True)
    )
    assert design_warning(planned) is None


def test_a_network_joins_any_study_and_an_edit_makes_new_runs(study, tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)

    def folder(code):
        Path("net.py").write_text(code, "utf-8")
        options = "--method=mine=net.py:Net --only=mine --seeds=1 --test=a --dry-run"
        [run] = study("leave-one-out", *options.split())["runs"]
        assert run["train"] == ["b"]
        return run["folder"]

    assert folder(FILES["net.py"]) == folder(FILES["net.py"]) != folder(FILES["net.py"] + "# edited")


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ("", "preset"),
        ("height, width, size=8", "preset"),
        ("datasets=(), seed=0, folder=None", "python"),
        ("*_", "python"),
    ],
)
def test_a_function_that_builds_a_network_joins_as_its_class_would(arguments, kind, sets, tmp_path):
    (tmp_path / "net.py").write_text(f"def make({arguments}): ...")
    data, methods = [(name, str(sets / name)) for name in "ab"], [("mine", f"{tmp_path / 'net.py'}:make")]
    run = schedule("leave-one-out", tmp_path, Options(data, methods, only=["mine"])).runs[0]
    assert run.method.kind == kind


def test_a_network_that_onnx_cannot_hold_is_tabulated(study, tmp_path, monkeypatch, in_process):
    monkeypatch.setattr("openveinnet.studies.tables.costs._SECONDS", 0)
    (tmp_path / "net.py").write_text(UNEXPORTABLE)
    text = "test = 'a'\nmethod.mine.source = 'net.py:Net'"
    [run] = study(text, *SMALL.split())["runs"]
    assert not list(tmp_path.glob("out/runs/*/model.onnx")) and run["record"]["images_seen"] == 16
    eer = run["record"]["protocols"]["full"]["eer"]
    assert re.search(rf"\| mine( \\\*)? \| {100 * eer:.2f} ", (tmp_path / "out/tables.md").read_text("utf-8"))
    [cost] = study(text, *SMALL.split(), "--costs")["costs"]
    assert cost["parameters"] == 40 and cost["latency_ms"] > 0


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
