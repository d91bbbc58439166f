import json
from pathlib import Path

import pytest

from openveinnet import load_matcher
from openveinnet.cli import main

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
    assert load_matcher("run").underlying_model().embedding_size == 6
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
        ("--network mine.py:Unexportable", "cannot export mine.py:Unexportable"),
        ("--network mine.py:Net --loss mine.py:Many", "must give one number"),
        ("--network mine.py:Net --loss mine.py:Loss --set loss.beta=1", "loss.options"),
        ("--network mine.py:Net --set loss.options.beta=1", "cah takes no options"),
    ],
)
def test_code_that_does_not_fit_is_told_why(options, message, train, capsys):
    assert train(f"{options} --out run") == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not Path("run/model.onnx").exists()
