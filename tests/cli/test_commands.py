import json
import pkgutil
import re
import subprocess
import sys
from importlib import import_module, metadata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import openveinnet
from openveinnet import cli
from openveinnet.datasets import person_digests
from openveinnet.evaluation import Export
from openveinnet.reports import write_results
from openveinnet.synthetic import write_dataset
from tests.pictures import PixelMatcher, write_fingers


@pytest.fixture
def matcher(monkeypatch, tmp_path):
    """Stands in for every matcher, in a folder that holds the dataset `set`."""
    matcher = PixelMatcher()
    for module in "comparison", "evaluation.run":
        monkeypatch.setattr(f"openveinnet.{module}.load_matcher", lambda name: matcher)
    monkeypatch.chdir(tmp_path)
    write_fingers(Path("set"), names=("1", "2", "<b>", "José"), shots=3)
    Image.new("L", (96, 48)).save("blank.png")
    return matcher


@pytest.fixture
def run(matcher, capsys):
    return lambda line: (cli.main(line.split()), *capsys.readouterr())


def test_compare_decides(run, matcher):
    status, out, _ = run("compare set/1/0.png set/1/1.png --json")
    result = openveinnet.compare(Path("set/1/1.png").read_bytes(), "set/1/0.png", matcher)
    expected = {"match": True, "score": result.score, "threshold": 0.5, "qualities": [None, None]}
    assert (status, json.loads(out)) == (0, expected)
    assert (
        run("compare set/1/0.png set/2/0.png")[0] == run("compare set/1/0.png set/1/1.png --fmr 1e-6")[0] == 1
    )
    assert not openveinnet.compare("set/1/0.png", "set/2/0.png", matcher)


def test_compare_without_a_threshold_only_scores(run, matcher):
    matcher.threshold = lambda fmr: None
    status, out, _ = run("compare set/1/0.png set/2/0.png --json")
    assert (status, json.loads(out)["match"]) == (0, None)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("compare set/1/0.png blank.png", 3, "blank.png is refused"),
        ("compare set/1/0.png gone.png", 2, "gone.png"),
        ("compare set/1/0.png set/1/1.png --fmr 5", 2, "between 0 and 1"),
        ("compare set/1/0.png", 2, "Missing argument"),
        ("evaluate gone", 2, "no such folder"),
        ("evaluate set --out blank.png/x", 2, "not a folder"),
        ("evaluate set --pose flat", 2, "--pose"),
        ("evaluate set --fpir 5", 2, "between 0 and 1"),
        ("evaluate set --export pyeer", 2, "needs --out"),
        ("evaluate set --export xml --out out", 2, "choose from bob-csv"),
        ("evaluate set --export embeddings --out out", 2, "no embeddings"),
        ("evaluate set --against set", 2, "holds no evaluation.json"),
        ("metrics gone.csv", 2, "does not exist"),
        ("metrics blank.png", 2, "not UTF-8"),
        ("metrics blank.png blank.png", 2, "given twice"),
        ("inspect gone", 2, "no such folder"),
        ("inspect blank.png", 2, "is one image, not a dataset; give the folder"),
        ("evalute set", 2, "No such command"),
    ],
)
def test_failures_are_one_line(run, line, status, message):
    found, out, err = run(line)
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert message in err


def test_one_finger_is_refused(run):
    write_fingers(Path("one"), names=("1",))
    status, _, err = run("evaluate one")
    assert status == 2 and "only one finger" in err


def test_evaluate_names_and_counts_a_cut_off_file(run):
    broken = Path("set/<b>/1.png")
    broken.write_bytes(broken.read_bytes()[:99])
    status, out, err = run("evaluate set --out out --json")
    results = json.loads(out)
    assert status == 0 and str(broken) in err
    assert results == json.loads(Path("out/results.json").read_bytes())
    assert (results["captures"], results["failed_to_acquire"]) == (12, 1)
    full, half = results["protocols"]["full"], results["protocols"]["half"]
    assert (full["genuine"], full["impostor"], half["genuine"], half["impostor"]) == (12, 54, 6, 36)
    assert full["at_threshold"] == {"fmr": 0, "fnmr": 2 / 12, "fnmr_scored": 0}
    for name, names_it in ("report.html", False), ("captures.html", True):
        page = re.sub(r'base64,[^"]*', "", Path("out", name).read_text("utf-8"))
        assert ("&lt;b&gt;/1.png" in page) == names_it and "<b>" not in page and "http" not in page


def test_metrics_reads_an_export_and_distances(run):
    full = json.loads(run("evaluate set --out out --export bob-csv,pyeer --json")[1])["protocols"]["full"]
    assert json.loads(run("metrics out/scores.csv --threshold 0.5 --json")[1]) == full
    for name in "genuine", "impostor":
        np.savetxt(name, 1 - np.loadtxt(f"out/{name}.txt", usecols=-1))
    assert json.loads(run("metrics genuine impostor --distance --threshold 0.5 --json")[1]) == full
    status, out, err = run("metrics genuine impostor")
    assert status == 0 and "100.00%" in out and "add --distance" in err


def test_evaluate_against_earlier_evaluations(run, matcher):
    write_results(openveinnet.evaluate(write_fingers(Path("other"), first=9), matcher), Path("elsewhere"))
    matcher.name = "earlier"
    write_results(openveinnet.evaluate("set", matcher), Path("earlier"))
    del matcher.name
    line = "evaluate set --against earlier --against elsewhere"
    paired, transferred = json.loads(run(f"{line} --json")[1])["against"]
    assert (paired["paired"], paired["transferred"]) == ({"eer": 0, "interval": None}, None)
    assert transferred["paired"] is None and transferred["transferred"]["at_eer"]["fmr"] == 0
    assert "pixels against" in (screen := run(line)[1]) and "Used on" in screen


def test_embeddings_give_the_scores_of_the_embedding_matcher(tmp_path):
    write_dataset(tmp_path / "set", people=2, fingers=1, sessions=2, captures=1, kind="crop", seed=0)
    export = Export(tmp_path, ["embeddings"])
    (pair,) = openveinnet.evaluate(tmp_path / "set/manifest.csv", "embedding", export=export).worst_pairs[
        "impostor"
    ]
    with np.load(tmp_path / "embeddings.npz") as saved:
        one, other = (
            saved["embeddings"][(saved["fingers"] == c.finger) & (saved["sessions"] == c.session)][0]
            for c in (pair.first, pair.second)
        )
    assert one @ other == pytest.approx(pair.score, abs=1e-5)


def test_names_stay_text_on_screen(run):
    Path("set").rename("[red]:smile:")
    assert "[red]:smile:" in run("evaluate [red]:smile:")[1]


def test_training_people_are_refused_unless_the_user_insists(run, matcher):
    matcher.trained_on = person_digests(openveinnet.load_dataset(write_fingers(Path("seen"))))
    status, _, err = run("evaluate set")
    assert status == 2 and "trained on 2 of the 4 people" in err
    assert json.loads(run("evaluate set --allow-training-people --json")[1])["training_people"] == 2


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from openveinnet.cli import main; main(['--help'])", {"numpy", "rich", "torch"}),
        ("from openveinnet import *", {"matplotlib", "numba", "scipy", "torch"}),
    ],
)
def test_start_up_imports_nothing_heavy(code, unwanted):
    check = f"{code}; import sys; assert not {unwanted} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_every_command_is_registered():
    names = {module.name for module in pkgutil.iter_modules(cli.__path__)}
    commands = {name for name in names if hasattr(import_module(f"{cli.__name__}.{name}"), name)}
    assert commands == set(cli.COMMANDS)


def test_version(run):
    assert run("--version")[:2] == (0, f"openveinnet {metadata.version('openveinnet')}\n")
