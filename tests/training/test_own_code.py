import json
from pathlib import Path

import pytest

from openveinnet import compare, load_matcher
from openveinnet.cli import main
from openveinnet.training import make_recipe, trained_matcher

CODE = """
from pathlib import Path
from torch import nn
from torch.nn import functional

Path("imported").touch()

class Net(nn.Module):
    def __init__(self, height, width, size=8):
        super().__init__()
        self.conv, self.linear = nn.Conv2d(1, 4, 4, 4), nn.Linear(height * width // 4, size)
        self.attention = nn.TransformerEncoderLayer(size, 2, 8, batch_first=True)

    def forward(self, images):
        return self.attention(self.linear(self.conv(images).view(len(images), -1))[:, None])[:, 0]

class Grid(nn.Identity):
    pass

class Unexportable(nn.Flatten):
    def forward(self, images):
        return super().forward(images).cummax(1).values

def Photographic():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d((3, 7)), nn.Flatten())

class OnPairs(nn.Module):
    def __init__(self, margin=0.5, power=2):
        super().__init__()
        assert (margin, power) == (0.5, 2)

    def forward(self, embeddings, labels):
        return embeddings.square().mean()

class Loss(nn.Linear):
    def forward(self, embeddings, labels):
        return functional.cross_entropy(super().forward(embeddings), labels)

class Many(Loss):
    def forward(self, embeddings, labels):
        return embeddings.sum(1)
"""
SMALL = "--kind crop --set images=16 --set batch=8 --set network.height=16 --set network.width=32"


@pytest.fixture
def train(fingers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)
    return lambda options: main(["train", str(fingers), *SMALL.split(), *options.split()])


@pytest.mark.slow
def test_own_code_trains_resumes_and_is_never_run_by_its_model(train, fingers, capsys):
    own = (
        "--network mine.py:Net --loss mine.py:Loss --set network.options.size=6 --set data.validation=halves"
    )
    assert train(f"{own} --out run --json") == 0
    assert 0 <= json.loads(capsys.readouterr().out)["validation"] <= 1
    Path("run/model.onnx").unlink()
    Path("elsewhere").mkdir()
    Path("elsewhere/mine.py").write_text(CODE)
    Path("elsewhere/recipe.toml").write_text("network.architecture = 'mine.py:Net'")
    assert train(f"{own.removeprefix('--network mine.py:Net')} --config elsewhere/recipe.toml --out run") == 0

    Path("imported").unlink()
    Path("mine.py").write_text(CODE + "# edited")
    assert load_matcher("run").model.embedding_size == 6
    assert (
        main(["evaluate", str(fingers), "--matcher", "run"]) == 2 and "trained on" in capsys.readouterr().err
    )
    assert train("--init run --out more") == 2 and "--network mine.py:Net" in capsys.readouterr().err
    assert not Path("imported").exists()

    assert train(f"{own} --out run") == 2 and "has changed" in capsys.readouterr().err
    assert train("--init run --network mine.py:Net --loss mine.py:Loss --out more") == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--network absent.py:Net", "cannot import absent.py:Net"),
        ("--network Net", "or give an import path"),
        ("--network mine.py:Net --set network.options.depth=2", "unexpected keyword argument 'depth'"),
        ("--network mine.py:Net --set network.snake=false", "unknown setting 'network.snake'"),
        ("--network mine.py:Grid", "of shape (2, D), not (2, 1, 16, 32)"),
        ("--network mine.py:Net --loss mine.py:Many", "must give one number"),
        ("--network mine.py:Net --loss mine.py:Loss --set loss.beta=1", "loss.options"),
        ("--network mine.py:Net --set loss.options.beta=1", "cah takes no options"),
    ],
)
def test_code_that_does_not_fit_is_told_why(options, message, train, capsys):
    assert train(f"{options} --out run") == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not Path("run/model.onnx").exists()


@pytest.mark.parametrize(
    "name", ["ArcFaceLoss", "SubCenterArcFaceLoss", "ProxyAnchorLoss", "TripletMarginLoss", "SupConLoss"]
)
def test_a_loss_of_pytorch_metric_learning_trains_as_it_is(name, train, capsys):
    assert (
        train(f"--network mine.py:Photographic --loss pytorch_metric_learning.losses:{name} --out run --json")
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["first_loss"] > 0 and 0 <= found["training_error"] <= 1


def test_a_network_for_photographs_with_an_uneven_pool_scores_alike_in_onnx_and_in_pytorch(train, fingers):
    assert (
        train(
            "--network mine.py:Photographic --loss mine.py:OnPairs --set network.scaling=contrast --out run"
        )
        == 0
    )
    pair = fingers / "finger0" / "0.png", fingers / "finger1" / "0.png"
    exported = compare(*pair, "run", kind="crop").score
    Path("run/model.onnx").unlink()
    network = {"architecture": "mine.py:Photographic", "height": 16, "width": 32, "scaling": "contrast"}
    matcher = trained_matcher(make_recipe("compact", {"network": network}), "run")
    assert compare(*pair, matcher, kind="crop").score == pytest.approx(exported, abs=1e-3) and exported < 0.99


def test_a_network_that_onnx_cannot_hold_is_trained_with_a_short_warning(train, capsys):
    assert train("--network mine.py:Unexportable --out run") == 0
    printed = capsys.readouterr()
    assert "cannot export mine.py:Unexportable" in printed.err and len(printed.err) < 1000
    assert "--matcher" not in printed.out and Path("run/weights.safetensors").exists()
