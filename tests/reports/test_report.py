import base64
import codecs
import csv
import json
import os
import re
import shlex
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from openveinnet import InputError, evaluate
from openveinnet.evaluation import tsne
from openveinnet.evaluation.protocols.labels import Labels, score_genuine
from openveinnet.evaluation.record import load_evaluation
from openveinnet.reports import Table, summary, write_comparison, write_reports, write_results
from openveinnet.reports.captures_page import explain_commands
from openveinnet.reports.screen import print_tables
from tests.evaluation.made_up import make_dataset, make_templates, measure
from tests.pictures import PixelMatcher, write_fingers


def text_of(page):
    return re.sub(r'base64,[^"]*', "", page)


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    root = write_fingers(tmp_path_factory.mktemp("report") / "set", names=("<b>", "José", "secret", "=1"))
    (root / "secret" / "broken.png").write_bytes(b"")
    return evaluate(root, PixelMatcher())


@pytest.mark.slow
def test_the_report_holds_all_it_shows_and_the_captures_have_a_page_of_their_own(evaluation, tmp_path):
    write_reports(evaluation, tmp_path, pdf=True)
    page, pictures = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "captures.html"))
    assert "image/jpeg" not in page and page.count("data:image/svg") == 4
    assert not re.search("secret|José|png", text_of(page)) and "the file is empty" in page
    links = re.findall(r'(?:src|href)="([^"]*)', page)
    assert [link for link in links if not link.startswith("data:")] == ["captures.html"]
    assert evaluation.content_digest in page
    assert (tmp_path / "plots" / "det.pdf").read_bytes().startswith(b"%PDF")
    assert base64.b64encode((tmp_path / "plots" / "det.svg").read_bytes()).decode() in page
    assert pictures.count("data:image/jpeg") == 2 * 2 * (4 + 6)
    assert "secret/broken.png" in pictures and "José" in pictures and "<b>" not in pictures
    assert "rightly accepted" in pictures and "threshold 0.5000" in pictures

    (tmp_path / "plots" / "det-mine.pdf").touch()
    (tmp_path / "tables" / "verification.tex").write_text("edited")
    write_reports(evaluation, tmp_path, captures=False)
    assert not (tmp_path / "captures.html").exists()
    assert "captures.html" not in (tmp_path / "report.html").read_text("utf-8")
    assert {path.name for path in (tmp_path / "plots").glob("*.pdf")} == {"det-mine.pdf"}
    assert (tmp_path / "tables" / "verification.tex").read_text() == "edited"


@pytest.mark.slow
def test_tables_go_into_a_paper_or_a_spreadsheet(comparison):
    def rows(name):
        return list(csv.DictReader((comparison / "tables" / name).read_text("utf-8-sig").splitlines()))

    full = load_evaluation(comparison.with_name("a1")).protocols["full"]
    wanted = "poor", "full", "eer"
    (row,) = (row for row in rows("figures.csv") if (row["method"], row["protocol"], row["figure"]) == wanted)
    assert float(row["low"]) < float(row["value"]) == pytest.approx(full.eer)
    assert rf"poor & {100 * full.eer:.2f}\% &" in (comparison / "tables/methods-1-a.tex").read_text("utf-8")
    shown = rows("methods-1-a.csv")[1]
    assert (shown["EER, full"], shown["EER, full, 95% to"]) == (
        f"{full.eer:.2%}",
        f"{full.intervals.eer[1]:.2%}",
    )
    assert rows("verification-1-a-2-poor.csv")[1]["full"] == str(full.impostor) == "4416"

    (paired,) = rows("paired-comparison-1-a.csv")
    low, gap, high = (float(paired[f"EER difference{end}"]) for end in (", 95% from", "", ", 95% to"))
    assert low < gap < high < 0
    assert f"$-${-gap:.2f}" in (comparison / "tables/paired-comparison-1-a.tex").read_text("utf-8")
    for name in "paired-comparison-1-a.csv", "figures.csv":
        assert (comparison / "tables" / name).read_bytes().startswith(codecs.BOM_UTF8)


@pytest.mark.parametrize(
    ("rate", "interval", "shown"),
    [
        (6.6e-4, (1e-10, 0.0133), "0.066%\n(0.000–1.33)"),
        (0.9875, (0.9034, 0.999962), "98.75%\n(90.34–100.00)"),
        (0, (0, 3.6e-6), "0.00%\n(0.00–0.00036)"),
    ],
)
def test_an_interval_has_only_decimals_that_tell(rate, interval, shown):
    assert summary.estimate(rate, interval) == shown


def test_a_narrow_terminal_folds_no_number(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_tables([Table("Methods", ["", *"abcdef"], [["a method", *["87.50%\n(52.67–91.92)"] * 6]])])
    printed = capsys.readouterr().out
    assert printed.count("52.67") == printed.count("91.92") == 6


def test_a_worst_pair_comes_with_the_command_that_explains_it(evaluation):
    pair = evaluation.worst_pairs["genuine"][0]
    assert explain_commands(evaluation, pair) == []
    loadable = replace(evaluation, provenance=replace(evaluation.provenance, option="my model", fmr=0.01))
    (words,) = map(shlex.split, explain_commands(loadable, pair))
    assert words[1:6] == ["explain", str(pair.first.path), str(pair.second.path), "--matcher", "my model"]
    assert words[-2:] == ["--fmr", "0.01"]


def test_an_evaluation_is_stored_whole(tmp_path):
    dataset = make_dataset([3] * 20, name=os.fsdecode(b"Jos\xc3\xa9 \xff"))
    found = measure(dataset, make_templates(dataset), np.arange(60) > 0)
    write_results(found, tmp_path)
    assert found.protocols["full"].intervals and load_evaluation(tmp_path) == found


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "holds no"), ("{", "damaged"), ('{"version": 1}', "damaged"), ('{"version": 2}', "upgrade")],
)
def test_a_folder_without_an_evaluation_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "evaluation.json").write_text(content)
    with pytest.raises(InputError, match=message):
        write_comparison({"method": [tmp_path]}, tmp_path / "out")


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    root = tmp_path_factory.mktemp("comparison")
    methods = {"_$good$ <i>指": [root / "a0", root / "b0"], "poor": [root / "a1"]}
    for folder, fingers, noise in ("a0", 24, 0.5), ("a1", 24, 1.5), ("b0", 16, 0.9):
        dataset = make_dataset([4] * fingers, name=f"../{folder[0]}")
        write_results(measure(dataset, make_templates(dataset, noise)), root / folder)
    write_comparison(methods, root / "out", title="Mine", tables=[Table("Means", ["a", "b"], [["<x>", "1"]])])
    return root / "out"


def test_methods_and_datasets_come_together(comparison):
    page = text_of((comparison / "report.html").read_text("utf-8"))
    assert "&lt;x&gt;" in page and "<i>" not in page
    assert "The file cannot be read" in (comparison / "captures.html").read_text("utf-8")
    paired = page[page.index("Paired comparison") :].partition("</table>")[0]
    assert re.findall("<td>(.*?)</td>", paired)[-1] == "_$good$ &lt;i&gt;指"
    assert page[page.index("Thresholds on other datasets") :].count(">../") == 8
    words = {
        text.strip() for text in ElementTree.parse(comparison / "plots/det-1-a.svg").getroot().itertext()
    }
    assert {"_$good$ <i>指", "poor"} < words
    assert len(list((comparison / "plots").iterdir())) == 10


@pytest.mark.slow
def test_a_browser_shows_every_plot_and_fits_a_phone(comparison):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((comparison / "report.html").as_uri())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (
            page.evaluate("Math.min(...[...document.images].map(image => image.width))") > 326
        )  # 3.4 inches
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 700
        assert all(table.is_visible() for table in page.locator("table").all())


@pytest.mark.parametrize("case", ["nothing acquired", "one finger acquired", "all tied"])
def test_a_report_needs_no_measurable_figure(tmp_path, case):
    dataset = make_dataset([2] * 16)
    acquired = np.arange(32) < {"nothing acquired": 0, "one finger acquired": 2, "all tied": 32}[case]
    write_reports(measure(dataset, np.ones((32, 4), np.uint8), acquired), tmp_path)
    full = json.loads((tmp_path / "results.json").read_bytes())["protocols"]["full"]
    assert full["eer"] == (0.5 if case == "all tied" else None)
    assert "not measurable" in (tmp_path / "report.html").read_text("utf-8")


def test_tsne_shows_the_best_the_worst_and_all_fingers(monkeypatch, tmp_path):
    pytest.importorskip("sklearn")
    monkeypatch.setattr(tsne, "FINGERS", 3)
    monkeypatch.setattr(tsne, "MAX_POINTS", 25)
    dataset = make_dataset([4] * 8)
    templates = make_templates(dataset, noise=0.1)
    templates[12:] = make_templates(dataset, noise=0.4)[12:]
    templates[20:] = make_templates(dataset, noise=2)[20:]
    labels = Labels.of(dataset, np.ones(32, bool))
    embeddings = templates.view(np.int8).astype(np.float32)
    scatters = best, worst, every = tsne.lay_out(
        embeddings, labels, score_genuine(PixelMatcher(), templates, labels)
    )
    assert (set(best.fingers), set(worst.fingers)) == ({0, 1, 2}, {5, 6, 7})
    assert every.title == "All 8 fingers (24 of 32 captures)" and set(every.fingers) == set(range(8))
    points = np.array(best.points)
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert np.array_equal(nearest // 4, np.arange(12) // 4)
    write_reports(replace(measure(dataset, templates), tsne=scatters), tmp_path)
    assert "Worst 3 fingers" in (tmp_path / "plots" / "tsne.svg").read_text("utf-8")
