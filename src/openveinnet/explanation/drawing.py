"""Lay an explanation out as one figure: two panels a row."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from openveinnet.explanation import panels
from openveinnet.explanation.steps import Explanation, Insight
from openveinnet.reports.figures import encode, house_style
from openveinnet.reports.lettering import drawable
from openveinnet.support.text import printable

FORMATS = ("png", "jpg", "jpeg", "svg", "pdf")

# In inches:
_PANEL, _MARGIN, _TITLE, _LINE = 5.2, 0.2, 0.52, 0.24
_LABELS = 0.42
_TALLEST = 0.75  # of a panel's width
_NAME_LENGTH = 50
_LAYERS = {"stem": "the end of the stem", "backbone": "the last graph unit"}


@dataclass(frozen=True)
class _Panel:
    title: str
    paint: Callable[[Axes], None]
    shape: float = panels.CROP_SHAPE
    """Height over width."""
    below: float = 0
    """The room for its labels, in inches."""


def draw(explanation: Explanation, form: str) -> bytes:
    """A file in one of `FORMATS`."""
    shown = _steps(explanation) + (_insights(explanation.insight) if explanation.insight else [])
    rows = [shown[start : start + 2] for start in range(0, len(shown), 2)]
    heights = [_PANEL * min(max(panel.shape for panel in row), _TALLEST) for row in rows]
    labels = [max(panel.below for panel in row) for row in rows]
    outcome = drawable(f"{explanation.outcome} · matcher {explanation.matcher}", form)
    heading = textwrap.wrap(outcome, 100)
    top = _MARGIN + _LINE * len(heading) - _TITLE / 4
    width, height = 2 * _PANEL + 3 * _MARGIN, top + sum(heights + labels) + _TITLE * len(rows) + 1.5 * _MARGIN
    with house_style(outcome + "".join(panel.title for panel in shown)):
        figure = Figure((width, height))
        figure.text(
            _MARGIN / width, 1 - _MARGIN / height, "\n".join(heading), va="top", size=12, weight="bold"
        )
        for row, tall, below in zip(rows, heights, labels, strict=True):
            top += _TITLE + tall
            for left, panel in zip((_MARGIN, 2 * _MARGIN + _PANEL), row, strict=False):
                axes = figure.add_axes((left / width, 1 - top / height, _PANEL / width, tall / height))
                axes.set_anchor("NW")
                axes.set_title(drawable(panel.title, form), loc="left", size=9)
                panel.paint(axes)
            top += below
        return encode(figure, form, dpi=130)


def _steps(explanation: Explanation) -> list[_Panel]:
    frames, crops = [], []
    for letter, side in zip("AB", explanation.sides, strict=True):
        name = printable("/".join(side.path.parts[-3:]))[-_NAME_LENGTH:]
        what = "a ready-made crop" if side.crop else "as it was taken"
        what = what if side.outline is None else "with the outline found"
        shape = side.lying.shape[0] / side.lying.shape[1]
        frames.append(_Panel(f"{letter}: {name}, {what}", partial(panels.frame, side=side), shape))
        detail = "the light evened out" if side.veins is None else "the veins found in red"
        title = f"Crop of {letter}, with {detail}. Amber parts are unusable"
        crops.append(_Panel(title if side.crop else f"{letter} has no crop", partial(panels.crop, side=side)))
    (probe, reference), alignment = explanation.sides, explanation.alignment
    paint = partial(panels.overlay, probe=probe, reference=reference, alignment=alignment)
    colours = "shared veins are dark, A's magenta, B's green"
    if not alignment:
        unmoved = [] if probe.veins is None else [_Panel(f"As they lie: {colours}", paint)]
        return frames + crops + unmoved
    overlay = _Panel(f"Aligned: {colours}. Below: slide over roll, in %", paint, below=_LABELS)
    agreement = _Panel(
        "Where the features agree (blue) and disagree (red). Below: each part's sum",
        partial(panels.agreement, probe=probe, alignment=alignment),
    )
    return [*frames, *crops, overlay, agreement]


def _insights(insight: Insight) -> list[_Panel]:
    shape = insight.inputs.shape[1] / insight.inputs.shape[2]
    shown = [
        _Panel(
            f"Grad-CAM++ of the embeddings' cosine on {letter}, at {_LAYERS[layer]}",
            partial(panels.heat, image=image, cam=cam, shape=shape),
            shape,
        )
        for layer, cams in insight.cams.items()
        for letter, image, cam in zip("AB", insight.inputs, cams, strict=True)
    ]
    if insight.snakes is not None:
        for letter, image, paths in zip("AB", insight.inputs, insight.snakes, strict=True):
            title = f"Where the first snakes sample {letter}: along x (yellow) and y (cyan)"
            shown.append(_Panel(title, partial(panels.snakes, image=image, paths=paths, shape=shape), shape))
    return shown
