"""Costs, heat maps and prepared folders."""

import json
import shutil
from dataclasses import replace

import pytest

from openveinnet.cli import main
from openveinnet.studies import Result, write_tables
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.tables.heat_maps import write_heat_maps
from openveinnet.support.errors import InputError


@pytest.fixture
def prepared(sets, tmp_path):
    """Set `a` under two seeds, each of which validates on another capture."""
    for seed in (0, 1):
        for path in (sets / "a").glob("*/*.png"):
            part = "test" if path.stem == f"1_{seed + 1}" else "train"
            folder = tmp_path / "prepared" / str(seed) / part / path.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
    return tmp_path / "prepared"


def validating(run):
    return {capture.path.stem for capture in run.train[0].load().captures if capture.part == "test"}


@pytest.mark.parametrize("name", ["intra", "leave-one-out"])
def test_each_seed_trains_on_its_own_prepared_folders(name, prepared, sets, tmp_path):
    data = [("p", str(prepared)), ("b", str(sets / "b"))]
    options = Options(data, only=["paper"], seeds=2, test=["p" if name == "intra" else "b"])
    first, second = schedule(name, tmp_path, options).runs
    assert (validating(first), validating(second)) == ({"1_1"}, {"1_2"}) and first.test == second.test

    begun = replace(second, train=first.train)  # as the first release planned it
    folder = tmp_path / "runs" / f"{begun.stem}_0123456789"
    folder.mkdir(parents=True)
    record = {"version": 1, **begun.identity(), "crop_version": 1}
    record["recipe"]["data"] = {**record["recipe"]["data"], "crop_version": 1}
    (folder / "run.json").write_text(json.dumps(record))
    assert schedule(name, tmp_path, options).runs[1].folder == folder


def test_prepared_folders_of_different_people_train_and_test(sets, tmp_path):
    for seed, parts in enumerate(["ab", "ba"]):
        for part, source in zip(("train", "test"), parts, strict=True):
            for finger in (sets / source).iterdir():
                shutil.copytree(finger, tmp_path / "p" / str(seed) / part / f"{source}{finger.name}")
    (tmp_path / "s.toml").write_text("protocol = 'prepared'\nseeds = 2\nmethods = ['compact', 'wld']")
    runs = schedule(str(tmp_path / "s.toml"), tmp_path, Options([("p", str(tmp_path / "p"))])).runs
    assert [(run.seed, run.test.load().people[0][0]) for run in runs] == [(0, "b"), (1, "a")] * 2
    assert [{person[0] for person in run.train[0].load().people} for run in runs[:2]] == [{"a"}, {"b"}]
    with pytest.raises(InputError, match="has no train folder"):
        schedule(str(tmp_path / "s.toml"), tmp_path, Options([("p", str(sets / "a"))]))


def test_the_units_get_a_heat_map_and_the_losses_none(sets, tmp_path):
    def draw(name):
        runs = schedule(name, tmp_path, Options([(each, str(sets / each)) for each in "ab"], seeds=1)).runs
        eers = [
            Result(run.method.label, "b", 0, {("full", "eer"): n / 100}) for n, run in enumerate(runs[:-1])
        ]
        return write_heat_maps([run.method for run in runs], eers, tmp_path)

    svg, pdf = draw("ablation-units")
    text = (tmp_path / svg).read_text("utf-8")
    assert all(f">{eer}.00<" in text for eer in range(15)) and ">–<" in text and "units, place 2" in text
    assert (tmp_path / pdf).read_bytes().startswith(b"%PDF") and draw("ablation-loss") == []


def test_one_command_gives_the_costs_without_data(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("openveinnet.studies.tables.costs._SECONDS", 0)
    line = "study leave-one-out --costs --only veinattnet --only theirs --method theirs=x.npz --json --out"
    assert main([*line.split(), str(tmp_path)]) == 0
    network, stored = json.loads(capsys.readouterr().out)["costs"]
    assert network["parameters"] == 48_288 and stored["latency_ms"] is None
    assert min(network[key] for key in ("flops", "network_ms", "latency_ms", "images_per_second")) > 0
    assert "veinattnet & 48,288" in (tmp_path / "costs.tex").read_text("utf-8")
    again = [*line.replace("--only veinattnet", "").split(), str(tmp_path)]
    assert main(again) == 0
    (tmp_path / "costs.csv").write_text("mine")
    assert main(again) == 2 and (tmp_path / "costs.csv").read_text() == "mine"


def test_tables_go_to_a_folder_given_as_text(tmp_path):
    write_tables([Result("m", "a", 0, {("full", "eer"): 0.25})], "m", str(tmp_path))
    assert "25.00" in (tmp_path / "tables.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["study.json", "report.html", "summary.csv"])
def test_a_users_file_stops_a_study_before_its_runs(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["study", "intra", "--out", str(tmp_path)]) == 2
    assert f"{name} was not written by openveinnet" in capsys.readouterr().err
