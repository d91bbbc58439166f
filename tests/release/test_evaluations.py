"""Both releases' evaluations, embeddings and cost tables open whole, and their folders can be used again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from openveinnet import evaluate, load_dataset, load_matcher
from openveinnet.evaluation.contrasts import transfer
from openveinnet.evaluation.record import load_evaluation
from openveinnet.reports import write_comparison
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from tests.release.stored import SECOND, STORED, assert_kept, done


@pytest.fixture(params=[STORED, SECOND], ids=["820c6de", "2fa6634"])
def old(request):
    return shutil.copytree(request.param / "evaluation", Path("old"))


def test_an_evaluation_has_every_figure_and_gives_a_report(old):
    assert_kept(json.loads((old / "results.json").read_bytes()), load_evaluation(old).to_dict())
    write_comparison({"earlier": [old]}, "again")
    assert "16 captures of 8 fingers of 4 people" in Path("again/report.html").read_text("utf-8")


@pytest.mark.parametrize(("stored", "options"), [(STORED, ""), (SECOND, "--fuse wld")])
def test_a_new_evaluation_pairs_with_it(stored, options):
    shutil.copytree(stored / "evaluation", "old")
    (against,) = done(f"evaluate b/manifest.csv --matcher mcp {options} --against old")["against"]
    assert against["paired"]


@pytest.mark.slow
def test_a_handcrafted_matchers_thresholds_carry_over_only_with_the_same_crop():
    found = (load_evaluation(file.parent) for file in Path("study").rglob("evaluation.json"))
    stored, matcher = next(each for each in found if each.matcher == "mcp"), load_matcher("mcp")
    assert transfer(stored, evaluate("a/manifest.csv", matcher)) is None
    matcher.crop_version = 1
    assert transfer(stored, evaluate("a/manifest.csv", matcher))


def test_its_folder_takes_another_evaluation(old):
    assert list(old.glob("scores*"))
    done("evaluate b/manifest.csv --matcher wld --out old --no-captures")
    assert load_evaluation(old).matcher == "wld"
    assert not [*old.glob("scores*"), *old.glob("tables/fusion*")]


@pytest.mark.parametrize("files", ["scores.csv", "scores-4col.txt", "genuine.txt evaluation/impostor.txt"])
def test_exported_scores_give_their_figures(files):
    assert_kept({"genuine": 8, "impostor": 112, "eer": 0.0}, done(f"metrics evaluation/{files}"))


@pytest.mark.parametrize("folder", [STORED / "evaluation", SECOND], ids=["820c6de", "2fa6634"])
def test_exported_embeddings_serve_as_a_method(folder):
    matcher = StoredEmbeddings(folder / "embeddings.npz")
    templates = matcher.extraction(load_dataset("b/manifest.csv")).templates
    stored = np.load(folder / "embeddings.npz")["embeddings"]
    assert len(stored) == 16
    assert matcher.compare(templates, templates) == pytest.approx(stored @ stored.T, abs=1e-5)


@pytest.mark.slow
def test_a_cost_table_is_known_as_ours_and_keeps_its_keys(monkeypatch):
    monkeypatch.setattr("openveinnet.studies.tables.costs._SECONDS", 0)
    shutil.copytree(SECOND / "costs", "costs")
    released = json.loads(Path("costs/costs.json").read_bytes())
    now = done("study leave-one-out --only mcp --costs --out costs")
    assert_kept(released, now)
    assert json.loads(Path("costs/costs.json").read_bytes()) == now
