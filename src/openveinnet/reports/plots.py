"""The report's plots. Each fits a paper's column and needs no colour. Call these in `paper_style`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from openveinnet.compute.arrays import Doubles
from openveinnet.evaluation import Rates
from openveinnet.evaluation.tsne import Scatter
from openveinnet.metrics.curve import Histogram
from openveinnet.metrics.quantiles import normal_quantile as probit
from openveinnet.reports.figures import COLOURS, house_style
from openveinnet.reports.legends import MARKERS, Look, length
from openveinnet.reports.summary import percent

WIDTH = 3.4  # inches
_HEIGHT = 2.6
_TEXT_LINE, _LEGEND_GAP = 0.135, 0.055
_MARGINS = (0.64, 0.42, 0.14, 0.2)  # left, below, right, above
_PROBIT_TICKS = (1e-7, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.999)
_TINY = 1e-12
_INK = "#1c2430"


@contextmanager
def paper_style(names: str = "") -> Iterator[None]:
    smaller: dict[Any, Any] = {"font.size": 8, "axes.titlesize": 8, "lines.linewidth": 1.3}
    with house_style(names), matplotlib.rc_context(smaller):
        yield


def det_plot(curves: Mapping[Look, Rates]) -> Figure:
    """FRR against FMR on probit axes. Rates beyond the axes, such as zero, lie on the border."""
    figure, axes = _panel("False match rate, %", "False reject rate, %", curves, _flawless(curves))
    worst = max(rates.eer or 0 for rates in curves.values())
    high = min(tick for tick in _PROBIT_TICKS if tick >= min(max(1.5 * worst, 0.5), _PROBIT_TICKS[-1]))
    left = _tick_below(min(1 / rates.impostor for rates in curves.values()))
    bottom = _tick_below(min(1 / rates.genuine for rates in curves.values()))
    axes.plot(*[probit([max(left, bottom), high])] * 2, color="#8792a2", linewidth=0.5)
    for look, rates in curves.items():
        fmr, fnmr = _steps(rates)
        x, y = probit(fmr.clip(_TINY, 1 - _TINY)), probit(fnmr.clip(_TINY, 1 - _TINY))
        axes.plot(np.maximum(x, probit(left)), np.maximum(y, probit(bottom)), markevery=[], **look.style)
        eer = rates.eer or 0
        axes.plot(probit([max(eer, left)]), probit([max(eer, bottom)]), clip_on=False, **look.style)
    for axis, low in (axes.xaxis, left), (axes.yaxis, bottom):
        crowded = probit(high) - probit(low) > 4
        ticks = [tick for tick in _PROBIT_TICKS if low <= tick <= high and not (crowded and tick == 1e-4)]
        axis.set_ticks(probit(ticks), [np.format_float_positional(100 * t, 5, trim="-") for t in ticks])
    axes.set(xlim=(probit(left) - 0.08, probit(high)), ylim=(probit(bottom) - 0.07, probit(high)))
    return figure


def roc_plot(curves: Mapping[Look, Rates]) -> Figure:
    """TAR against FAR, the latter on a log axis."""
    figure, axes = _panel("False accept rate, %", "True accept rate, %", curves, _flawless(curves))
    decades = min(max(int(np.ceil(np.log10(max(rates.impostor for rates in curves.values())))), 1), 6)
    lowest = 99.0
    for index, (look, rates) in enumerate(curves.items()):
        fmr, fnmr = _steps(rates)
        x, y = np.log10(fmr.clip(_TINY)), 100 * (1 - fnmr)
        axes.plot(x, y, markevery=[], **look.style)
        marked = np.arange(-decades, 0) + (index + 0.5) / len(curves)
        axes.plot(marked, np.interp(marked, x[::-1], y[::-1]), linewidth=0, **look.style)
        lowest = min(lowest, y[fmr <= 10.0**-decades][0])
    ticks = np.arange(-decades, 1)
    axes.set_xticks(ticks, [f"{100 * 10.0**tick:g}" for tick in ticks])
    margin = 0.04 * (100 - lowest)
    axes.set(xlim=(-decades, 0), ylim=(lowest - margin, 100 + margin))
    return figure


def cmc_plot(curves: Mapping[Look, Sequence[float]]) -> Figure:
    figure, axes = _panel("Rank", "Searches that find their finger, %", curves, {})
    for look, cmc in curves.items():
        axes.plot(np.arange(1, len(cmc) + 1), 100 * np.array(cmc), markevery=len(cmc) // 8 + 1, **look.style)
    lowest = min(99.0, 100 * min(cmc[0] for cmc in curves.values()))
    margin, ranks = 0.04 * (100 - lowest), max(map(len, curves.values()))
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(ranks, 2))
    axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= ranks)])
    axes.set_ylim(lowest - margin, 100 + margin)
    return figure


def score_plot(methods: Mapping[Look, tuple[Histogram, float | None]]) -> Figure:
    """One panel for each method's histogram and threshold, as each has a scale of its own."""
    title = _TEXT_LINE * (max(look.lines for look in methods) - 1)
    margins = *_MARGINS[:3], _MARGINS[3] + title
    figure, panels = _column(
        len(methods), _HEIGHT + title, margins, xlabel="Score", ylabel="Share of pairs, %"
    )
    for axes, (look, (histogram, threshold)) in zip(panels, methods.items(), strict=True):
        impostor, genuine = (
            100 * np.array(n) / max(sum(n), 1) for n in (histogram.impostor, histogram.genuine)
        )
        axes.stairs(impostor, histogram.edges, fill=True, color=COLOURS[1], alpha=0.45, label="impostor")
        axes.stairs(genuine, histogram.edges, color=COLOURS[0], hatch="////", linewidth=1, label="genuine")
        if threshold is not None:
            axes.axvline(threshold, color=_INK, linestyle="--", linewidth=1, label="threshold")
        axes.set(title=look.name, ymargin=0.25)  # room for the legend
        axes.legend(loc="upper center", ncols=3, columnspacing=0.7, handlelength=1.2, handletextpad=0.4)
    return figure


def tsne_plot(scatters: Mapping[Look, Scatter]) -> Figure:
    figure, panels = _column(len(scatters), WIDTH - 0.3, (0.05, 0.05, 0.05, 0.22))
    for axes, scatter in zip(panels, scatters.values(), strict=True):
        _, fingers = np.unique(scatter.fingers, return_inverse=True)
        colours = matplotlib.colormaps["turbo"](0.05 + 0.9 * (fingers * 0.618034 % 1))  # spreads the hues
        size, points = float(np.clip(4000 / len(fingers), 3, 18)), np.array(scatter.points)
        for index, marker in enumerate(MARKERS):
            own = fingers % len(MARKERS) == index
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


def _flawless(curves: Mapping[Look, Rates]) -> dict[Look, str]:
    """A curve without errors lies along the border, where it is easily missed, so a legend points it out."""
    return {
        look: f"EER below {percent(span[1])}"
        if (span := rates.intervals and rates.intervals.eer)
        else f"{rates.genuine:,} genuine pairs"
        for look, rates in curves.items()
        if rates.eer == 0
    }


def _panel(
    xlabel: str, ylabel: str, looks: Iterable[Look], flawless: Mapping[Look, str]
) -> tuple[Figure, Axes]:
    """An empty plot with its legends below it, where they hide no curve."""
    names = {look: look.name for look in looks}
    lower = _legend_height(flawless) + _TEXT_LINE + _LEGEND_GAP if flawless else 0
    both = lower + _legend_height(names)
    margins = _MARGINS[0], _MARGINS[1] + both, _MARGINS[2], 0.1
    figure, (axes,) = _column(1, _HEIGHT + both, margins, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid()
    axes.yaxis.set_major_formatter("{x:g}")
    _legend(figure, names, both)
    if flawless:
        _legend(figure, flawless, lower, "No errors, so on the border:")
    return figure, axes


def _legend(figure: Figure, entries: Mapping[Look, str], top: float, title: str | None = None) -> None:
    figure.legend(
        [Line2D([], [], **look.style) for look in entries],
        entries.values(),
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, top / figure.get_figheight()),
        ncols=_legend_columns(entries),
        frameon=False,
        borderaxespad=0,
        handlelength=3.2,
        handletextpad=0.5,
        columnspacing=1,
    )


def _legend_columns(entries: Mapping[Look, str]) -> int:
    longest = max(map(length, entries.values()))
    return 3 if longest <= 8 else 2 if longest <= 16 else 1


def _legend_height(entries: Mapping[Look, str]) -> float:
    """The height in inches. Only a legend of one column has names of several lines."""
    rows = -(-len(entries) // _legend_columns(entries))
    further_lines = sum(text.count("\n") for text in entries.values())
    return rows * (_TEXT_LINE + _LEGEND_GAP) + further_lines * _TEXT_LINE + 0.06


def _column(count: int, height: float, margins: Sequence[float], **labels: Any) -> tuple[Figure, list[Axes]]:
    """Laid out by hand, as Matplotlib's layout would draw everything twice."""
    figure, (left, below, right, above) = Figure((WIDTH, count * height)), margins
    places = [
        (left, row * height + below, WIDTH - left - right, height - below - above) for row in range(count)
    ]
    scale = np.tile(figure.get_size_inches(), 2)
    return figure, [figure.add_axes(tuple(place / scale), **labels) for place in np.array(places[::-1])]


def _steps(rates: Rates) -> tuple[Doubles, Doubles]:
    """The curve's FMR and FRR, with a last point for the threshold that accepts nothing."""
    assert rates.curve
    return np.append(rates.curve.fmr, 0), np.append(rates.curve.fnmr, 1)


def _tick_below(rate: float) -> float:
    return max((tick for tick in _PROBIT_TICKS if tick <= min(rate, 0.01)), default=_PROBIT_TICKS[0])
