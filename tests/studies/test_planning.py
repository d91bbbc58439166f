import shutil
from collections import Counter
from pathlib import Path

import pytest

from openveinnet.cli import main
from openveinnet.datasets import Capture, Dataset
from openveinnet.errors import InputError
from openveinnet.studies.definition.study import built_in_names
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.plan.splits import development_size

EXAMPLES = Path(__file__).parents[2] / "studies"
BUILT_IN = {  # trained methods, test sets out of two, seeds
    "leave-one-out": (5, 2, 4),
    "intra": (5, 2, 5),
    "ablation-kernels": (8, 1, 4),
    "ablation-units": (16, 1, 4),
    "ablation-neighbours": (4, 1, 4),
    "ablation-loss": (6, 1, 4),
    "ablation-beta": (4, 1, 4),
    "ablation-components": (4, 1, 4),
}


def plan(study, sets, names="ab", **options):
    data = [(name, str(sets / folder)) for name, folder in zip(names, "abc", strict=False)]
    return schedule(str(study), sets / "out", Options(data, **options))


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_studies_have_the_papers_settings(name, sets):
    planned = plan(name, sets, ["FV_USM", "other"])
    trained = [run for run in planned.runs if run.train]
    labels, tests, seeds = zip(*((run.method.label, run.test.name, run.seed) for run in trained), strict=True)
    assert tuple(len(set(values)) for values in (labels, tests, seeds)) == BUILT_IN[name]
    assert len({run.folder for run in planned.runs}) == len(planned.runs)
    assert tests[0] == "FV_USM"
    reference = next(run for run in trained if run.method.label == planned.reference)
    assert reference.method.recipe == plan("intra", sets, only=["paper"]).runs[0].method.recipe
    for run in trained:
        assert run.test.sha256 not in [subset.sha256 for subset in run.train]


def test_the_example_studies_hold_what_the_docs_say(sets, tmp_path):
    for source, name in zip("abb", "abc", strict=True):
        shutil.copytree(sets / source, tmp_path / name)
    shutil.rmtree(tmp_path / "c" / "0001_1")
    names = ["sdumla", "fv-usm", "vera"]
    runs = plan(EXAMPLES / "methods.toml", tmp_path, names).runs
    recipes = [run.method.recipe for run in runs if run.train]
    assert len(runs) == 11 and {run.test.name for run in runs} == {"vera"}
    assert sorted(recipe["images"] for recipe in recipes) == [1280, 2160, 24_000, 96_000, 96_000]
    assert Counter((r["minutes"], r["epochs"], r["batch"]) for r in recipes) == {(0, 0, 32): 4, (0, 0, 8): 1}
    runs = plan(EXAMPLES / "parts.toml", tmp_path, names).runs
    assert Counter(run.method.recipe["images"] for run in runs) == {50_000: 18, 1280: 3}


@pytest.mark.parametrize(("people", "fingers", "expected"), [(123, 4, 392), (100, 6, 480), (7, 1, 5)])
def test_the_intra_database_split_keeps_people_whole(people, fingers, expected):
    captures = [Capture(Path(), str(p), f"{p}/{f}") for p in range(people) for f in range(fingers)]
    assert development_size(Dataset("set", "manifest", tuple(captures))) == expected


def test_options_shrink_a_study(sets):
    options = {"only": ["Snake=False"], "test": ["A"], "seeds": 1, "people": 3, "settings": {"images": 9}}
    planned = plan("ablation-components", sets, **options)
    assert [str(run) for run in planned.runs] == [
        f"paper snake=false graph={graph} on a, seed 0" for graph in ("false", "true")
    ]
    run = planned.runs[0]
    assert planned.reference == run.method.label
    assert len(run.test.load().people) == len(run.train[0].load().people) == 3
    assert (run.method.recipe["images"], run.method.recipe["epochs"]) == (9, 0)


def test_a_method_that_is_left_out_need_not_take_the_settings(sets):
    (run,) = plan("intra", sets, "a", only=["paper"], seeds=1, settings={"network": {"snake": False}}).runs
    assert run.method.recipe["network"]["snake"] is False


def test_a_run_is_known_by_its_settings_and_captures_wherever_they_lie(sets, tmp_path):
    def first(folder, **settings):
        return plan("intra", folder, only=["paper"], settings=settings).runs[0]

    shutil.copytree(sets, tmp_path / "moved")
    moved = first(tmp_path / "moved")
    assert first(sets).folder.name == moved.folder.name != first(sets, batch=8).folder.name
    moved.test.load().captures[0].path.write_bytes(b"other")
    assert first(tmp_path / "moved").folder != moved.folder
    with pytest.raises(InputError, match="has changed"):
        moved.test.load()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("leave-two-out", "", "no built-in study"),
        ("title = 'x'", "", "no methods"),
        ("methods = ['mcp'", "", "not valid TOML"),
        ("methods = ['mcp']\nseed = 3", "", "did you mean seeds"),
        ("methods = ['mcp']\nseeds = [1, 1]", "", "different numbers"),
        ("methods = ['mcp']\nseeds = 1_000_000_000_000", "", "from 1 to 1000"),
        ("methods = ['mcp', 'MCP']", "", "given twice"),
        ("methods = ['mpc']", "", "unknown method 'mpc'"),
        ("methods = ['absent.py:build']", "", "cannot import"),
        ("methods = ['math:pi']", "", "neither an openveinnet.Matcher"),
        ("methods = ['absent.npz']", "", "cannot read"),
        ("methods = ['mcp']\nreference = 'wld'", "", "no method 'wld'"),
        ("methods = ['mcp']\ntest = 'c'", "", "no dataset 'c'"),
        ("methods = ['mcp']\ndatasets = ['a', 'b', 'c']", "", "--data c=PATH"),
        ("method.mcp.settings.batch = 4", "", "takes no settings"),
        ("method.x.sorce = 'mcp'", "", "did you mean method.x.source"),
        ("methods = ['compact']\nvary.batch = 4", "", "must be a list"),
        ("methods = ['compact']\nvary.batch = [4, 4]", "", "given twice"),
        ("methods = ['compact']\nvary.batch = [4, 1]", "", "compact batch=1: batch must be"),
        (
            f"methods = ['compact', 'paper']\nvary = {{ batch = {[2] * 30}, epochs = {[1] * 30} }}",
            "",
            "1,000",
        ),
        ("methods = ['paper']\nseeds = 1000\nvary.batch = [2, 3, 4, 5, 6, 7]", "", "10,000 runs"),
        ("ablation-beta", "--test=a --set=loss.beta=1", "the study varies loss.beta"),
        ("intra", "--set=seed=1", "--seeds"),
        ("intra", "--set=network.snake=false", "arcvein: unknown setting"),
        ("intra", "--only=pape", "no method 'pape'"),
        ("intra", "--people=1", "too small"),
        ("intra", "--data=A=elsewhere", "given twice"),
        ("intra", "--data=c=nowhere", "no such folder"),
        ("intra", "--data==", "expected NAME=PATH"),
        ("intra", "--method=mcp=wld", "given twice"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(text, options, message, arguments, tmp_path, capsys):
    assert main(arguments(text, *options.split())) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_training_needs_other_captures_than_testing(sets):
    with pytest.raises(InputError, match="needs a dataset to train on"):
        plan("leave-one-out", sets, "a")
    with pytest.raises(InputError, match="hold the same captures"):
        schedule("leave-one-out", sets, Options([(name, str(sets / "a")) for name in "xy"]))
