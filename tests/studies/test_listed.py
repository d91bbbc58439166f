"""Studies on a listed protocol, with fusion."""

import json
import re

import pytest

from openveinnet import evaluate
from openveinnet.cli import main
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.studies.tables.run_files import read_runs

STUDY = """
protocol = "listed"
seeds = 2
methods = ["fv-vit", "pixels", "both"]
settings = { images = 16, batch = 8, network.height = 32, network.width = 64 }
method.both.fuse = ["fv-vit", "pixels"]
"""
GROUPS = ["train"] * 4 + ["dev"] * 3 + ["eval"] * 3


@pytest.fixture
def manifest(sets, tmp_path):
    rows = ["path,finger,group"]
    for finger, group in zip(sorted((sets / "a").iterdir()), GROUPS, strict=True):
        rows += [f"{path},{finger.name},{group}" for path in finger.glob("*.png")]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    return tmp_path / "a.csv"


@pytest.mark.slow
def test_hter_over_seeds_with_a_fusion_needs_no_script(manifest, tmp_path, in_process, capsys):
    (tmp_path / "s.toml").write_text(STUDY)
    out = tmp_path / "out"
    line = [
        "study",
        str(tmp_path / "s.toml"),
        f"--data=a={manifest}",
        f"--out={out}",
        "--kind=crop",
        "--json",
    ]
    assert main(line) == 0
    found = json.loads(capsys.readouterr().out)
    hters = {
        row["method"]: row for row in found["summary"] if (row["protocol"], row["figure"]) == ("eval", "hter")
    }
    assert [hters[name]["count"] for name in ("fv-vit", "pixels", "both")] == [2, 1, 2]
    assert found["runs"][0]["record"]["train"][0]["captures"] == 8

    fused = evaluate(manifest, out / found["runs"][1]["folder"], fuse=["pixels"], pairs=manifest, kind="crop")
    results = read_runs(out / "runs.csv")
    assert results[-1].figures["eval", "hter"] == pytest.approx(fused.dev_eval["eer"].eval.rates["hter"])
    assert found["runs"][-1]["record"]["dev_eval"]["eer"]["threshold"] == fused.dev_eval["eer"].threshold
    tested = next(each for each in found["significance"] if each["method"] == "both")
    assert tested["mean"] == pytest.approx(hters["both"]["mean"] - hters["fv-vit"]["mean"])

    page = (out / "tables.md").read_text("utf-8")
    assert "## HTER, evaluation group" in page and "| HTER | FMR | FNMR |" in page
    # Sixteen images teach nothing, so the network and its fusion are marked, and have no rank.
    ranks = re.findall(r"^\| (.+?) \| [^|]+ \| [^|]+ \| (\S+) \|$", page.split("## ")[1], re.MULTILINE)
    assert ranks[2:] == [(r"fv-vit \*", "–"), ("pixels", "1"), (r"both \*", "–")]
    assert main(line) == 0


@pytest.mark.parametrize(("limited", "networks"), [("fv-vit", [5, 3]), ("both", [5, 3, 8])])
def test_a_fusion_takes_no_more_seeds_than_it_or_a_member_may(limited, networks, manifest, tmp_path):
    text = STUDY.replace("seeds = 2", "seeds = [5, 3, 8]") + f"method.{limited}.seeds = 2"
    (tmp_path / "s.toml").write_text(text)
    runs = schedule(str(tmp_path / "s.toml"), tmp_path, Options([("a", str(manifest))])).runs
    seeds = {name: [run.seed for run in runs if run.method.label == name] for name in ("fv-vit", "both")}
    assert seeds == {"fv-vit": networks, "both": [5, 3]}


def test_a_list_of_pairs_leaves_its_people_out_of_training_and_an_edit_makes_new_runs(sets, tmp_path):
    def first(people, train=""):
        lines = [f"{one}/1_1.png {other}/1_2.png" for one in people for other in people]
        (tmp_path / "pairs.txt").write_text("\n".join(lines))
        text = f"protocol = 'listed'\ntest = 'a'\nmethods = ['compact']\npairs.a = 'pairs.txt'\n{train}"
        (tmp_path / "s.toml").write_text(text)
        options = Options([(name, str(sets / name)) for name in "ab"])
        return schedule(str(tmp_path / "s.toml"), tmp_path, options).runs[0]

    people = ["0001_1", "0002_1"]
    run = first(people)
    assert [(subset.name, len(subset.load().people)) for subset in run.train] == [("b", 10), ("a", 8)]
    assert not set(people) & set(run.train[1].load().people)
    for name in "ab":
        assert [subset.name for subset in first(people, f"train.a = ['{name}']").train] == [name]
    assert first(people, "train.a = ['b']").key != first([*people, "0003_1"], "train.a = ['b']").key
