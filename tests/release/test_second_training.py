"""Checkpoints, models and studies of the second release, whose runs on datasets had the first crop."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from openveinnet import load_matcher
from openveinnet.training.dataset_task import DatasetTask
from tests.release.stored import SECOND, TRAININGS, assert_kept, done, run

STUDY = "study second.toml --data a=a/manifest.csv --data b=b/manifest.csv --kind crop --out"


@pytest.fixture(autouse=True)
def second_release(fresh_copy):
    shutil.copytree(SECOND / "training", ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_a_stopped_run_keeps_its_crop_however_often_it_is_stopped_again(monkeypatch):
    line, batch = f"{TRAININGS['on-datasets']} --out second-stopped", DatasetTask.batch

    def interrupted(task, step):
        if step == 8:
            signal.raise_signal(signal.SIGINT)
        return batch(task, step)

    monkeypatch.setattr(DatasetTask, "batch", interrupted)
    assert_kept({"steps": 9, "finished": False}, done(line))
    assert_kept({"steps": 12, "finished": True, "first_loss": 5.521932601928711}, done(line))
    assert load_matcher("second-stopped").crop_version == 1
    assert run(f"{line} --seed 1")["status"] == 2


def test_a_model_with_the_second_scoring_scores_as_it_did_and_its_run_ends_with_that_scoring():
    for other, score in ("0001_1/2_1", 0.372132), ("0002_1/1_1", 0.442462):
        pair = f"compare b/0001_1/1_1.png b/{other}.png --kind crop --matcher second-synthetic"
        assert_kept({"score": score}, done(pair))
    line = "train --preset synthetic-dirty --config tiny-synthetic.toml --out second-synthetic"
    assert_kept({"steps": 4, "finished": True, "first_loss": 16.77423095703125}, done(line))
    matcher = load_matcher("second-synthetic")
    assert (matcher.crop_version, matcher.scoring) == (2, ("aligned", 2))


def test_a_baseline_whose_input_was_not_centred_scores_and_trains_on_as_it_did():
    pair = "compare b/0001_1/1_1.png b/0002_1/1_1.png --kind crop --matcher"
    assert done(f"{pair} veinattnet")["score"] == pytest.approx(0.99883, abs=2e-4)
    done(
        "train a/manifest.csv --init veinattnet --set images=8 --set optimizer.rate=0 --kind crop --out more"
    )
    assert done(f"{pair} more")["score"] == pytest.approx(0.99883, abs=2e-4)


@pytest.mark.slow
def test_default_keeps_the_second_scoring_in_a_stored_study_also_on_another_test_set(in_process):
    stored = done(f"{STUDY} second-study --only default")["runs"][0]
    assert stored["folder"] == "runs/default_b_4f5e1902b7"
    for _ in range(2):  # the second time, it goes by the new record too
        line = f"{STUDY} second-study --test a --method newest=default --only default --only newest"
        assert [each["record"]["scoring_version"] for each in done(line)["runs"]] == [2, 3]
    [results] = Path("second-study/runs").glob("default_a_*/results.json")
    assert json.loads(results.read_bytes())["threshold"] == 0.36  # as in the stored run


@pytest.mark.slow
def test_a_study_keeps_its_runs_its_model_and_its_crop_and_a_new_one_has_todays():
    runs = Path("second-study/runs")
    records = {path: path.read_bytes() for path in runs.glob("*/run.json")}
    folders = set(runs.iterdir())
    found = done(f"{STUDY} second-study")
    assert set(runs.iterdir()) == folders and all(path.read_bytes() == was for path, was in records.items())
    assert [each["record"]["crop_version"] for each in found["runs"]] == [1, 1, 2, 1]
    assert json.loads(next(runs.glob("*seed1*/run.json")).read_bytes())["images_seen"] == 16

    for out, crop in ("second-study", 1), ("new", 2):
        [added] = done(f"{STUDY} {out} --method wld --only wld")["runs"]
        results = json.loads(Path(out, added["folder"], "results.json").read_bytes())
        assert (added["record"]["crop_version"], "scale" in results["geometry"]) == (crop, crop == 2)
