"""A finished study is not run again, wherever it lies now."""

import csv
import json
from pathlib import Path

import pytest

from tests.release.stored import FIRST_MODEL, STORED, STUDY, assert_kept, done

BUILT_IN = ["leave-one-out", "ablation-kernels", "ablation-units", "ablation-neighbours", "ablation-loss"]
BUILT_IN += ["ablation-beta", "ablation-components"]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_run_is_found_finished():
    runs = done(f"{STUDY} --dry-run")["runs"]
    assert len(runs) == 8 and all(run["finished"] and Path("study", run["folder"]).is_dir() for run in runs)


@pytest.mark.slow
def test_default_stays_the_model_that_the_study_recorded_also_on_another_test_set():
    runs = done(f"{STUDY} --test a --method newest=embedding --only embedding --only newest")["runs"]
    assert [run["record"]["model_sha256"] == FIRST_MODEL[1] for run in runs] == [True, False]


@pytest.mark.slow
def test_repeating_the_command_only_writes_the_same_tables():
    for path in Path("study").glob("*.*"):
        path.unlink()
    released = json.loads((STORED / "study/study.json").read_bytes())
    assert_kept(released, done(STUDY))
    assert_kept(released, json.loads(Path("study/study.json").read_bytes()))
    assert files(Path("study/runs")) == files(STORED / "study/runs")
    for name in "summary.csv", "significance.csv", "runs.csv":
        assert_kept(rows(STORED / "study" / name), rows(Path("study", name)), name)
    assert all(Path("study", name).stat().st_size for name in ("tables.md", "tables.tex", "report.html"))


@pytest.mark.slow
def test_runs_that_were_cut_short_end_in_their_folders_with_the_same_figures():
    """Among them are a trained one, one on exported embeddings, and a user's own method."""
    records = [path for path in Path("study/runs").glob("*/run.json") if "seed1" not in path.parent.name]
    records = [path for path in records if not path.parent.name.startswith(("default", "embedding"))]
    for path in records:
        path.unlink()
    done(STUDY)
    assert len(records) == 5
    for path in records:
        released = json.loads((STORED / path).read_bytes())
        assert_kept(released | {"versions": {}}, json.loads(path.read_bytes()), str(path))


@pytest.mark.parametrize("name", [*BUILT_IN, "intra"])
def test_built_in_studies_keep_their_names(name):
    line = STUDY.replace("study.toml", name)
    [listed] = done(f"{line} --method trained=model --only trained --test b --dry-run")["runs"]
    assert listed["finished"] == (name != "intra")  # which tests on only a part of b
