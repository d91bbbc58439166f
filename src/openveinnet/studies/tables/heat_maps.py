"""A heat map of the EER, for a method whose variants differ in two values."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from openveinnet.studies.definition.methods import Method, spelt
from openveinnet.studies.plan.runs import slug
from openveinnet.studies.tables.results import FULL_EER, Result, summarise
from openveinnet.support.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_heat_maps(methods: Sequence[Method], results: Sequence[Result], out: Path) -> list[str]:
    """One for each such method and test set, as SVG and PDF. Gives the files' names."""
    grids: dict[str, dict[str, Method]] = {}
    for method in methods:
        if len(_coordinates(method)) == 2:
            grids.setdefault(method.aliases[0], {})[method.label] = method
    eers = {key: figures[FULL_EER].mean for key, figures in summarise(results).items() if FULL_EER in figures}
    names: list[str] = []
    for name, variants in grids.items():
        for test in dict.fromkeys(test for label, test in eers if label in variants):
            from openveinnet.reports.figures import encode, house_style  # Matplotlib takes a second to import
            from openveinnet.reports.lettering import drawable

            cells = [(_coordinates(method), eers.get((label, test))) for label, method in variants.items()]
            with house_style(name + test):
                for form in ("svg", "pdf"):
                    figure = _draw(drawable(f"{name} on {test}", form), cells)
                    names.append(f"heat-map-{len(names) // 2 + 1}-{slug(f'{name} {test}')}.{form}")
                    atomic_write(out / names[-1], encode(figure, form))
    return names


def _coordinates(method: Method) -> dict[str, Any]:
    """Its varied values by name, where a list counts for each of its places."""
    found: dict[str, Any] = {}
    for name, value in method.choice:
        if isinstance(value, list):
            found |= {f"{name}, place {place}": each for place, each in enumerate(value, 1)}
        else:
            found[name] = value
    return found


def _draw(title: str, cells: Sequence[tuple[dict[str, Any], float | None]]) -> "Figure":
    from matplotlib.figure import Figure

    places = [[spelt(value) for value in coordinates.values()] for coordinates, _ in cells]
    rows, columns = (list(dict.fromkeys(axis)) for axis in zip(*places, strict=True))
    grid = np.full((len(rows), len(columns)), np.nan)
    for (row, column), (_, eer) in zip(places, cells, strict=True):
        grid[rows.index(row), columns.index(column)] = np.nan if eer is None else 100 * eer
    figure = Figure(
        figsize=(max(3.4, 1.3 + 0.5 * len(columns)), max(2.8, 1 + 0.35 * len(rows))), layout="constrained"
    )
    axes = figure.subplots()
    mesh = axes.pcolormesh(grid, cmap="Blues")  # one hue, so that it reads in grey
    dark = np.nanmin(grid) + 0.6 * (np.nanmax(grid) - np.nanmin(grid))
    for (y, x), value in np.ndenumerate(grid):
        colour = "white" if value > dark else "black"
        axes.text(
            x + 0.5,
            y + 0.5,
            "–" if np.isnan(value) else f"{value:.2f}",
            ha="center",
            va="center",
            color=colour,
        )
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    down, across = cells[0][0]
    axes.set(title=title, ylabel=down, xlabel=across)
    figure.colorbar(mesh, label="Mean EER, %")
    return figure
