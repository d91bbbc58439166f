"""Runs outlive a new setting, a new crop, another resampling and a new default model."""

import json
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch

from openveinnet import InputError, load_dataset, load_matcher
from openveinnet.capture import CROPPERS, Crop
from openveinnet.cli import main
from openveinnet.training import Weights, make_recipe, train
from openveinnet.training.migrations import as_begun, first_settings
from openveinnet.training.recipe import PRESETS, changed, departures
from openveinnet.training.starting import begun_with, continued
from openveinnet.training.storage import CHECKPOINT_FILE, read_tensors, write_tensors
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
    def crop(*arguments, first=CROPPERS[2].crop):
        found = first(*arguments)
        return Crop(found.pixels * share, found.usable)

    return replace(CROPPERS[2], crop=crop)


def again(fingers, out, **options):
    return train([load_dataset(fingers)], tiny_recipe(), out, device="cpu", kind="crop", **options)


def test_a_setting_at_its_default_is_no_departure_and_a_number_has_one_spelling():
    assert departures(PRESETS["lgfin"])["optimizer"] == {"rate": 1e-4, "weight_decay": 0.01}
    spelt = [departures(tiny_recipe(augment={"rotation": each})) for each in (3, 3.0)]
    assert json.dumps(spelt[0]) == json.dumps(spelt[1]) == json.dumps(departures(tiny_recipe()))


@pytest.mark.parametrize("name", ["arcvein", "veinattnet", "compact", "synthetic-dirty"])
def test_only_a_run_of_the_first_presets_keeps_their_settings(name, tmp_path):
    first = asdict(changed(PRESETS[name], first_settings(PRESETS[name])))
    assert (first["data"]["crop_version"], first["optimizer"]["hold_epochs"]) == (1, 0)
    assert first["network"]["scaling"] != "centred" and first["synthetic"]["scoring_version"] < 3
    for edition, expected in ({}, first), ({"presets": 2}, asdict(PRESETS[name])):
        header = {"recipe": first, "init": None, "data": "", **edition}
        write_tensors(tmp_path / CHECKPOINT_FILE, {"x": torch.ones(1)}, header)
        assert asdict(as_begun(PRESETS[name], tmp_path)) == expected


@pytest.mark.slow
def test_the_recipe_names_the_crop_and_the_model_records_it(run, fingers, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no crop version 99"):
        tiny_recipe(data={"crop_version": 99})
    monkeypatch.setitem(CROPPERS, 99, darker_crop(0.5))
    train(
        [load_dataset(fingers)], tiny_recipe(images=8, data={"crop_version": 99}), str(tmp_path), kind="crop"
    )
    assert load_matcher(tmp_path).identity.crop_version == 99
    assert load_matcher(run).identity.crop_version == 2
    assert Weights.load(str(tmp_path)).data[:64] != Weights.load(run).data[:64]


def test_a_checkpoint_outlives_another_resampling(run, fingers, tmp_path, monkeypatch):
    out = shutil.copytree(run, tmp_path / "run")
    monkeypatch.setitem(CROPPERS, 2, darker_crop(0.999))
    assert again(shutil.copytree(fingers, tmp_path / "moved"), out).finished
    with pytest.raises(InputError, match="its data differs"):
        again(fingers, out, pose="standing")


@pytest.mark.slow
def test_a_first_releases_checkpoint_does_too_but_knows_other_people(
    run, fingers, tmp_path, monkeypatch, caplog
):
    out = shutil.copytree(run, tmp_path / "run")
    tensors, header = read_tensors(out / CHECKPOINT_FILE)
    write_tensors(out / CHECKPOINT_FILE, tensors, header | {"data": header["data"][:128]})
    with pytest.raises(InputError, match="its data differs"):
        again(fingers, out, pose="standing")
    monkeypatch.setitem(CROPPERS, 2, darker_crop(0.999))
    assert again(fingers, out).finished and "OpenCV" in caplog.text
    with pytest.raises(InputError, match="its data differs"):
        again(make_fingers(tmp_path / "others", seed=1), out)


def test_default_is_the_newest_model_unless_the_checkpoint_began_with_another(tmp_path):
    default, first = Weights.load("default"), Weights.load("v1")
    assert begun_with(default, tmp_path) is default
    stopped = make_recipe("compact", {"data": {"crop_version": 1}})
    header = {"recipe": asdict(stopped), "init": first.digest(), "data": ""}
    write_tensors(tmp_path / CHECKPOINT_FILE, {"x": torch.ones(1)}, header)
    assert begun_with(default, tmp_path).digest() == first.digest()
    assert continued(first, {}, True, tmp_path) == stopped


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
@pytest.mark.slow
def test_the_library_leaves_the_allocator_alone(fingers, tmp_path):
    subprocess.run(
        [sys.executable, "-c", ALLOCATOR, fingers, tmp_path], cwd=Path(__file__).parents[2], check=True
    )
