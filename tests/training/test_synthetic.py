import pytest
import torch

from openveinnet import InputError, cli, compare, load_matcher
from openveinnet.synthetic import Sensor, capture, write_dataset
from openveinnet.training import Weights, make_recipe
from openveinnet.training.muon import Muon
from openveinnet.training.synthetic_losses import embedding_loss, judging_loss, map_loss, pattern_loss
from openveinnet.training.synthetic_task import SyntheticTask

SMALL = ["batch=4", "network.stem_channels=[8,8,8]", "network.stage_channels=[8,8]", "network.snake=false"]
SMALL += ["network.graph=false", "network.expansion=1", "network.units=[1,1]", "validations=1"]
IN_PLACE = torch.arange(32 * 40).view(1, 32, 40).expand(4, -1, -1)


def test_a_batch_depends_on_its_step_alone():
    first, second = (SyntheticTask(make_recipe("synthetic", {"batch": 20})) for _ in range(2))
    earlier = first.batch(0)
    assert all(map(torch.equal, first.batch(9), second.batch(9)))
    assert not torch.equal(earlier[0], first.batch(9)[0])
    images, _, partners, labels, _ = earlier
    assert (len(images), len(labels), len(partners), len(labels.unique())) == (20, 18, 9, 9)


@pytest.mark.parametrize("preset", ["synthetic", "synthetic-dirty"])
def test_batches_are_the_same_when_several_are_rendered_at_once(preset, monkeypatch):
    def batches(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        task = SyntheticTask(make_recipe(preset, {"batch": 4}))
        return [tensor for step in range(30, 35) for tensor in task.batch(step)]

    assert all(map(torch.equal, batches(1), batches(3)))


def test_different_fingers_share_dirt_and_a_batch_returns_mirrored():
    task = SyntheticTask(make_recipe("synthetic-dirty", {"batch": 20, "synthetic": {"faults": 0.9}}))
    images, _, partners, labels, worn = task.batch(0)
    alike = (worn[:, None] == worn) & (worn >= 0)
    assert (alike & (labels[:, None] != labels)).any() and not alike.diagonal(9).any()
    mirrored, _, moved, *_ = task.batch(32)
    rows, columns = partners // 40, partners % 40
    assert torch.equal(mirrored, images.flip(-1))
    assert torch.equal(moved.flip(-1), torch.where(partners < 0, -1, 40 * rows + 39 - columns))


def test_a_pattern_in_the_maps_of_different_fingers_costs():
    torch.manual_seed(0)
    maps, usable, alike = torch.randn(4, 6, 32, 40), torch.ones(4, 32, 40), ~torch.eye(4, dtype=bool)
    assert pattern_loss(maps, usable, alike) < 0.01 < 1 < pattern_loss(maps + maps[0].flip(0), usable, alike)


def test_the_losses_reward_telling_fingers_apart():
    torch.manual_seed(0)
    maps, usable = torch.randn(4, 6, 32, 40), torch.ones(8, 32, 40)
    twice, same = maps.repeat(2, 1, 1, 1), maps[:1].expand(8, -1, -1, -1)
    assert map_loss(twice, usable, IN_PLACE) < 1 < map_loss(same, usable, IN_PLACE)
    assert embedding_loss(twice.flatten(1)) < 0.1 < embedding_loss(same.flatten(1))
    long, short = 100 * torch.eye(3), torch.eye(3) / 100
    assert judging_loss(long, short) < 0.1 < judging_loss(short, long)


def test_the_map_loss_follows_the_partners():
    torch.manual_seed(0)
    maps, usable = torch.randn(4, 6, 32, 40), torch.ones(8, 32, 40)
    both = torch.cat([maps, maps.roll(3, 3)])
    assert map_loss(both, usable, IN_PLACE.roll(-3, 2)) < 1 < map_loss(both, usable, IN_PLACE)


def test_muon_fits_matrices_and_biases():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Conv2d(4, 8, 2), torch.randn(64, 4, 2, 2)
    targets = torch.nn.Conv2d(4, 8, 2)(inputs).detach()
    optimizer = Muon(layer.parameters(), layer, 0, torch.float32)
    for step in range(100):
        optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / 100)
        loss = (layer(inputs) - targets).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert loss < 1e-3


@pytest.mark.parametrize("classes", [0, 8])
def test_the_preset_trains_an_aligned_matcher_without_data(tmp_path, classes):
    settings = [
        word for each in [*SMALL, "images=8", f"synthetic.classes={classes}"] for word in ("--set", each)
    ]
    assert cli.main(["train", "--preset", "synthetic", "--out", str(tmp_path), *settings]) == 0
    matcher, image = load_matcher(tmp_path), capture(Sensor.draw(1), 0, 1, 1, 1, 1)
    assert matcher.scoring == ("aligned", 1) and not matcher.trained_on
    assert compare(image, image, matcher).score == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_training_on_datasets_can_start_from_the_shipped_model(tmp_path):
    write_dataset(tmp_path / "set", people=2, kind="crop")
    line = f"train {tmp_path / 'set'} --init v1 --preset compact --out {tmp_path / 'run'} --set images=4"
    assert cli.main([*line.split(), "--set=batch=4", "--set=optimizer.rate=0"]) == 0
    shipped, tuned = (Weights.load(path).tensors for path in ("v1", tmp_path / "run"))
    assert torch.equal(tuned["network.head.linear.weight"], shipped["network.head.linear.weight"].float())
    assert load_matcher(tmp_path / "run").threshold() is None


def test_data_and_preset_must_agree(tmp_path, capsys):
    assert cli.main(["train", "--out", str(tmp_path)]) == 2
    assert "--preset synthetic" in capsys.readouterr().err
    with pytest.raises(InputError, match="even batch"):
        SyntheticTask(make_recipe("synthetic", {"batch": 5}))
