"""What a report says is of the scores that it names, and no report leaks a capture."""

import csv
import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from openveinnet import evaluate
from openveinnet.evaluation.contrasts import difference_over_runs, transfer
from openveinnet.metrics import ScoreList
from openveinnet.metrics.attacks import attack_rates
from openveinnet.reports import write_comparison, write_results
from openveinnet.studies.tables.statistics import Fold, over_seeds_and_people
from openveinnet.synthetic import write_dataset
from tests.evaluation.made_up import COLUMNS, make_dataset, make_templates, measure, write_table
from tests.pictures import write_fingers
from tests.typesetting import typeset


def text(path):
    return html.unescape(re.sub(r'base64,[^"]*', "", Path(path).read_text("utf-8")))


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("openveinnet.reports.page._Page._plot", lambda *_: [])


@pytest.fixture
def theirs(rows):
    """Scores of another dataset, of 10 fingers."""
    random = np.random.default_rng(0)
    pairs = [(a, b, f"p{a}-{b}", random.normal(a == b, 0.3)) for a in range(10) for b in range(10)]
    write_table("theirs.txt", "", pairs, " ")


@pytest.mark.parametrize("first", ["", "--no-captures"])
@pytest.mark.parametrize("second", ["", "--no-captures"])
def test_no_report_holds_a_capture_and_their_page_needs_both_commands_consent(
    run, theirs, no_plots, first, second
):
    Path("set/1L/1.png").write_bytes(b"")
    run(f"evaluate set/manifest.csv --out a {first}")
    assert run(f"metrics theirs.txt --against a --out b {second}")[0]["genuine"] == 10
    for folder, shown in ("a", not first), ("b", not first and not second):
        report = text(f"{folder}/report.html")
        assert "image/jpeg" not in report and ".png" not in report
        assert Path(folder, "captures.html").exists() == ("captures.html" in report) == shown


def test_score_files_are_described_as_themselves(run, theirs, no_plots):
    run("evaluate set/manifest.csv --out a")
    run("metrics theirs.txt --against a --out b")
    first, second = re.findall("<p>(.*?)</p>", text("b/report.html"))[:2]
    assert first.startswith(
        "theirs.txt: Scores from files of 10 fingers, with 10 genuine and 90 impostor pairs"
    )
    assert second.startswith("default on set: 96 captures of 32 fingers of 16 people.")
    rows = csv.DictReader(text("b/tables/figures.csv").splitlines())
    assert {(row["method"], row["dataset"]) for row in rows} == {
        ("theirs.txt", "score files"),
        ("default", "set"),
    }


def test_the_page_says_when_fingers_stand_for_people(run, theirs, no_plots):
    lines = {"evaluate set": True, "metrics theirs.txt": True, "evaluate set/manifest.csv": False}
    for number, (line, unknown) in enumerate(lines.items()):
        run(f"{line} --out {number}")
        report = text(f"{number}/report.html")
        assert ("fingers stand for people" in report) == unknown != bool(re.search(r"of \d+ people", report))
        assert ("too narrow" in text(f"{number}/tables/verification.tex")) == unknown


def test_exported_scores_know_whether_their_people_were_known(run, rows, no_plots):
    for dataset, unknown in ("set", True), ("set/manifest.csv", False):
        run(f"evaluate {dataset} --out a --export bob-csv")
        run("metrics a/scores.csv --out b")
        assert ("fingers stand for people" in text("b/report.html")) == unknown


def test_a_fusions_worst_pair_is_explained_by_each_matcher(run, tmp_path, no_plots):
    write_dataset(tmp_path / "set", people=4, fingers=1, sessions=1, captures=2, kind="crop")
    run("evaluate set/manifest.csv --matcher wld --fuse mcp --kind crop --out out")
    page = text("out/captures.html")
    assert page.count("--matcher wld") == page.count("--matcher mcp") == page.count("<figure>") > 0
    assert "These scores are fused" in page


def test_the_threshold_for_the_eer_lies_midway_on_a_set_without_errors():
    def evaluation(genuine, impostor, name):
        scores = ScoreList(np.array(genuine + impostor), np.arange(8) < 4)
        return replace(some, dataset=name, protocols={"full": scores.rates()})

    dataset = make_dataset([2] * 2)
    some = measure(dataset, make_templates(dataset))
    clean = evaluation([0.8, 0.85, 0.9, 0.95], [0.0, 0.1, 0.15, 0.2], "clean")
    other = evaluation([0.6, 0.7, 0.75, 0.9], [0.1, 0.2, 0.3, 0.4], "other")
    found = transfer(clean, other).at_eer
    assert (found.threshold, found.fmr, found.fnmr) == (0.5, 0, 0)
    fakes = ScoreList(np.array([0.4, 0.6]), np.zeros(2, bool))
    assert attack_rates(fakes, None, clean.protocols["full"]).at_eer.iapar == 0.5


@pytest.fixture(scope="module")
def seeds():
    """Three runs of a method whose first seed was lucky, and one of a method without seeds."""
    dataset = make_dataset([4] * 24)
    runs = [
        measure(dataset, make_templates(dataset, noise, seed=n)) for n, noise in enumerate([0.3, 1.6, 1.8])
    ]
    return runs, measure(dataset, make_templates(dataset, 1.0))


def test_a_paired_comparison_is_of_all_seeds(seeds, tmp_path, no_plots):
    runs, fixed = seeds
    for number, run in enumerate([*runs, fixed]):
        write_results(run, tmp_path / str(number))
    write_comparison({"net": [tmp_path / n for n in "012"], "fixed": [tmp_path / "3"]}, tmp_path)

    def rows(name):
        return list(csv.DictReader((tmp_path / "tables" / name).read_text("utf-8-sig").splitlines()))

    mean = np.mean([run.protocols["full"].eer for run in runs])
    (paired,) = rows("paired-comparison.csv")
    assert float(paired["EER difference"]) == round(100 * (mean - fixed.protocols["full"].eer), 2)
    assert paired["Better"] == "cannot tell" and "all seeds" in text(
        tmp_path / "tables/paired-comparison.tex"
    )
    net, _ = rows("methods.csv")
    assert (net["EER, full"], net["Runs"]) == (f"{mean:.2%}", "3")
    assert "of net, in the first of 3 runs" in text(tmp_path / "tables/verification-1-net.tex")
    assert "are of fixed." in text(tmp_path / "tables/verification-2-fixed.tex")
    assert {row["run"] for row in rows("figures.csv")} == {"1", "2", "3"}


def test_the_first_seed_alone_would_mislead_and_equal_seeds_change_nothing(seeds):
    runs, fixed = seeds
    alone = difference_over_runs(runs[:1], [fixed])
    assert alone.interval[1] < 0
    assert difference_over_runs(runs[:1] * 3, [fixed]).interval == pytest.approx(alone.interval)


def test_a_report_and_a_verdict_give_one_interval_and_none_passes_100_points(seeds):
    runs, fixed = seeds
    eers = np.array(
        [[(r := run.protocols["full"]).eer, *r.intervals.resampled_eers] for run in (*runs, fixed)]
    )
    gaps = eers[1:3] - eers[3]
    mean, reach = over_seeds_and_people([Fold(gaps[:, 0], gaps[:, 1:].mean(0), fixed.people, "one")])
    assert difference_over_runs(runs[1:], [fixed]).interval == pytest.approx((mean - reach, mean + reach))
    assert difference_over_runs(runs[:2], [fixed], among=60).interval == (-1, 1)


@pytest.mark.slow
def test_every_table_of_evaluate_and_metrics_fits_a_paper(run, rows, no_plots):
    name = "runs/a-model-trained-long/seed_0/model.onnx"
    listed = [
        (*row, "dev" if row[1] <= 8 else "eval", "left" if row[2] == "L" else "right", "") for row in rows
    ]
    fakes = write_fingers(Path("set/fakes"), names=("16",))
    listed += [(f"fakes/16/{path.name}", 16, "L", 1, "eval", "left", "print") for path in fakes.glob("*/*")]
    write_table("set/manifest.csv", f"{COLUMNS},group,hand,attack", listed)
    write_results(
        evaluate(write_fingers(Path("a second dataset"), names="abcdefghij", first=50), name), "far"
    )
    run("evaluate set/manifest.csv --matcher other --out near")
    run(f"evaluate set/manifest.csv --matcher {name} --by hand --against near --against far --out one")
    run(f"evaluate set/manifest.csv --matcher {name} --fuse other --out two --export bob-csv")
    run("metrics two/scores-eval.csv --dev two/scores-dev.csv --against two --out three")
    tables = sorted(Path().glob("*/tables/*.tex"))
    kinds = (
        "attacks by-hand fusion identification listed-pairs methods paired-comparison thresholds-on-other "
    )
    for kind in (kinds + "thresholds-set-on-dev verification").split():
        assert any(table.name.startswith(kind) for table in tables), kind
    typeset(tables, Path("paper"))
