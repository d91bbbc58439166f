"""The report's plots. Call these inside `house_style`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from openveinnet.arrays import Doubles
from openveinnet.evaluation import Rates
from openveinnet.evaluation.tsne import Scatter
from openveinnet.metrics.curve import Histogram
from openveinnet.metrics.quantiles import normal_quantile as probit
from openveinnet.reports.figures import COLOURS
from openveinnet.text import printable

_PROBIT_TICKS = (1e-7, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.999)
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
_LABEL_LENGTH = 32
_TINY = 1e-12


def det_plot(curves: Mapping[str, Rates]) -> Figure:
    """FNMR against FMR on probit axes. Rates beyond the axes, such as zero, lie on the border."""
    figure, axes = _panel("False match rate, %", "False non-match rate, %")
    worst = max(rates.eer or 0 for rates in curves.values())
    high = min(tick for tick in _PROBIT_TICKS if tick >= min(max(1.5 * worst, 0.5), _PROBIT_TICKS[-1]))
    left = _tick_below(min(1 / rates.impostor for rates in curves.values()))
    bottom = _tick_below(min(1 / rates.genuine for rates in curves.values()))
    axes.plot(*[probit([max(left, bottom), high])] * 2, color="#8792a2", linewidth=0.8, linestyle=":")
    for index, (label, rates) in enumerate(curves.items()):
        fmr, fnmr = _steps(rates)
        x, y = probit(fmr.clip(_TINY, 1 - _TINY)), probit(fnmr.clip(_TINY, 1 - _TINY))
        line = _line(axes, np.maximum(x, probit(left)), np.maximum(y, probit(bottom)), label, index)
        eer = rates.eer or 0
        axes.plot(*probit([max(eer, left), max(eer, bottom)]), "o", color=line.get_color(), markersize=5)
    for axis, low in (axes.xaxis, left), (axes.yaxis, bottom):
        ticks = [tick for tick in _PROBIT_TICKS if low <= tick <= high]
        axis.set_ticks(probit(ticks), [np.format_float_positional(100 * t, 5, trim="-") for t in ticks])
    axes.set(xlim=(probit(left) - 0.06, probit(high)), ylim=(probit(bottom) - 0.05, probit(high)))
    _legend(axes, "upper right")
    return figure


def roc_plot(curves: Mapping[str, Rates]) -> Figure:
    """TAR against FAR, the latter on a log axis."""
    figure, axes = _panel("False accept rate, %", "True accept rate, %")
    decades = min(max(int(np.ceil(np.log10(max(rates.impostor for rates in curves.values())))), 1), 6)
    lowest = 99.0
    for index, (label, rates) in enumerate(curves.items()):
        fmr, fnmr = _steps(rates)
        _line(axes, np.log10(fmr.clip(_TINY)), 100 * (1 - fnmr), label, index)
        lowest = min(lowest, 100 * (1 - fnmr[fmr <= 10.0**-decades][0]))
    ticks = np.arange(-decades, 1)
    axes.set_xticks(ticks, [f"{100 * 10.0**tick:g}" for tick in ticks])
    margin = 0.04 * (100 - lowest)
    axes.set(xlim=(-decades, 0), ylim=(lowest - margin, 100 + margin))
    _legend(axes, "lower right")
    return figure


def cmc_plot(curves: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = _panel("Rank", "Searches that find their finger, %")
    for index, (label, cmc) in enumerate(curves.items()):
        _line(axes, np.arange(1, len(cmc) + 1), 100 * np.array(cmc), label, index).set(
            marker="o", markersize=2.5
        )
    lowest = min(99.0, 100 * min(cmc[0] for cmc in curves.values()))
    margin, ranks = 0.04 * (100 - lowest), max(map(len, curves.values()))
    ticks = MaxNLocator(integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(ranks, 2))
    axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= ranks)])
    axes.set_ylim(lowest - margin, 100 + margin)
    _legend(axes, "lower right")
    return figure


def score_plot(methods: Mapping[str, tuple[Histogram, float | None]]) -> Figure:
    """One panel for each method's histogram and threshold, as each has a scale of its own."""
    if len(methods) == 1:
        figure, only = _panel("Score", "Share of pairs, %")
        panels = [only]
    else:
        figure, panels = _grid(len(methods), height=2.5, xlabel="Score", ylabel="Share of pairs, %")
        for axes, label in zip(panels, methods, strict=True):
            axes.set_title(_short(label))
    for axes, (histogram, threshold) in zip(panels, methods.values(), strict=True):
        for label, counts, colour in (
            ("impostor", histogram.impostor, COLOURS[1]),
            ("genuine", histogram.genuine, COLOURS[0]),
        ):
            shares = 100 * np.array(counts) / max(sum(counts), 1)
            axes.stairs(shares, histogram.edges, fill=True, color=colour, alpha=0.55, label=label)
        if threshold is not None:
            axes.axvline(threshold, color="#1c2430", linestyle="--", linewidth=1, label="threshold")
        axes.set_ymargin(0.2)  # room for the legend
        axes.legend(loc="upper center", ncols=3, columnspacing=1, handlelength=1.4, fontsize=8)
    return figure


def tsne_plot(scatters: Sequence[Scatter]) -> Figure:
    figure, panels = _grid(len(scatters), height=3.3)
    for axes, scatter in zip(panels, scatters, strict=True):
        _, fingers = np.unique(scatter.fingers, return_inverse=True)
        colours = colormaps["turbo"](0.05 + 0.9 * (fingers * 0.618034 % 1))  # the golden ratio spreads hues
        size = float(np.clip(4000 / len(fingers), 3, 18))
        x, y = np.transpose(scatter.points)
        axes.scatter(x, y, s=size, c=colours, linewidths=0, rasterized=size < 5)
        axes.set(title=scatter.title, xticks=[], yticks=[])
    return figure


def _panel(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure((5, 4))
    axes = figure.add_axes((0.15, 0.12, 0.82, 0.85), xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid()
    return figure, axes


def _grid(count: int, height: float, **labels: Any) -> tuple[Figure, list[Axes]]:
    columns = 2 if count in (2, 4) else 3
    rows = -(-count // columns)
    figure = Figure((10.3, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1, **labels) for index in range(count)]


def _steps(rates: Rates) -> tuple[Doubles, Doubles]:
    """FMR and FNMR, on to the threshold that accepts nothing."""
    assert rates.curve
    return np.append(rates.curve.fmr, 0), np.append(rates.curve.fnmr, 1)


def _line(axes: Axes, x: ArrayLike, y: ArrayLike, label: str, index: int) -> Any:
    colour, dashes = COLOURS[index % len(COLOURS)], _DASHES[index % len(_DASHES)]
    padded = f" {_short(label)}"  # the legend hides a label that starts with `_`
    return axes.plot(x, y, color=colour, linestyle=dashes, label=padded)[0]


def _legend(axes: Axes, place: Any) -> None:
    axes.legend(loc=place, handletextpad=0.4, fontsize=9 if len(axes.lines) < 12 else 7)


def _short(label: str) -> str:
    """A model's path differs from another's at its end."""
    return printable(label if len(label) <= _LABEL_LENGTH else "…" + label[1 - _LABEL_LENGTH :])


def _tick_below(rate: float) -> float:
    return max((tick for tick in _PROBIT_TICKS if tick <= min(rate, 0.01)), default=_PROBIT_TICKS[0])
