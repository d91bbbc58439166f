"""Runs outlive a new setting, a new crop, another resampling and a new default model."""

import json
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pytest
import torch

from openveinnet import InputError, load_dataset, load_matcher
from openveinnet.capture import CROPPERS, Crop
from openveinnet.cli import main
from openveinnet.matchers import shipped
from openveinnet.training import Weights, make_recipe, train
from openveinnet.training.recipe import PRESETS, AugmentConfig
from openveinnet.training.starting import choose_weights, continued
from openveinnet.training.storage import CHECKPOINT_FILE, read_tensors, write_tensors
from openveinnet.training.stored_recipes import _without_defaults, lasting_table, stored_recipe
from tests.training.tiny import make_fingers, tiny_recipe

ALLOCATOR = """
import ctypes, sys
from openveinnet import load_dataset, train
from tests.training.tiny import tiny_recipe

train([load_dataset(sys.argv[1])], tiny_recipe(images=8), sys.argv[2], device="cpu", kind="crop")
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
assert ctypes.c_size_t.from_address(libc.malloc(2**26) - 8).value & 2, "a large block is no longer mapped"
"""


def darker_crop(share):
    def crop(*arguments, first=CROPPERS[1].crop):
        found = first(*arguments)
        return Crop(found.pixels * share, found.usable)

    return replace(CROPPERS[1], crop=crop)


def again(fingers, out, **options):
    return train([load_dataset(fingers)], tiny_recipe(), out, device="cpu", kind="crop", **options)


@pytest.mark.parametrize("name", PRESETS)
def test_a_lasting_table_gives_its_recipe_back(name):
    assert stored_recipe(json.loads(json.dumps(lasting_table(PRESETS[name])))) == PRESETS[name]


def test_a_new_setting_counts_only_where_it_is_used():
    @dataclass(frozen=True)
    class Later(AugmentConfig):
        smear: float = 0.0

    defaults = asdict(Later())
    assert _without_defaults(defaults, defaults, "augment") == asdict(AugmentConfig())
    assert _without_defaults(asdict(Later(smear=1)), defaults, "augment")["smear"] == 1
    assert '"rotation": 3,' in json.dumps(lasting_table(PRESETS["compact"])), "3.0 would name another folder"
    assert "crop_version" not in lasting_table(tiny_recipe())["data"]


def test_the_recipe_names_the_crop_and_the_model_records_it(run, fingers, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no crop version 99"):
        tiny_recipe(data={"crop_version": 99})
    monkeypatch.setitem(CROPPERS, 99, darker_crop(0.5))
    train(
        [load_dataset(fingers)], tiny_recipe(images=8, data={"crop_version": 99}), str(tmp_path), kind="crop"
    )
    assert load_matcher(tmp_path).model_identity().crop_version == 99
    assert load_matcher(run).model_identity().crop_version == 1
    assert Weights.load(str(tmp_path)).data[:64] != Weights.load(run).data[:64]


def test_a_checkpoint_outlives_another_resampling(run, fingers, tmp_path, monkeypatch):
    out = shutil.copytree(run, tmp_path / "run")
    monkeypatch.setitem(CROPPERS, 1, darker_crop(0.999))
    assert again(shutil.copytree(fingers, tmp_path / "moved"), out).finished
    with pytest.raises(InputError, match="its data differs"):
        again(fingers, out, pose="standing")


def test_a_first_releases_checkpoint_does_too_but_knows_other_people(
    run, fingers, tmp_path, monkeypatch, caplog
):
    out = shutil.copytree(run, tmp_path / "run")
    tensors, header = read_tensors(out / CHECKPOINT_FILE)
    write_tensors(out / CHECKPOINT_FILE, tensors, header | {"data": header["data"][:128]})
    with pytest.raises(InputError, match="its data differs"):
        again(fingers, out, pose="standing")
    monkeypatch.setitem(CROPPERS, 1, darker_crop(0.999))
    assert again(fingers, out).finished and "OpenCV" in caplog.text
    with pytest.raises(InputError, match="its data differs"):
        again(make_fingers(tmp_path / "others", seed=1), out)


def test_default_serves_what_fits_only_the_first_weights(run, tmp_path, monkeypatch):
    monkeypatch.setitem(shipped._NAMES, "default", (str(run), "v1"))
    default, first, newest = Weights.load("default"), Weights.load("v1").digest(), Weights.load(run).digest()
    assert default.digest() == choose_weights(default, tiny_recipe(), tmp_path).digest() == newest
    assert choose_weights(default, make_recipe("compact", {}), tmp_path).digest() == first
    assert continued(default, {}, True, tmp_path)[0].digest() == newest
    assert continued(default, {"network": {"units": [2, 2]}}, True, tmp_path)[0].digest() == first

    stopped = make_recipe("compact", {})
    write_tensors(
        tmp_path / CHECKPOINT_FILE, {"x": torch.ones(1)}, {"recipe": asdict(stopped), "init": first}
    )
    weights, recipe = continued(default, {}, True, tmp_path)
    assert (weights.digest(), recipe) == (first, stopped)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("batch=1", "batch must be from 2 to 65536, not 1"),
        ("optimizer.rate=-1", "optimizer.rate must be at least 0, not -1"),
        ("loss.scale=0", "loss.scale must be above 0, not 0"),
        ("network.units=[1,0]", "network.units must be from 1 to 4096, not [1, 0]"),
        ("network.head=top", "choose from 'average', 'along' or 'judging'"),
    ],
)
def test_a_value_out_of_range_is_told_its_range(setting, message, tmp_path, capsys):
    assert main(["train", "--out", str(tmp_path), "--set", setting]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads glibc's own records")
def test_the_library_leaves_the_allocator_alone(fingers, tmp_path):
    subprocess.run(
        [sys.executable, "-c", ALLOCATOR, fingers, tmp_path], cwd=Path(__file__).parents[2], check=True
    )
