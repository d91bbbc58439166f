import dataclasses
import json

import pytest
import torch

from openveinnet.datasets import load_dataset
from openveinnet.networks.building import build_network
from openveinnet.networks.config import BASELINES
from openveinnet.training import make_recipe
from openveinnet.training.augment import BatchRandom, augment
from openveinnet.training.captures import load_captures
from openveinnet.training.dataset_task import DatasetTask
from openveinnet.training.recipe import PRESETS, AugmentConfig
from openveinnet.training.state import State
from openveinnet.training.stored_recipes import stored_recipe
from tests.training.tiny import tiny_recipe

SIDES_AND_STEPS = {"arcvein": (32, 15), "lgfin": (32, 10), "fv-vit": (32, 60), "veinattnet": (85, 150)}


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_learns_with_its_own_loss_and_optimiser(name, fingers):
    (side, steps), plain = SIDES_AND_STEPS[name], dataclasses.asdict(AugmentConfig())
    recipe = make_recipe(name, {"network": {"height": side, "width": side}, "batch": 8, "augment": plain})
    torch.manual_seed(0)
    network = build_network(recipe.network)
    task = DatasetTask(load_captures([load_dataset(fingers)], recipe, "crop"), recipe, network, frozenset())
    optimizer = State(recipe, network, task, None, torch.float32).optimizer
    optimizer.param_groups[0]["lr"] = recipe.optimizer.rate
    losses = []
    for step in range(steps):
        optimizer.zero_grad()
        (loss := task.loss(network, task.batch(step))).backward()
        optimizer.step()
        losses.append(loss.item())
    assert sum(losses[-2:]) < 0.6 * sum(losses[:2]), losses


@pytest.mark.parametrize("name", PRESETS)
def test_a_stored_recipe_reads_back(name):
    assert stored_recipe(json.loads(json.dumps(dataclasses.asdict(PRESETS[name])))) == PRESETS[name]


def test_a_recipe_stored_before_a_setting_existed_has_its_default():
    stored = dataclasses.asdict(tiny_recipe())
    del stored["loss"]["adaptive_margin"], stored["augment"]["shift"]
    assert stored_recipe(stored) == tiny_recipe()


def test_arcveins_rate_falls_tenfold_at_epoch_30():
    rate_at = PRESETS["arcvein"].optimizer.rate_at
    assert (rate_at(999, 0.299), rate_at(999, 0.3)) == pytest.approx((1e-2, 1e-3))


def test_veinattnets_flips_and_shifts():
    images = torch.zeros(64, 1, 40, 40)
    images[..., 15, 15] = 1
    assert augment(images, AugmentConfig(flip_along=1), BatchRandom(0, images))[..., 15, 24].all()
    moved = augment(images, AugmentConfig(shift=0.1), BatchRandom(0, images))
    for places in torch.unravel_index(moved.flatten(1).argmax(1), (40, 40)):
        assert (places.min(), places.max()) == (11, 19)
