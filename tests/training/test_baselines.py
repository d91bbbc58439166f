import dataclasses
import json

import pytest
import torch

from openveinnet.datasets import load_dataset
from openveinnet.networks.building import build_network
from openveinnet.networks.config import BASELINES
from openveinnet.training import make_recipe, train
from openveinnet.training.augment import BatchRandom, augment
from openveinnet.training.captures import load_captures
from openveinnet.training.dataset_task import DatasetTask
from openveinnet.training.recipe import PRESETS, AugmentConfig, stored_recipe
from tests.training.tiny import tiny_recipe

PAIR_LOSS = "pytorch_metric_learning.losses:TripletMarginLoss"
SMALL = {  # the network's settings, and the steps
    "arcvein": ({"height": 16, "width": 32}, 48),
    "lgfin": ({"height": 16, "width": 32}, 24),
    "fv-vit": ({"height": 32, "width": 64}, 240),
    "veinattnet": ({"height": 85, "width": 85}, 150),
    "paper": ({"height": 16, "width": 32, "neighbours": [4, 2]}, 24),
    "compact": ({"height": 16, "width": 32, "neighbours": [4, 2]}, 60),
}


def with_quick_statistics(config):
    """A batch norm's running mean would take longer to settle than these runs last."""
    network = build_network(config)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 0.6
    return network


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PRESETS if PRESETS[name].data.source == "datasets"])
def test_a_preset_fits_a_small_set_with_its_own_loss_and_optimiser(name, fingers, tmp_path, monkeypatch):
    monkeypatch.setattr("openveinnet.networks.acceleration.use_kernels", lambda *_: None)
    monkeypatch.setattr("openveinnet.training.loop._Trainer._export", lambda _: None)
    monkeypatch.setattr("openveinnet.training.loop.build_network", with_quick_statistics)
    network, steps = SMALL[name]
    data = {"validation": "none", "mirrors": False, "splices": 0}
    settings = {"network": network, "batch": 8, "images": 8 * steps, "data": data}
    recipe = make_recipe(name, settings | {"augment": dataclasses.asdict(AugmentConfig())})
    progress = train([load_dataset(fingers)], recipe, tmp_path, device="cpu", kind="crop")
    assert progress.converged, progress


def test_a_run_that_learns_nothing_has_not_converged(fingers, tmp_path):
    recipe = tiny_recipe(images=16, optimizer={"rate": 0})
    progress = train([load_dataset(fingers)], recipe, tmp_path, device="cpu", kind="crop")
    assert progress.finished and progress.converged is False and progress.training_error > 0.5


def test_veinattnet_sees_0_to_255_less_the_mean_of_the_captures_that_it_fits(fingers):
    recipe = make_recipe("veinattnet", {"network": {"height": 85, "width": 85}})
    network, captures = build_network(recipe.network), load_captures([load_dataset(fingers)], recipe, "crop")
    DatasetTask(captures, recipe, network, frozenset())
    fitted = captures.pixels[~captures.validating].astype("f4")
    seen = network.scaling(torch.from_numpy(fitted)[:, None])[:, 0]
    assert seen.numpy() == pytest.approx(255 * (fitted - fitted.mean(0)), abs=1e-3)


def test_arcvein_starts_kaiming_normal():
    convolution = build_network(BASELINES["arcvein"]).layers[-2]
    assert convolution.weight.std().item() == pytest.approx((2 / (256 * 9)) ** 0.5, rel=0.02)


@pytest.mark.parametrize(("asked", "loss", "group"), [(2, "cah", 2), (8, "cah", 8), (0, PAIR_LOSS, 4)])
def test_a_batch_holds_k_captures_of_each_of_p_fingers(asked, loss, group, fingers):
    recipe = tiny_recipe(batch=16, data={"captures_per_finger": asked}, loss={"name": loss})
    captures = load_captures([load_dataset(fingers)], recipe, "crop")
    task = DatasetTask(captures, recipe, build_network(recipe.network), frozenset())
    labels = [task.batch(step)[1] for step in range(60)]
    assert all(each.unique(return_counts=True)[1].tolist() == [group] * (16 // group) for each in labels)
    assert len(torch.cat(labels).unique()) > 20 and torch.equal(task.batch(3)[1], labels[3])


@pytest.mark.parametrize("name", PRESETS)
def test_a_stored_recipe_reads_back(name):
    assert stored_recipe(json.loads(json.dumps(dataclasses.asdict(PRESETS[name])))) == PRESETS[name]


def test_a_recipe_stored_before_a_setting_existed_has_its_default():
    stored = dataclasses.asdict(tiny_recipe())
    del stored["loss"]["adaptive_margin"], stored["augment"]["shift"]
    assert stored_recipe(stored) == tiny_recipe()


def test_arcveins_rate_falls_tenfold_at_epoch_30_and_not_sooner_on_a_short_budget():
    rate_at = PRESETS["arcvein"].optimizer.rate_at
    assert [rate_at(999, *when) for when in ((0.299, 29.9), (0.3, 30), (0.9, 9))] == pytest.approx(
        [1e-2, 1e-3, 1e-2]
    )


def test_veinattnets_flips_and_shifts():
    images = torch.zeros(64, 1, 40, 40)
    images[..., 15, 15] = 1
    assert augment(images, AugmentConfig(flip_along=1), BatchRandom(0, images))[..., 15, 24].all()
    moved = augment(images, AugmentConfig(shift=0.1), BatchRandom(0, images))
    for places in torch.unravel_index(moved.flatten(1).argmax(1), (40, 40)):
        assert (places.min(), places.max()) == (11, 19)
