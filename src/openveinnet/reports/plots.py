"""The report's plots. Each fits a paper's column and needs no colour. Call these in `paper_style`."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from openveinnet.arrays import Doubles
from openveinnet.evaluation import Rates
from openveinnet.evaluation.tsne import Scatter
from openveinnet.metrics.curve import Histogram
from openveinnet.metrics.quantiles import normal_quantile as probit
from openveinnet.reports.figures import COLOURS, house_style
from openveinnet.reports.lettering import spelled_out
from openveinnet.reports.summary import percent
from openveinnet.text import printable

WIDTH = 3.4  # inches
_HEIGHT = 2.6
_LEGEND_ROW = 0.17
_MARGINS = (0.58, 0.42, 0.14, 0.2)  # left, below, right, above
_PROBIT_TICKS = (1e-7, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.999)
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^Dvp<"
_LABEL_LENGTH = 40
_TINY = 1e-12
_INK = "#1c2430"


@contextmanager
def paper_style() -> Iterator[None]:
    with house_style(), matplotlib.rc_context({"font.size": 8, "axes.titlesize": 8, "lines.linewidth": 1.3}):
        yield


def det_plot(curves: Mapping[str, Rates]) -> Figure:
    """FRR against FMR on probit axes. Rates beyond the axes, such as zero, lie on the border."""
    figure, axes = _panel("False match rate, %", "False reject rate, %", curves)
    worst = max(rates.eer or 0 for rates in curves.values())
    high = min(tick for tick in _PROBIT_TICKS if tick >= min(max(1.5 * worst, 0.5), _PROBIT_TICKS[-1]))
    left = _tick_below(min(1 / rates.impostor for rates in curves.values()))
    bottom = _tick_below(min(1 / rates.genuine for rates in curves.values()))
    axes.plot(*[probit([max(left, bottom), high])] * 2, color="#8792a2", linewidth=0.5)
    for index, (label, rates) in enumerate(curves.items()):
        fmr, fnmr = _steps(rates)
        x, y = probit(fmr.clip(_TINY, 1 - _TINY)), probit(fnmr.clip(_TINY, 1 - _TINY))
        _line(axes, np.maximum(x, probit(left)), np.maximum(y, probit(bottom)), label, index, markevery=[])
        eer = rates.eer or 0
        _line(axes, probit([max(eer, left)]), probit([max(eer, bottom)]), None, index, clip_on=False)
    for axis, low in (axes.xaxis, left), (axes.yaxis, bottom):
        crowded = probit(high) - probit(low) > 4.5
        ticks = [tick for tick in _PROBIT_TICKS if low <= tick <= high and not (crowded and tick == 1e-4)]
        axis.set_ticks(probit(ticks), [np.format_float_positional(100 * t, 5, trim="-") for t in ticks])
    axes.set(xlim=(probit(left) - 0.08, probit(high)), ylim=(probit(bottom) - 0.07, probit(high)))
    _note_the_flawless(axes, curves, top=0.96)
    return _with_legend(figure, curves)


def roc_plot(curves: Mapping[str, Rates]) -> Figure:
    """TAR against FAR, the latter on a log axis."""
    figure, axes = _panel("False accept rate, %", "True accept rate, %", curves)
    decades = min(max(int(np.ceil(np.log10(max(rates.impostor for rates in curves.values())))), 1), 6)
    lowest = 99.0
    for index, (label, rates) in enumerate(curves.items()):
        fmr, fnmr = _steps(rates)
        x, y = np.log10(fmr.clip(_TINY)), 100 * (1 - fnmr)
        _line(axes, x, y, label, index, markevery=[])
        marked = np.arange(-decades, 0) + (index + 0.5) / len(curves)
        _line(axes, marked, np.interp(marked, x[::-1], y[::-1]), None, index, linestyle="none")
        lowest = min(lowest, y[fmr <= 10.0**-decades][0])
    ticks = np.arange(-decades, 1)
    axes.set_xticks(ticks, [f"{100 * 10.0**tick:g}" for tick in ticks])
    margin = 0.04 * (100 - lowest)
    axes.set(xlim=(-decades, 0), ylim=(lowest - margin, 100 + margin))
    if not any(rates.eer for rates in curves.values()):
        _note_the_flawless(axes, curves, top=0.7)
    return _with_legend(figure, curves)


def cmc_plot(curves: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = _panel("Rank", "Searches that find their finger, %", curves)
    for index, (label, cmc) in enumerate(curves.items()):
        _line(
            axes, np.arange(1, len(cmc) + 1), 100 * np.array(cmc), label, index, markevery=len(cmc) // 8 + 1
        )
    lowest = min(99.0, 100 * min(cmc[0] for cmc in curves.values()))
    margin, ranks = 0.04 * (100 - lowest), max(map(len, curves.values()))
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(ranks, 2))
    axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= ranks)])
    axes.set_ylim(lowest - margin, 100 + margin)
    return _with_legend(figure, curves)


def score_plot(methods: Mapping[str, tuple[Histogram, float | None]]) -> Figure:
    """One panel for each method's histogram and threshold, as each has a scale of its own."""
    figure, panels = _column(len(methods), _HEIGHT, _MARGINS, xlabel="Score", ylabel="Share of pairs, %")
    for axes, (label, (histogram, threshold)) in zip(panels, methods.items(), strict=True):
        impostor, genuine = (
            100 * np.array(n) / max(sum(n), 1) for n in (histogram.impostor, histogram.genuine)
        )
        axes.stairs(impostor, histogram.edges, fill=True, color=COLOURS[1], alpha=0.45, label="impostor")
        axes.stairs(genuine, histogram.edges, color=COLOURS[0], hatch="////", linewidth=1, label="genuine")
        if threshold is not None:
            axes.axvline(threshold, color=_INK, linestyle="--", linewidth=1, label="threshold")
        axes.set(title=_short(label), ymargin=0.25)  # room for the legend
        axes.legend(loc="upper center", ncols=3, columnspacing=0.7, handlelength=1.2, handletextpad=0.4)
    return figure


def tsne_plot(scatters: Sequence[Scatter]) -> Figure:
    figure, panels = _column(len(scatters), WIDTH - 0.3, (0.05, 0.05, 0.05, 0.22))
    for axes, scatter in zip(panels, scatters, strict=True):
        _, fingers = np.unique(scatter.fingers, return_inverse=True)
        colours = matplotlib.colormaps["turbo"](0.05 + 0.9 * (fingers * 0.618034 % 1))  # spreads the hues
        size, points = float(np.clip(4000 / len(fingers), 3, 18)), np.array(scatter.points)
        for index, marker in enumerate(_MARKERS):
            own = fingers % len(_MARKERS) == index
            axes.scatter(
                points[own, 0],
                points[own, 1],
                s=size,
                c=colours[own],
                marker=marker,
                linewidths=0,
                rasterized=size < 5,
            )
        axes.set(title=scatter.title, xticks=[], yticks=[])
    return figure


def _note_the_flawless(axes: Axes, curves: Mapping[str, Rates], top: float) -> None:
    """Such a curve lies along the border, where it would pass for none."""
    lines = []
    for label, rates in curves.items():
        if rates.eer == 0:
            span = rates.intervals and rates.intervals.eer
            bound = f"EER below {percent(span[1])}" if span else f"{rates.genuine:,} genuine pairs"
            lines.append(f"{_short(label, 18)}: {bound}")
    if lines:
        text, box = (
            "\n".join(["No errors, so on the border:", *lines]),
            {"color": "white", "alpha": 0.85, "pad": 2},
        )
        axes.text(0.97, top, text, transform=axes.transAxes, ha="right", va="top", bbox=box)


def spell_out(figure: Figure) -> None:
    """For PDF, whose viewer brings no fonts: escapes in place of the characters that ours lacks."""
    for text in figure.findobj(Text):
        lines = map(spelled_out, text.get_text().split("\n"))
        text.set_text("\n".join(_short(line, _LABEL_LENGTH + 4) for line in lines))


def _panel(xlabel: str, ylabel: str, labels: Collection[str]) -> tuple[Figure, Axes]:
    """With room below for a legend, where it hides no curve."""
    legend = _LEGEND_ROW * -(-len(labels) // _legend_columns(labels)) + 0.1
    margins = _MARGINS[0], _MARGINS[1] + legend, _MARGINS[2], 0.1
    figure, (axes,) = _column(1, _HEIGHT + legend, margins, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid()
    return figure, axes


def _column(count: int, height: float, margins: Sequence[float], **labels: Any) -> tuple[Figure, list[Axes]]:
    """Laid out by hand, as Matplotlib's layout would draw everything twice."""
    figure, (left, below, right, above) = Figure((WIDTH, count * height)), margins
    places = [
        (left, row * height + below, WIDTH - left - right, height - below - above) for row in range(count)
    ]
    scale = np.tile(figure.get_size_inches(), 2)
    return figure, [figure.add_axes(tuple(place / scale), **labels) for place in np.array(places[::-1])]


def _steps(rates: Rates) -> tuple[Doubles, Doubles]:
    """FMR and FRR, on to the threshold that accepts nothing."""
    assert rates.curve
    return np.append(rates.curve.fmr, 0), np.append(rates.curve.fnmr, 1)


def _line(axes: Axes, x: ArrayLike, y: ArrayLike, label: str | None, index: int, **style: Any) -> None:
    own: dict[str, Any] = {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
        "label": None if label is None else f" {_short(label)}",  # the legend hides one that starts with `_`
    }
    axes.plot(x, y, **(own | style))


def _with_legend(figure: Figure, labels: Collection[str]) -> Figure:
    style: dict[str, Any] = {"frameon": False, "handlelength": 3.2, "handletextpad": 0.2, "columnspacing": 1}
    figure.legend(loc="lower center", ncols=_legend_columns(labels), borderaxespad=0, **style)
    return figure


def _legend_columns(labels: Collection[str]) -> int:
    longest = max(len(spelled_out(label)) for label in labels)
    return 3 if longest <= 9 else 2 if longest <= 17 else 1


def _short(label: str, most: int = _LABEL_LENGTH) -> str:
    """A model's path differs from another's at its end."""
    whole = label = printable(label)[-most - 1 :]
    while sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in label) > most:
        label = label[1:]
    return label if label == whole else f"…{label}"


def _tick_below(rate: float) -> float:
    return max((tick for tick in _PROBIT_TICKS if tick <= min(rate, 0.01)), default=_PROBIT_TICKS[0])
