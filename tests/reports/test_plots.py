"""Plots tell methods apart, hide no curve, and draw a method alike in each."""

import re
from dataclasses import replace
from itertools import combinations, pairwise

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from openveinnet.reports import lettering, plots, write_reports
from openveinnet.reports.legends import looks_of
from tests.evaluation.made_up import make_dataset, make_templates, measure

DATASET = make_dataset([2] * 20)
ENDING = "/trained on everything/with a long name/seed 0/model.onnx"


@pytest.fixture(scope="module")
def flawless():
    return measure(DATASET, make_templates(DATASET, noise=0.01))


@pytest.mark.parametrize("form", ["svg", "pdf"])
@pytest.mark.parametrize(
    "names",
    [
        ("ours" + ENDING, "theirs" + ENDING),
        ("基于图网络的指静脉识别方法", "基于卷积网的指静脉识别方法"),
        tuple(f"{'RUNS/' * 30}{name}{'x' * 200}" for name in "ab"),
        ("a", "b", "c", "_d"),
    ],
)
def test_legends_tell_names_apart_and_cover_nothing(flawless, names, form):
    looks, rates = looks_of(names, form), flawless.protocols["full"]
    with plots.paper_style("".join(names)):
        for draw in plots.det_plot, plots.roc_plot:
            figure = draw(dict.fromkeys(looks.values(), rates))
            FigureCanvasAgg(figure).draw()
            shown, errorless = ([text.get_text() for text in legend.texts] for legend in figure.legends)
            assert len(set(shown)) == len(names) and not figure.axes[0].texts
            assert errorless == [f"EER below {rates.intervals.eer[1]:.2%}"] * len(names)
            boxes = [figure.axes[0].get_tightbbox(), *(each.get_window_extent() for each in figure.legends)]
            assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
            assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("pairs", [(110, 24_000), (3_600, 1_000_000), (100_000, 300_000_000)])
def test_the_labels_of_the_axes_are_whole_and_apart(flawless, pairs):
    (look,) = looks_of(["a"], "pdf").values()
    rates = {look: replace(flawless.protocols["full"], genuine=pairs[0], impostor=pairs[1])}
    with plots.paper_style():
        for figure in plots.det_plot(rates), plots.roc_plot(rates), plots.cmc_plot({look: [0.985, 1.0]}):
            FigureCanvasAgg(figure).draw()
            ticks = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
            assert figure.axes[0].get_tightbbox().x0 > 1
            assert all(left.x1 + 2 < right.x0 for left, right in pairwise(ticks))


def test_a_name_is_set_in_an_installed_font_or_else_spelled_out(monkeypatch):
    fonts = [lettering.BUNDLED / name for name in ("gone.ttf", "cmr10.ttf", "STIXGeneral.ttf")]
    monkeypatch.setattr(lettering, "_installed", lambda: fonts)
    name = "José \N{HIRAGANA LETTER NO}张"
    assert lettering.families_for(name) == ["STIXGeneral"]
    assert [lettering.drawable(name, form) for form in ("svg", "pdf")] == [name, name[:-1] + "\\u5f20"]
    assert [lettering.font_for(text) for text in ("José", name[:-1], name)] == [
        lettering.USUAL_FONT,
        fonts[2],
        None,
    ]


def test_a_method_has_one_colour_though_another_lacks_a_plot(flawless, tmp_path):
    other = replace(measure(DATASET, make_templates(DATASET)), matcher="other", matcher_digest="other")
    write_reports(replace(flawless, identification=None), tmp_path, against=[other], captures=False)

    def colour(plot):
        """Of the legend's line that stands before the name."""
        svg = (tmp_path / "plots" / f"{plot}.svg").read_text("utf-8")
        return re.findall(r"stroke: (#\w+)", svg[: svg.index(">other<")])[-1]

    assert colour("cmc") == colour("det") == colour("roc") == "#d55e00"
