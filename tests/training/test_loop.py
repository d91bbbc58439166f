import itertools
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from openveinnet.datasets import load_dataset, person_digests
from openveinnet.matchers import Model, load_matcher
from openveinnet.support.errors import InputError
from openveinnet.training import Weights, loop, train
from openveinnet.training.loop import fit
from openveinnet.training.storage import claim_folder
from openveinnet.training.task import Task
from tests.training.tiny import make_fingers, tiny_recipe

KILLED_RUN = """
import signal, sys, torch
from pathlib import Path
from openveinnet.datasets import load_dataset
from openveinnet.training import train
from openveinnet.training.dataset_task import DatasetTask
from tests.training.tiny import tiny_recipe

torch.set_num_threads(1)
batch = DatasetTask.batch
DatasetTask.batch = lambda task, step: batch(task, step) if step < 13 else signal.raise_signal(signal.SIGKILL)
recipe = tiny_recipe(checkpoint_seconds=0, keep="best")
train([load_dataset(sys.argv[1])], recipe, Path(sys.argv[2]), device="cpu", kind="crop")
"""


class Endless(Task):
    """A task without a dataset, which notes the steps that it is asked for."""

    fingerprint = "endless"

    def __init__(self, figures=(), signal_at=None):
        super().__init__()
        self.steps, self.figures, self.signal_at = [], iter(figures), signal_at
        self.register_buffer("last_step", torch.zeros(()))

    def batch(self, step):
        self.steps.append(step)
        self.last_step.fill_(step)
        if self.signal_at and step == self.signal_at[1]:
            signal.raise_signal(self.signal_at[0])
        return (torch.rand(8, 1, 16, 32),)

    def loss(self, network, batch):
        return (network(batch[0]).embedding - 1).square().mean()

    def validate(self, network):
        return next(self.figures, None)


def go(fingers, out, init=None, **changes):
    return train([load_dataset(fingers)], tiny_recipe(**changes), out, device="cpu", init=init, kind="crop")


def curve(folder, name):
    return [point.value for point in EventAccumulator(str(folder / "curves")).Reload().Scalars(name)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.slow
def test_training_lowers_the_loss_and_draws_curves(fingers, tmp_path):
    tally = go(fingers, tmp_path, images=640, validations=4, data={"mirrors": False, "splices": 0})
    assert tally.finished and tally.images == 640
    assert tally.loss < 0.7 * tally.first_loss
    assert tally.validation < 0.2
    assert len(curve(tmp_path, "validation_error")) == 4
    assert curve(tmp_path, "loss")[-1] == pytest.approx(tally.loss)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(fingers, tmp_path):
    killed, unbroken = tmp_path / "killed", tmp_path / "unbroken"
    child = subprocess.run([sys.executable, "-c", KILLED_RUN, fingers, killed], cwd=Path(__file__).parents[2])
    assert child.returncode == -signal.SIGKILL
    assert (killed / "checkpoint.safetensors").exists() and not (killed / "model.onnx").exists()
    resumed, whole = (go(fingers, out, checkpoint_seconds=0, keep="best") for out in (killed, unbroken))
    assert resumed.loss == whole.loss
    assert (killed / "weights.safetensors").read_bytes() == (unbroken / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_model_and_the_time_budget_carries_on(number, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=itertools.count(step=6).__next__))
    recipe, usual = tiny_recipe(images=0, minutes=1), signal.getsignal(number)
    stopped = fit(recipe, lambda _: Endless(signal_at=(number, 3)), tmp_path)
    assert not stopped.finished and signal.getsignal(number) is usual
    assert Model.open(tmp_path).info.images_seen == 32

    time.sleep(1)  # TensorBoard reads its files in the order of their names, which hold whole seconds
    task = Endless()
    assert fit(recipe, lambda _: task, tmp_path).finished
    assert task.steps == [4, 5, 6, 7, 8, 9]
    assert curve(tmp_path, "learning_rate")[2:] == pytest.approx([0.001 * left for left in range(8, 0, -1)])
    assert Model.open(tmp_path).info.images_seen == 80


@pytest.mark.parametrize(("keep", "step"), [("best", 1), ("last", 2)])
def test_the_kept_weights_are_exported(keep, step, tmp_path):
    fit(tiny_recipe(images=24, validations=3, keep=keep), lambda _: Endless([0.3, 0.1, 0.2]), tmp_path)
    assert Weights.load(tmp_path).tensors["task.last_step"] == step


def test_a_run_builds_on_another_and_remembers_its_people(run, fingers, tmp_path):
    others, init = make_fingers(tmp_path / "others", count=5, seed=1), Weights.load(run)
    go(others, tmp_path / "out", init, images=8, optimizer={"rate": 0})
    extended = Weights.load(tmp_path / "out")
    assert torch.equal(extended.tensors["network.position"], init.tensors["network.position"])
    assert extended.info.images_seen == 168
    marks = person_digests(load_dataset(fingers)) | person_digests(load_dataset(others))
    assert load_matcher(tmp_path / "out").trained_on == marks
    with pytest.raises(InputError, match="another network"):
        go(others, tmp_path / "wider", init, network={"embedding_size": 32})


def test_an_extended_run_keeps_its_classifier_and_gets_new_batches(run, fingers, tmp_path):
    init, task = Weights.load(run), Endless()
    go(fingers, tmp_path / "same", init, images=8, optimizer={"rate": 0})
    name = "task.head.directions"
    assert torch.equal(Weights.load(tmp_path / "same").tensors[name], init.tensors[name])
    fit(tiny_recipe(images=16), lambda _: task, tmp_path / "endless", init=init)
    assert task.steps == [20, 21]


def test_a_folder_that_holds_a_run_is_never_overwritten(run, fingers, tmp_path):
    before = contents(run)
    assert go(fingers, run).finished
    with pytest.raises(InputError, match=r"optimizer\.rate is 0\.01 there and 0\.5 here"):
        go(fingers, run, optimizer={"rate": 0.5})
    with pytest.raises(InputError, match="its data differs"):
        go(make_fingers(tmp_path / "others", seed=1), run)
    with claim_folder(run), pytest.raises(InputError, match="another process"):
        go(fingers, run)
    assert contents(run) == before

    shutil.copy(run / "model.onnx", tmp_path)
    with pytest.raises(InputError, match="no checkpoint to resume"):
        go(fingers, tmp_path)
    (tmp_path / "checkpoint.safetensors").write_bytes(before[run / "checkpoint.safetensors"][:-9])
    with pytest.raises(InputError, match="damaged"):
        go(fingers, tmp_path)


def test_a_diverged_run_writes_no_model(fingers, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        go(fingers, tmp_path, optimizer={"rate": 1e30})
    assert not (tmp_path / "model.onnx").exists()


def test_endless_data_needs_a_budget_other_than_epochs(tmp_path):
    with pytest.raises(InputError, match="set images or minutes"):
        fit(tiny_recipe(images=0, epochs=1), lambda _: Endless(), tmp_path)
