from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import torch

from openveinnet.datasets import Capture, load_dataset
from openveinnet.networks.building import build_network
from openveinnet.support.errors import InputError
from openveinnet.training import make_recipe, train
from openveinnet.training.augment import BatchRandom, augment, splice
from openveinnet.training.captures import Captures, choose_validation, load_captures
from openveinnet.training.dataset_task import DatasetTask
from openveinnet.training.recipe import PRESETS, AugmentConfig
from tests.training.tiny import make_fingers, tiny_recipe

CHANGES = [field.name for field in fields(AugmentConfig)]
PLAIN = dict.fromkeys(CHANGES, 0)


def listing(parts=(None,) * 4):
    return [
        Capture(Path(f"{person}{finger}{shot}"), str(person), f"{person}/{finger}", None, part)
        for person in range(10)
        for finger in range(2)
        for shot, part in enumerate(parts)
    ]


def test_validation_takes_whole_people_as_the_seed_says():
    captures = listing()
    chosen = [choose_validation(captures, tiny_recipe(seed=seed)) for seed in (0, 0, 1)]
    assert chosen[0] == chosen[1] != chosen[2]
    people = Counter(capture.person for capture, aside in zip(captures, chosen[0], strict=True) if aside)
    assert list(people.values()) == [8] * 4


def test_validation_takes_half_of_each_finger_or_the_prepared_half():
    assert (np.reshape(choose_validation(listing(), PRESETS["paper"]), (-1, 4)).sum(1) == 2).all()
    prepared = listing(("train", "train", "train", "test"))
    assert choose_validation(prepared, PRESETS["paper"]) == [False, False, False, True] * 20


def test_an_epoch_shows_each_example_once_and_no_validating_capture():
    pixels = np.random.default_rng(0).uniform(0.2, 0.4, (12, 16, 32)).astype(np.float16)
    pixels[8:] = 1
    fingers = np.arange(12) // 2
    captures = Captures(pixels, fingers, np.zeros(12, np.int64), fingers >= 4)
    network = build_network(tiny_recipe().network)
    task = DatasetTask(captures, tiny_recipe(augment=PLAIN), network, frozenset())
    images, labels = map(torch.cat, zip(*map(task.batch, range(task.epoch_images // 8)), strict=True))
    assert Counter(labels.tolist()) == dict.fromkeys(range(4 * 4 + 4), 2)
    assert len(images.unique(dim=0)) == len(images)
    assert images.max() < 0.5
    assert torch.equal(task.batch(1)[0], images[8:16])


@pytest.mark.parametrize("name", CHANGES)
def test_each_augmentation_acts_is_seeded_and_stays_in_range(name):
    images = 0.8 * torch.rand(8, 1, 16, 32, generator=torch.Generator().manual_seed(0))
    images[0] = 0
    config = AugmentConfig(**{name: 0.5})
    first, again, other = (augment(images, config, BatchRandom(seed, images)) for seed in (0, 0, 1))
    assert first.shape == images.shape and 0 <= first.min() <= first.max() <= 1
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(augment(images, AugmentConfig(), BatchRandom(0, images)), images)


def test_a_splice_has_no_step_in_brightness():
    left = torch.full((1, 1, 8, 40), 0.2)
    assert torch.allclose(splice(left, 4 * left), left)


def test_a_broken_capture_is_named_and_left_out(tmp_path, caplog):
    broken = make_fingers(tmp_path) / "finger0" / "0.png"
    broken.write_bytes(broken.read_bytes()[:100])
    assert len(load_captures([load_dataset(tmp_path)], tiny_recipe(), "crop").pixels) == 31
    assert "0.png" in caplog.text


def test_one_finger_and_a_repeated_dataset_are_refused(fingers, tmp_path):
    with pytest.raises(InputError, match="finger"):
        train([load_dataset(make_fingers(tmp_path / "one", 1))], tiny_recipe(), tmp_path / "out", kind="crop")
    with pytest.raises(InputError, match="give each dataset once"):
        train([load_dataset(fingers)] * 2, tiny_recipe(), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_given_budget_replaces_that_of_the_preset():
    assert make_recipe("paper", {"batch": 16}).epochs == 150
    assert make_recipe("paper", {"minutes": 5}).epochs == 0
    with pytest.raises(InputError, match="needs a budget"):
        make_recipe("paper", {"minutes": 0})
