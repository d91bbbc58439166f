import csv
import re
from pathlib import Path

import pytest

from openveinnet import InputError
from openveinnet.studies import Result, write_tables
from openveinnet.studies.tables.results import FULL_EER, differences

DOCS = Path(__file__).parents[2] / "docs" / "studies.md"


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_authors_runs_give_the_papers_intervals_and_table_15(shared, tmp_path, monkeypatch):
    runs = read(shared / "reference" / "paper_eers.csv")
    rows = [
        (run["method"], run["dataset"], int(run["seed"]), float(run["eer_percent"]) / 100) for run in runs
    ]
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(r"```py\n(from openveinnet.studies.*?)```", DOCS.read_text("utf-8"), re.S)[1],
        {"rows": rows},
    )
    page = (tmp_path / "tables" / "tables.md").read_text("utf-8")
    overview = next(line for line in page.splitlines() if line.startswith("| OpenVeinNet"))
    for cell in "3.17 (2.12–4.22)", "3.91 (3.02–4.80)", "7.45 (6.52–8.38)", "5.20 (4.36–6.04)":
        assert cell in overview
    assert "18.43 (15.70–21.16)" in overview
    for method, mean, holm, wilcoxon in [
        ("ArcVein", "15.17", "7.63e-06", "1.91e-06"),
        ("LGFIN", "13.05", "7.63e-06", "1.91e-06"),
        ("FV-ViT", "13.66", "7.63e-06", "1.91e-06"),
        ("VeinAttNet", "4.44", "9.54e-05", "0.000168"),
    ]:
        assert re.search(rf"\| {method} \| 20 \| {mean} \| \S+ \| {holm} \| {wilcoxon} \|", page)


def test_runs_pair_by_test_set_and_seed_and_a_fixed_method_is_not_counted_twice():
    runs = [("net", test, seed, 0.1 + seed / 100) for test in "ab" for seed in range(3)]
    runs += [("other", "a", 2, 0.2), ("other", "b", 0, 0.2), ("other", "b", 7, 0.9)]
    runs += [(name, test, None, eer) for name, eer in (("mcp", 0.3), ("wld", 0.4)) for test in "ab"]
    results = [Result(*run[:3], {FULL_EER: run[3]}) for run in runs]
    other, mcp, _ = differences(results, "net")
    assert (other.pairs, other.mean, other.holm_p) == (2, pytest.approx(0.09), 0.5)
    assert (mcp.pairs, mcp.sign_flip_p, mcp.holm_p) == (6, 2 / 64, 4 / 64)
    assert differences(results, "mcp")[-1].pairs == 2


def test_names_stay_text(tmp_path):
    names = ["=1+1", "[a]|<b>_50%&\\input{x}\nnext", "José/指"]
    write_tables([Result(name, "@set", 0, {FULL_EER: 0.125}) for name in names], names[0], tmp_path)
    rows = read(tmp_path / "runs.csv")
    assert [row["method"] for row in rows] == ["'=1+1", names[1].replace("\n", " "), names[2]]
    assert (rows[0]["dataset"], rows[0]["full_eer_percent"], rows[0]["half_eer_percent"]) == (
        "'@set",
        "12.5",
        "",
    )
    assert read(tmp_path / "summary.csv")[0]["low_percent"] == ""
    assert r"| \[a\]\|\<b\>\_50%\&\\input{x} next | 12.50 |" in (tmp_path / "tables.md").read_text("utf-8")
    latex = (tmp_path / "tables.tex").read_text("utf-8")  # so long a name is broken into two lines
    assert r"{[}a{]}\textbar{}\textless{}b\textgreater{}\_" in latex
    assert r"50\%\&\textbackslash{}input\{x\} next &" in latex


@pytest.mark.parametrize("name", ["tables.md", "tables.tex", "summary.csv", "significance.csv", "runs.csv"])
def test_a_users_file_stays_and_our_own_are_replaced(tmp_path, name):
    results = [Result("ours", "set", 0, {FULL_EER: 0.25})]
    assert write_tables(results, "ours", tmp_path) == write_tables(results, "ours", tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write_tables(results, "ours", tmp_path)
    assert (tmp_path / name).read_text() == "mine"
