import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from openveinnet import compare, load_dataset, load_matcher
from openveinnet.capture import Geometry, cropper
from openveinnet.cli import main
from openveinnet.matchers import model_path
from openveinnet.synthetic import write_dataset
from openveinnet.training import Weights, fine_tune, make_recipe, train_synthetic
from openveinnet.training.recipe import TUNING
from openveinnet.training.starting import continued, is_tuning
from openveinnet.training.storage import CHECKPOINT_FILE, checkpoint_header, read_tensors, write_tensors
from openveinnet.training.tuning import run as tuning
from openveinnet.training.tuning.losses import aligned_scores, map_loss
from openveinnet.training.tuning.verdict import Scores, is_better, thresholds
from openveinnet.training.tuning.views import read_views

NETWORK = {"stem_channels": [8, 8, 8], "stage_channels": [8, 8], "units": [1, 1], "expansion": 1}
NETWORK |= {"snake": False, "graph": False, "embedding_size": 16}
SETTINGS = {"images": 32, "batch": 16, "data": {"validation_share": 0.7}}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    write_dataset(folder, people=9, sessions=1, captures=2, kind="crop")
    return load_dataset(folder / "manifest.csv")


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A small model that is scored by its map."""
    out = tmp_path_factory.mktemp("start")
    train_synthetic(make_recipe("synthetic-dirty", {"network": NETWORK, "images": 4, "batch": 4}), out)
    return out


def scores(genuine, seed=0):
    random = np.random.default_rng(seed)
    own = genuine + random.normal(0, 0.05, 100)
    return Scores(own.astype("f"), random.normal(0.2, 0.04, 5000).astype("f"), np.arange(100) // 10)


def test_only_a_clear_gain_is_better():
    before = scores(0.4)
    assert is_better([before], [scores(0.5)])
    assert is_better([scores(0.6)], [scores(0.7)]), "without errors, the margin tells"
    assert not is_better([before], [before]) and not is_better([before], [scores(0.3)])
    assert not is_better([before], [replace(before, genuine=before.genuine + 0.3 * (before.people == 0))])
    assert not is_better([before, before], [scores(0.9), scores(0.35)])
    refusing = replace(before, genuine=np.where(np.arange(100) % 10, 0.9, np.nan).astype("f"))
    assert not is_better([before], [refusing])


def test_thresholds_hold_on_other_impostors_and_keep_the_old_caution():
    before, after = scores(0.5), scores(0.5, 1)
    own = dict(thresholds((), [before], [after], 2e-3))
    assert list(own.values()) == sorted(own.values(), reverse=True)
    others = np.random.default_rng(2).normal(0.2, 0.04, 10**6)
    assert all(np.mean(others >= own[fmr]) < 1.5 * fmr for fmr in (1e-2, 1e-3, 1e-4))
    assert dict(thresholds(((1e-4, 0.6),), [before], [after], 2e-3))[1e-4] == pytest.approx(0.6, abs=0.02)


def test_the_trained_score_finds_a_slid_and_rolled_map():
    maps = torch.randn(2, 4, 24, 36, generator=torch.Generator().manual_seed(0))
    maps = torch.cat([maps, maps[:1].roll((3, -5), (2, 3))]).requires_grad_()
    same, other = aligned_scores(maps, torch.ones(3, 1, 24, 36), torch.tensor([[0, 0], [2, 1]]))
    assert same > 0.75 > 0.2 > other
    assert torch.autograd.grad(same, maps)[0][[0, 2]].flatten(1).any(1).all()


def test_the_loss_wants_genuine_pairs_to_agree_and_bears_a_silent_map():
    maps = torch.randn(4, 4, 24, 36, generator=torch.Generator().manual_seed(0))
    usable, pairs = torch.ones(4, 1, 48, 72), torch.tensor([[0, 0, 1, 2], [1, 2, 3, 3]])
    usable[3], genuine = 0, torch.tensor([True, False, False, False])
    alike = maps[[0, 0, 2, 3]].requires_grad_()
    loss = map_loss(alike, usable, pairs, genuine)
    assert loss < map_loss(maps, usable, pairs, genuine) / 2
    assert torch.autograd.grad(loss, alike)[0].isfinite().all()


def test_captures_are_cut_only_as_short_as_others_came(people, tmp_path):
    def views(captures):
        return read_views(captures, cropper(1), Geometry("crop", "lying"), (16, 32), 0)

    whole = people.captures[:3]
    assert views(whole).short_share == 0 and np.array_equal(*views(whole).crops.swapaxes(0, 1))
    image = cv2.imread(str(whole[0].path))
    cv2.imwrite(str(tmp_path / "short.png"), image[:, : image.shape[1] // 2])
    mixed = views([*whole, replace(whole[0], path=tmp_path / "short.png")])
    assert mixed.short_share == 0.25
    assert [np.array_equal(*both) for both in mixed.crops] == [False, False, False, True]


@pytest.mark.slow
def test_a_better_model_is_a_whole_matcher_that_knows_its_people(people, start, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "is_better", lambda *_: True)
    progress = fine_tune([people], str(start), str(tmp_path), settings=SETTINGS)
    assert progress.tuning["tuned"] and progress.tuning["people"] == 6 and np.isfinite(progress.loss)
    matcher, before = load_matcher(tmp_path), load_matcher(start).identity
    assert replace(matcher.identity, weights=before.weights) == before != matcher.identity
    assert matcher.trained_on and matcher.model.info.thresholds.keys() == {"aligned", "cosine"}
    assert compare(people.captures[0].path, people.captures[0].path, matcher, fmr=0.1).match
    old, new = (Weights.load(each).tensors for each in (start, tmp_path))
    assert all(torch.equal(old[name], new[name]) for name in old if "running" in name)
    assert not torch.equal(old["network.map_head.out.weight"], new["network.map_head.out.weight"])
    assert fine_tune([people], start, tmp_path, settings=SETTINGS).tuning == progress.tuning

    seen = fine_tune([people], tmp_path, tmp_path / "again", settings=SETTINGS)
    assert "too few people" in seen.tuning["reason"]


@pytest.mark.slow
def test_a_checkpoint_of_the_second_release_keeps_the_second_scoring(people, start, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "is_better", lambda *_: True)
    fine_tune([people], start, tmp_path, settings=SETTINGS)
    assert load_matcher(tmp_path).scoring == ("aligned", 3)
    tensors, header = read_tensors(tmp_path / CHECKPOINT_FILE)
    del header["presets"], header["scoring_version"]
    header["tally"]["finished"] = False
    write_tensors(tmp_path / CHECKPOINT_FILE, tensors, header | {"version": 1})
    fine_tune([people], start, tmp_path, settings=SETTINGS)
    assert load_matcher(tmp_path).scoring == ("aligned", 2)
    assert checkpoint_header(tmp_path)["scoring_version"] == 2


@pytest.mark.slow
def test_a_first_model_is_judged_as_it_is_and_moves_to_the_second_crop(people, start, tmp_path, monkeypatch):
    weights, judged = Weights.load(start), []
    first = replace(weights, info=replace(weights.info, crop_version=1, scoring_version=1), file=None)

    def noting(matcher, panel, score=tuning.score):
        judged.append((matcher.identity.crop_version, matcher.scoring[1], bool(panel.geometry.scale)))
        return score(matcher, panel)

    monkeypatch.setattr(tuning, "score", noting)
    monkeypatch.setattr(tuning, "is_better", lambda *_: True)
    assert fine_tune([people], first, tmp_path, settings=SETTINGS).tuning["tuned"]
    assert judged == [(1, 1, False), (2, 3, True)]
    identity = load_matcher(tmp_path).identity
    assert (identity.crop_version, identity.scoring_version) == (2, 3)


@pytest.mark.parametrize(
    ("settings", "budgets"), [({"minutes": 15}, (TUNING.epochs, 0, 15)), ({"images": 9}, (0, 9, 0))]
)
def test_minutes_only_shorten_the_tuning(settings, budgets, tmp_path):
    recipe = continued(Weights.load("v1"), settings, True, tmp_path)
    assert (recipe.epochs, recipe.images, recipe.minutes) == budgets


@pytest.mark.parametrize(("rate", "reason"), [(0, "not clearly better"), (1e30, "diverged")])
def test_a_model_that_is_no_better_is_not_kept(rate, reason, people, start, tmp_path):
    progress = fine_tune([people], start, tmp_path, settings=SETTINGS | {"optimizer": {"rate": rate}})
    assert progress.finished and reason in progress.tuning["reason"]
    assert (tmp_path / "model.onnx").read_bytes() == (start / "model.onnx").read_bytes()


@pytest.mark.slow
def test_too_few_people_leave_the_shipped_model_which_still_decides(fingers, tmp_path, capsys):
    assert (
        main(["train", str(fingers), "--init", "default", "--kind=crop", "--out", str(tmp_path), "--json"])
        == 0
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out)["finished"] and "too few people" in printed.err
    assert (tmp_path / "model.onnx").read_bytes() == model_path("default").read_bytes()
    assert load_matcher(tmp_path).threshold() == load_matcher("default").threshold()


@pytest.mark.parametrize(
    ("settings", "whole"),
    [
        (
            {"epochs": 2, "batch": 64, "augment": {"rotation": 9}, "data": {"splices": 0, "mirrors": False}},
            True,
        ),
        ({"data": {"crop_version": 1}}, True),
        ({"loss": {"name": "arcface"}}, False),
        ({"data": {"validation": "halves"}}, False),
        ({"network": {"map_channels": 0}}, False),
    ],
)
def test_settings_that_pairs_cannot_serve_get_the_embeddings_recipe(settings, whole, tmp_path):
    recipe = continued(weights := Weights.load("v1"), settings, True, tmp_path)
    assert is_tuning(weights, recipe) == whole == bool(recipe.network.map_channels)
