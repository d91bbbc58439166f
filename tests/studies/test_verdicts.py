"""Committed figures, and the verdicts that they give."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from openveinnet.cli import main
from openveinnet.studies import Result
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.tables.results import FULL_EER
from openveinnet.studies.tables.run_files import kept_results, read_runs, runs_csv
from openveinnet.studies.tables.statistics import Fold, over_seeds_and_people

ROOT = Path(__file__).parents[2]
FILES = [ROOT / "studies" / name for name in ("claims.toml", "full-size.toml")]
STUDY = """
datasets = ["a", "b"]
seeds = 4
results = "figures.csv"
method = { ours.source = "paper", theirs.source = "paper", mcp = {} }

[[claim]]
title = "Ours wins"
compare = [%s]
"""


def runs(method, eer, seeds=range(4), by_seed=0.001, by_people=0.001, **more):
    random = np.random.default_rng(list(method.encode()))
    hard_people = np.random.default_rng(0).normal(0, 0.03, 500)  # which all methods meet alike
    for test in "ab":
        people = hard_people + random.normal(0, by_people, 500)
        for seed in seeds:
            own = eer + by_seed * (-1) ** (seed or 0)
            yield Result(
                method, test, seed, {FULL_EER: own}, people=20, resampled_eers=tuple(own + people), **more
            )


@pytest.fixture
def judge(tmp_path, capsys):
    def give(*results, compare='{ better = "ours", than = "theirs", claimed = 3 }', status=0, study=STUDY):
        (tmp_path / "s.toml").write_text(study % compare)
        (tmp_path / "figures.csv").write_text(runs_csv([run for some in results for run in some]), "utf-8")
        assert main(["verdicts", str(tmp_path / "s.toml"), "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)["claims"][0]

    return give


@pytest.mark.parametrize(
    ("theirs", "verdict"),
    [
        ({"eer": 0.13}, "holds"),
        ({"eer": 0.07}, "does not hold"),
        ({"eer": 0.10}, "does not hold"),  # there is no gain, and surely none of three points
        ({"eer": 0.12, "by_seed": 0.04}, "too small to tell"),
        ({"eer": 0.12, "by_people": 0.03}, "too small to tell"),
        ({"eer": 0.30, "seeds": range(3)}, "untested"),
        ({"eer": 0.30, "converged": False}, "untested"),
    ],
)
def test_a_verdict_needs_every_run_and_heeds_both_seeds_and_people(theirs, verdict, judge):
    [finding] = (ruling := judge(runs("ours", 0.1), runs("theirs", **theirs)))["findings"]
    assert ruling["verdict"] == verdict
    assert finding["effect"] == pytest.approx(100 * theirs["eer"] - 10)


def test_an_unfinished_comparison_shows_only_the_seeds_that_both_sides_have(judge):
    [finding] = judge(runs("ours", 0.1, by_seed=0.05), runs("theirs", 0.2, [0], by_seed=0))["findings"]
    assert (finding["verdict"], finding["reason"]) == ("untested", "10 of 16 runs")
    assert finding["effect"] == pytest.approx(5)


def test_the_interval_of_a_single_seed_is_marked_as_over_people_only(judge, tmp_path, capsys):
    def finding(seeds):
        return judge(runs("ours", 0.1, by_seed=0.05), runs("theirs", 0.2, seeds, by_seed=0))["findings"][0]

    two, one = finding([0, 1]), finding([0])
    assert one["people_only"] and not two["people_only"]
    assert two["interval"][0] < one["interval"][0] < one["effect"] < one["interval"][1] < two["interval"][1]
    assert main(["verdicts", str(tmp_path / "s.toml")]) == 0
    assert " (people only) | 5.00 / 5.00 | untested: 10 of 16 runs |" in capsys.readouterr().out


def test_a_gain_on_one_test_set_does_not_hide_a_loss_on_the_other(judge, tmp_path, capsys):
    worse_on_a = [run for run in runs("theirs", 0.2) if run.test == "a"]
    better_on_b = [run for run in runs("theirs", 0.08) if run.test == "b"]
    [finding] = judge(runs("ours", 0.1), worse_on_a, better_on_b)["findings"]
    assert finding["by_test_set"] == pytest.approx({"a": 10, "b": -2})
    assert main(["verdicts", str(tmp_path / "s.toml")]) == 0
    page = capsys.readouterr().out
    assert "| On a / b |" in page and "| 10.00 / -2.00 |" in page


def test_a_method_with_fewer_seeds_is_judged_on_those_and_on_all_of_them(judge):
    study = STUDY.replace('theirs.source = "paper"', 'theirs = { source = "paper", seeds = 3 }')

    def finding(seeds):
        ours = *runs("ours", 0.1, range(3), by_seed=0), *runs("ours", 0.9, [3])
        return judge(ours, runs("theirs", 0.2, seeds, by_seed=0), study=study)["findings"][0]

    assert finding(range(3))["verdict"] == "holds"
    assert finding(range(4))["effect"] == pytest.approx(10)
    assert finding(range(2))["reason"] == "12 of 14 runs"
    assert "method.theirs.seeds" in judge(study=study.replace("seeds = 3", "seeds = 1"), status=2)


def test_a_claim_is_judged_while_the_runs_of_another_are_missing(judge, tmp_path, capsys):
    other = '[[claim]]\ntitle = "Later"\ncompare = [{ better = "ours", than = "later" }]'
    study = STUDY.replace("{ ours", '{ later.source = "paper", ours') + other
    refuses_all = [Result("mcp", test, None, {}, failed_to_acquire=1200) for test in "ab"]
    results = runs("ours", 0.1), runs("theirs", 0.2), runs("later", 0.01, [0], by_seed=0), refuses_all
    assert judge(*results, study=study)["verdict"] == "holds"
    assert main(["verdicts", str(tmp_path / "s.toml")]) == 0
    page = capsys.readouterr().out
    assert "| 2. Later | untested |" in page and "have no rank: later." in page
    assert "| later | 1.00 | 1.00 | 0 / 0 | – | – |" in page and "| mcp | – | – | 1,200 / 1,200 |" in page
    assert re.search(r"^\| ours \| 10.00 .* \| 1 \|$", page, re.MULTILINE)


def test_two_test_sets_of_the_same_networks_do_not_count_each_seed_twice(judge):
    def interval(*tests, train):
        study = STUDY.replace('"b"]', f'"b", "c", "d"]\ntest = {list(tests)}\ntrain = {{ {train} }}')
        results = runs("ours", 0.1, by_seed=0, by_people=0), runs("theirs", 0.2, by_seed=0.04, by_people=0)
        return judge(*results, study=study)["findings"][0]["interval"]

    alone = interval("a", train="a = ['c']")
    assert interval("a", "b", train="a = ['c'], b = ['c']") == pytest.approx(alone, abs=0.01)
    assert interval("a", "b", train="a = ['c'], b = ['d']")[0] > alone[0] + 3


def test_runs_go_claim_by_claim_and_seed_by_seed(sets, tmp_path):
    text = STUDY.replace("{ ours", '{ later.source = "paper", ours') % '{ better = "ours", than = "theirs" }'
    (tmp_path / "s.toml").write_text(text)
    planned = schedule(str(tmp_path / "s.toml"), tmp_path, Options([(n, str(sets / n)) for n in "ab"]))
    order = [(run.method.label, run.test.name, run.seed) for run in planned.in_working_order()]
    pairs = [(name, test, seed) for seed in range(4) for test in "ab" for name in ("ours", "theirs")]
    assert order[:18] == [("mcp", "a", None), ("mcp", "b", None), *pairs]
    assert {name for name, _, _ in order[18:]} == {"later"}


def test_one_refuted_comparison_refutes_a_claim_and_a_fixed_method_pairs_with_every_seed(judge):
    both = '{ better = "ours", than = "theirs" }, { better = "ours", than = "MCP" }'
    ruling = judge(runs("ours", 0.1), runs("mcp", 0.02, [None], by_seed=0), compare=both)
    assert ruling["verdict"] == "does not hold" and ruling["findings"][0]["reason"] == "8 of 16 runs"
    assert ruling["findings"][1]["effect"] == pytest.approx(-8)


def test_sums_of_methods_compare_two_gains(judge):
    results = runs("ours", 0.1), runs("theirs", 0.2), runs("mcp", 0.23, [None], by_seed=0)
    ruling = judge(*results, compare='{ better = ["ours", "mcp"], than = ["theirs", "theirs"] }')
    assert ruling["findings"][0]["effect"] == pytest.approx(10 - 3)


@pytest.mark.parametrize(
    ("compare", "message"),
    [
        ('{ better = "ours", than = "thiers" }', "no method 'thiers'"),
        ('{ better = "ours" }', "compare.0.than is missing"),
        ('{ better = "ours", than = "mcp", claims = 1 }', "claims is unknown"),
        ('{ better = "ours", than = "mcp", claimed = -1 }', "greater than 0"),
        ('{ better = "ours", than = ["mcp", "theirs"] }', "as many methods"),
    ],
)
def test_a_bad_claim_is_named(compare, message, judge):
    assert message in judge(compare=compare, status=2)


def test_runs_on_other_captures_are_not_compared(judge):
    assert "same captures" in judge(runs("ours", 0.1), runs("theirs", 0.2, dataset_digest="ff"), status=2)


def test_the_interval_covers_the_truth_where_one_over_seeds_alone_would_not():
    random, covered, by_seeds_alone = np.random.default_rng(0), 0, 0
    for _ in range(300):
        folds = []
        for people in 15, 20:
            gaps = random.normal(0, 6, people) + random.normal(0, 1, (4, 1))
            drawn = random.integers(people, size=(200, people))
            folds.append(Fold(gaps.mean(1), gaps.mean(0)[drawn].mean(1), people, training=people))
        mean, reach = over_seeds_and_people(folds)
        covered += abs(mean) <= reach
        without = [Fold(fold.by_seed, np.zeros(1), fold.people, fold.training) for fold in folds]
        by_seeds_alone += abs(mean) <= over_seeds_and_people(without)[1]
    assert by_seeds_alone < 0.7 * 300 < 0.93 * 300 < covered < 0.995 * 300


def test_figures_are_kept_as_runs_end_and_another_machine_skips_them(
    sets, tmp_path, in_process, capsys, monkeypatch
):
    (tmp_path / "s.toml").write_text("test = 'a'\nresults = 'kept/s.csv'\nmethods = ['pixels', 'brightness']")
    line = ["study", str(tmp_path / "s.toml"), f"--data=a={sets / 'a'}", "--json", "--out"]
    kept = tmp_path / "kept" / "s.csv"
    with monkeypatch.context() as patch:
        patch.setattr("openveinnet.matchers.handcrafted.floors.Brightness.compare", interrupt)
        assert main([*line, str(tmp_path / "lost")]) == 130
    [first] = read_runs(kept)
    assert (first.method, first.people, len(first.resampled_eers)) == ("pixels", 10, 500)

    shutil.rmtree(tmp_path / "lost")
    capsys.readouterr()
    assert main([*line, str(tmp_path / "new")]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert [path.name.split("_")[0] for path in (tmp_path / "new" / "runs").iterdir()] == ["brightness"]
    assert (summary[0]["method"], summary[0]["mean"]) == ("pixels", first.figures[FULL_EER])
    assert read_runs(kept)[::-1] == read_runs(tmp_path / "new" / "runs.csv")

    before = kept.read_bytes()
    assert main([*line, str(tmp_path / "trial"), "--people=4"]) == 0
    line[2] = f"--data=a={sets / 'b'}"
    assert main([*line, str(tmp_path / "other")]) == 2 and "other captures" in capsys.readouterr().err
    assert kept.read_bytes() == before
    kept.write_text("my;own\n1;2")
    assert main([*line, str(tmp_path / "other")]) == 2 and kept.read_text() == "my;own\n1;2"


def interrupt(*_):
    raise KeyboardInterrupt


def test_the_page_holds_what_the_committed_figures_give(tmp_path):
    page = Path(shutil.copy(ROOT / "docs" / "claims.md", tmp_path))
    text = page.read_text("utf-8")
    page.write_text(re.sub(r"^\|.*\d\. .*\n", "", text, flags=re.MULTILINE), "utf-8")
    assert main(["verdicts", *map(str, FILES), "--page", str(page)]) == 0
    assert page.read_text("utf-8") == text


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_committed_figures_are_of_the_runs_that_the_file_plans(file, shared, tmp_path):
    names = re.search(r"datasets = (.*)", file.read_text("utf-8"))[1]
    planned = schedule(
        str(file), tmp_path, Options([(n, str(shared / "data" / n)) for n in json.loads(names)])
    )
    assert kept_results(planned.results, planned.runs).keys() <= {run.key for run in planned.runs}
