import json
from pathlib import Path

import pytest

from openveinnet import evaluate
from openveinnet.evaluation import Export, out_folder
from openveinnet.evaluation.record import load_evaluation
from openveinnet.reports import write_reports, write_results

pytestmark = pytest.mark.usefixtures("rows", "no_page")


def names():
    return {path.name for path in Path("out").iterdir()} - {out_folder.LEDGER_FILE}


@pytest.mark.parametrize("has_ledger", [True, False])
def test_another_matchers_files_go_and_the_users_stay(run, has_ledger):
    run("evaluate set --out out --export pyeer,bob-csv,bob-4col")
    Path("out/notes.txt").write_text("mine")
    if not has_ledger:
        Path("out", out_folder.LEDGER_FILE).unlink()
    found, err = run("evaluate set --out out --matcher other")
    assert found["matcher"] == "other" and "removing out/genuine.txt" in err
    assert names() == {"notes.txt", "results.json", "evaluation.json"}


def test_a_command_can_be_repeated_and_exports_of_the_same_scores_add_up(run):
    for options in "--export pyeer", "--export pyeer", "--export bob-csv --fmr 0.1", "":
        assert "removing" not in run(f"evaluate set --out out {options}")[1]
    assert names() == {"genuine.txt", "impostor.txt", "scores.csv", "results.json", "evaluation.json"}


def test_an_export_outlives_its_measurement_into_the_same_folder(run):
    run("evaluate set --out out --export pyeer,bob-csv")
    before = names()
    assert run("metrics out/scores.csv --out out") == run("metrics out/scores.csv --out out")
    assert names() == before
    run("evaluate set --out out --matcher other")
    assert names() == {"results.json", "evaluation.json"}


@pytest.mark.parametrize("name", ["results.json", "evaluation.json", "report.html", "genuine.txt"])
@pytest.mark.parametrize("was_ours", [True, False])
def test_a_file_of_the_users_is_not_replaced(run, name, was_ours):
    line = "evaluate set --out out --export pyeer"
    run(line) if was_ours else Path("out").mkdir()
    Path("out", name).write_text('{"version": 1}')
    status, err = run(line)
    assert status == 2 and name in err and Path("out", name).read_text() == '{"version": 1}'


def test_a_changed_export_is_not_removed(run):
    run("evaluate set --out out --export pyeer")
    Path("out/genuine.txt").write_text("mine now")
    assert run("evaluate set --out out --matcher other")[1].count("leaving out/genuine.txt") == 1
    assert names() == {"genuine.txt", "results.json", "evaluation.json"}


@pytest.mark.parametrize("writes", range(4))
def test_a_run_that_is_cut_short_can_be_repeated(monkeypatch, writes):
    first, second = evaluate("set"), evaluate("set", "other")
    write_results(first, "out")
    left, write = iter(range(writes)), out_folder.atomic_write
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(out_folder, "atomic_write", lambda *file: (next(left), write(*file)))
        write_results(second, "out")
    write_results(second, "out")
    assert load_evaluation("out") == second


def test_a_ledger_reaches_nothing_outside_its_folder():
    write_results(evaluate("set"), "out")
    Path("results.json").write_bytes(Path("out/results.json").read_bytes())
    ledger = Path("out", out_folder.LEDGER_FILE)
    content = json.loads(ledger.read_text())
    content["files"] += [entry | {"name": f"../{entry['name']}"} for entry in content["files"]]
    ledger.write_text(json.dumps(content))
    write_results(evaluate("set", "other"), "out")
    assert Path("results.json").exists()


def test_paths_may_be_strings():
    write_reports(evaluate("set", export=Export("out", ["pyeer"])), "out")
    assert names() == {"genuine.txt", "impostor.txt", "results.json", "evaluation.json"}


def test_changed_files_are_not_paired_but_older_evaluations_still_are(run):
    run("evaluate set --out out")
    Path("set/2R/2.png").write_bytes(Path("set/9L/1.png").read_bytes())
    found, err = run("evaluate set --matcher other --against out")
    assert found["against"][0]["paired"] is None and "files have changed" in err
    record = json.loads(Path("out/evaluation.json").read_text())
    del record["content_digest"]
    Path("out/evaluation.json").write_text(json.dumps(record))
    assert run("evaluate set --matcher other --against out")[0]["against"][0]["paired"]
