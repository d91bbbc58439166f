import re
import shutil
from pathlib import Path

import pytest

from openveinnet.cli import main
from openveinnet.datasets import Capture, Dataset
from openveinnet.studies.definition.study import built_in_names
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.plan.splits import development_size
from openveinnet.studies.tables.design import design_warning
from openveinnet.support.errors import InputError

BUILT_IN = {  # trained methods, test sets out of two, seeds
    "leave-one-out": (5, 2, 4),
    "intra": (5, 2, 5),
    "ablation-kernels": (8, 1, 10),
    "ablation-units": (16, 1, 10),
    "ablation-neighbours": (4, 1, 8),
    "ablation-loss": (6, 1, 8),
    "ablation-beta": (4, 1, 8),
    "ablation-components": (4, 1, 8),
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
    # The paper's four seeds are meant for its five test sets, and here there are two.
    assert (design_warning(planned) is None) == (name != "leave-one-out")
    reference = next(run for run in trained if run.method.label == planned.reference)
    assert reference.method.recipe == plan("intra", sets, only=["paper"]).runs[0].method.recipe
    for run in trained:
        assert run.test.sha256 not in [subset.sha256 for subset in run.train]


def test_a_design_that_cannot_reach_significance_is_told_how_many_seeds_it_needs(
    sets, arguments, in_process, capsys
):
    for seeds, warned in (4, True), (6, True), (7, False):
        assert main(arguments("ablation-components", f"--seeds={seeds}", "--dry-run")) == 0
        assert ("cannot reach significance" in (printed := capsys.readouterr().err)) == warned
        assert ("use --seeds 7" in printed) == warned
    two = plan("ablation-components", sets, seeds=4, only=["graph=true"])
    assert "below 0.125; use --seeds 6" in design_warning(two)


@pytest.mark.parametrize(
    ("keys", "options", "warning"),
    [
        ("seeds = 2", {}, None),  # two seeds on two sets could never pass Holm's correction
        ("seeds = 1", {}, "one seed gives no interval"),
        ("seeds = 9", {"people": 7}, "needs 8 people to test on, and a has 7"),
        ("seeds = 9\nprotocol = 'listed'\ntest = 'a'\npairs.a = 'pairs.txt'", {}, "a listed protocol"),
    ],
)
def test_a_study_of_claims_is_warned_only_of_what_leaves_them_untested(
    keys, options, warning, sets, tmp_path
):
    (tmp_path / "pairs.txt").write_text("0001_1/1_1.png 0001_1/1_2.png\n0001_1/1_1.png 0002_1/1_2.png")
    claim = "claim = [{ title = 'Smaller', compare = [{ better = 'compact', than = 'paper' }] }]"
    (tmp_path / "s.toml").write_text(f"methods = ['compact', 'paper', 'mcp']\n{claim}\n{keys}")
    found = design_warning(plan(tmp_path / "s.toml", sets, **options))
    assert warning in found if warning else found is None


def test_the_manuals_first_study_can_reach_significance(sets, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "studies.md").read_text("utf-8")
    (tmp_path / "first.toml").write_text(re.search(r"# first.toml.*?(?=```)", page, re.S)[0])
    assert design_warning(plan(tmp_path / "first.toml", sets, ["sdumla", "vera"], floors=True)) is None


def test_any_study_can_show_the_floors(sets):
    runs = plan("ablation-beta", sets, only=["beta=0.3"], seeds=1, floors=True).runs
    assert [run.method.label for run in runs] == ["paper beta=0.3", "brightness", "pixels"]


def test_each_test_set_can_name_what_trains_for_it(sets, tmp_path):
    for source, name in zip("abb", "abc", strict=True):
        shutil.copytree(sets / source, tmp_path / name)
    shutil.rmtree(tmp_path / "c" / "0001_1")
    (tmp_path / "s.toml").write_text("methods = ['compact']\ntrain = { a = ['c'], B = ['a'] }")
    runs = plan(tmp_path / "s.toml", tmp_path, "abc").runs
    assert [(run.test.name, [each.name for each in run.train]) for run in runs] == [
        ("a", ["c"]),
        ("b", ["a"]),
    ]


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
        ("methods = ['mcp']\ntrain.a = ['a']", "", "cannot train for itself"),
        ("methods = ['mcp']\nprotocol = 'listed'", "", "a states no protocol"),
        ("methods = ['mcp']\npairs.a = 'x.csv'", "", 'needs protocol = "listed"'),
        ("methods = ['mcp', 'wld']\nmethod.x.fuse = ['mcp', 'wld']", "", 'needs protocol = "listed"'),
        ("methods = ['mcp']\nprotocol = 'listed'\nmethod.x.fuse = ['mcp', 'x']", "", "no fusions themselves"),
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
