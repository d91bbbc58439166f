"""Stopped runs resume, and finished ones stay finished."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

from openveinnet import load_dataset, train
from openveinnet.training import Weights, make_recipe
from tests.release import stored
from tests.release.stored import CHECKPOINT, TRAININGS, assert_kept, done, run

WEIGHTS = "weights.safetensors"
HOUR = 3600  # each stored checkpoint says that its run has taken this long
RESUMED = {
    "on-datasets": {"steps": 12, "images": 96, "first_loss": 5.5219316482543945},
    "from-default": {"steps": 2, "images": 8, "first_loss": 4.756435871124268},
    "synthetic": {"steps": 4, "images": 16, "first_loss": 5.030368804931641},
}


def resume(name):
    """Gives the description inside the model that results."""
    now = done(f"{TRAININGS[name]} --out stopped/{name}")
    assert now["seconds"] >= HOUR, "the run began anew"
    assert_kept(RESUMED[name] | {"finished": True}, now)
    assert run(f"compare b/0001_1/1_1.png b/0001_1/2_1.png --matcher stopped/{name}")["status"] == 0
    properties = onnx.load(f"stopped/{name}/model.onnx").metadata_props
    return json.loads({each.key: each.value for each in properties}["openveinnet"])


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in (CHECKPOINT, WEIGHTS, "model.onnx")}


def test_a_run_on_datasets_ends_where_the_release_did():
    """The margin is for processors that train in bf16."""
    stopped = load_file(f"stopped/on-datasets/{CHECKPOINT}")
    assert_kept({"crop_version": 1, "scoring": "cosine", "scoring_version": 1}, resume("on-datasets"))
    released, now = load_file(f"model/{WEIGHTS}"), load_file(f"stopped/on-datasets/{WEIGHTS}")
    learned = [name for name in released if name.endswith("weight")]
    way = sum(np.abs(stopped[f"now.{name}"] - released[name]).sum() for name in learned)
    assert sum(np.abs(now[name] - released[name]).sum() for name in learned) < 0.25 * way


@pytest.mark.slow
def test_a_run_begun_with_init_default_goes_on_from_the_first_weights():
    stored.unpack_checkpoint(Path("stopped/from-default"))
    assert_kept({"crop_version": 1, "size": [64, 160], "scoring": "cosine"}, resume("from-default"))
    first, now = (
        load_file(stored.shipped(*stored.FIRST_WEIGHTS)),
        load_file(f"stopped/from-default/{WEIGHTS}"),
    )
    assert np.array_equal(now["network.head.linear.weight"], first["network.head.linear.weight"])


def test_a_run_on_synthetic_fingers_resumes_with_its_own_crop_and_scoring():
    assert_kept({"crop_version": 1, "scoring": "aligned", "scoring_version": 1}, resume("synthetic"))


def test_a_finished_run_is_left_as_it_is():
    before = contents("model")
    assert done(f"{TRAININGS['on-datasets']} --out model")["finished"]
    assert contents("model") == before


@pytest.mark.parametrize("change", ["--seed 1", "--pose standing", "b/manifest.csv"])
def test_a_checkpoint_still_refuses_another_run(change, capsys):
    assert run(f"{TRAININGS['on-datasets']} {change} --out stopped/on-datasets")["status"] == 2
    assert "another run" in capsys.readouterr().err


def test_a_new_run_builds_on_the_model_and_remembers_its_people():
    network = json.loads(next(Path("study/runs").glob("compact*/run.json")).read_bytes())["recipe"]["network"]
    recipe = make_recipe("compact", {"network": network, "batch": 4, "images": 4, "optimizer": {"rate": 0}})
    init = Weights.load(Path("model"))
    train([load_dataset("b")], recipe, Path("longer"), device="cpu", init=init, kind="crop", pose="lying")
    name = "network.head.linear.weight"
    assert np.array_equal(load_file(f"longer/{WEIGHTS}")[name], load_file(f"model/{WEIGHTS}")[name])
    assert run("evaluate a/manifest.csv --matcher longer")["status"] == 2
