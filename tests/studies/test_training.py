"""Studies that train.

`python -m benchmarks.training.studies` runs every variant; these take two of each study.
"""

import hashlib
import json
import shutil
import signal

import pytest

from benchmarks.training.studies import SHRUNK
from openveinnet.cli import main
from openveinnet.studies.definition.study import built_in_names
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.runner.execution import execute_run
from openveinnet.studies.runner.forecast import forecast
from openveinnet.support.errors import InputError
from openveinnet.training.dataset_task import DatasetTask

ONLY = {
    "leave-one-out": ["veinattnet", "mcp-plain"],
    "intra": ["veinattnet", "wld"],
    "ablation-kernels": ["stem_kernels=[3,3,3]"],
    "ablation-units": ["units=[2,2]"],
    "ablation-neighbours": ["neighbours=[9,18]"],
    "ablation-loss": ["loss=magface"],
    "ablation-beta": ["beta=0.9"],
    "ablation-components": ["paper snake=false graph=false"],
}
SMALL = """
test = "a"
seeds = 2
methods = ["veinattnet", "wld"]
settings = { images = 24, batch = 8, network.height = 85, network.width = 85 }
"""


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    monkeypatch.setattr("openveinnet.networks.acceleration.use_kernels", lambda *_: None)


@pytest.mark.parametrize("name", built_in_names())
@pytest.mark.slow
def test_a_built_in_study_runs_to_its_tables(name, study, tmp_path, in_process):
    found = study(name, *SHRUNK[name], "--test=a", "--seeds=1", *(f"--only={each}" for each in ONLY[name]))
    assert [0 <= run["record"]["protocols"]["full"]["eer"] <= 1 for run in found["runs"]] == [True] * len(
        ONLY[name]
    )
    for file in ("tables.md", "tables.tex", "summary.csv", "runs.csv"):
        assert "full" in (tmp_path / "out" / file).read_text("utf-8")


@pytest.mark.slow
def test_an_interrupted_training_resumes_and_is_recorded(study, arguments, tmp_path, monkeypatch, in_process):
    steps, batch = [], DatasetTask.batch

    def interrupted(task, step):
        steps.append(step)
        if len(steps) == 5:
            signal.raise_signal(signal.SIGINT)
        return batch(task, step)

    monkeypatch.setattr(DatasetTask, "batch", interrupted)
    assert main(arguments(SMALL)) == 130
    finished = sorted(path.parent.name.rpartition("_")[0] for path in tmp_path.glob("out/runs/*/run.json"))
    assert finished == ["veinattnet_a_seed0", "wld_a"]  # what needs no training runs first
    found = study(SMALL)
    assert steps == [0, 1, 2] * 2

    first, second, _ = (run["record"] for run in found["runs"])
    folder = tmp_path / "out" / found["runs"][1]["folder"]
    assert second == json.loads((folder / "run.json").read_text())
    assert (second["seed"], second["recipe"]["seed"], second["images_seen"]) == (1, 1, 24)
    assert second["model_sha256"] == hashlib.sha256((folder / "model.onnx").read_bytes()).hexdigest()
    assert first["model_sha256"] != second["model_sha256"] and first["train"] == second["train"]
    assert {"python", "openveinnet", "torch"} <= second["versions"].keys()
    assert found["summary"][0]["interval"] and found["significance"][0]["pairs"] == 2


def test_a_missing_device_is_refused_before_any_run(sets):
    with pytest.raises(InputError, match="no device"):
        forecast(schedule("intra", sets, Options([("a", str(sets / "a"))])).runs, "cuda:99")


def test_nothing_is_trained_on_people_of_the_test_set(sets, tmp_path):
    shutil.copytree(sets / "a" / "0001_1", tmp_path / "c" / "one")
    shutil.copytree(sets / "b" / "0001_1", tmp_path / "c" / "two")
    options = Options([("c", str(tmp_path / "c")), ("a", str(sets / "a"))], only=["paper"])
    run = schedule("leave-one-out", tmp_path, options).runs[0]
    with pytest.raises(InputError, match="this worker cannot see"):
        execute_run(run, "cpu")
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="such as one, are also trained on"):
        execute_run(run, "cpu")


def test_the_forecast_follows_the_budget(sets):
    def seconds(**settings):
        options = Options([("a", str(sets / "a"))], only=["veinattnet", "wld"], seeds=1, settings=settings)
        return forecast(schedule("intra", sets, options).runs, "cpu")

    (short, handcrafted), (long, _) = seconds(images=10**6), seconds(images=10**7)
    assert long == pytest.approx(10 * short, rel=0.02) and 0 < handcrafted < short
    assert 600 < seconds(minutes=10)[0] < 630
