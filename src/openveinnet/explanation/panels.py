"""The panels of an explanation. Each spans x and y from 0 to 1, whatever its pixels."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from openveinnet.compute.arrays import Doubles, Floats
from openveinnet.explanation.steps import CROP_SIZE, Side
from openveinnet.matchers import Alignment, Segment
from openveinnet.reports.pictures import evened, stretched

CROP_SHAPE = CROP_SIZE[0] / CROP_SIZE[1]
"""Height over width."""

_FRAME_PIXELS = 1000
_SNAKES = 36
_YELLOW, _CYAN = "#ffd21f", "#1fe0ff"
_VEINS = (0.9, 0.1, 0.2)


def frame(axes: Axes, side: Side) -> None:
    height, width = side.lying.shape
    step = max(height, width) // _FRAME_PIXELS + 1
    _show(axes, stretched(side.lying[::step, ::step]), height / width)
    for edge in () if side.outline is None else side.outline:
        axes.plot((np.arange(len(edge)) + 0.5) / len(edge), edge, color=_YELLOW, linewidth=1.4)


def crop(axes: Axes, side: Side) -> None:
    """With the matcher's veins, if it finds any."""
    if side.crop is None:
        axes.set_axis_off()
        return
    grey = np.repeat(_evened(side)[..., None], 3, axis=2)
    _show(axes, np.where(side.crop.usable[..., None], grey, 0.45 * grey + [0.4, 0.25, 0]))
    if side.veins is not None:
        _show(axes, np.dstack([np.broadcast_to(_VEINS, (*side.veins.shape, 3)), 0.65 * side.veins]))


def overlay(axes: Axes, probe: Side, reference: Side, alignment: Alignment | None) -> None:
    """The reference moved onto the probe, part by part, in colours that add up to grey where they agree."""
    one, other = _compared(probe), _compared(reference)
    height, width = one.shape
    moved, padded = np.full(one.shape, np.nan), np.pad(other, ((height,), (width,)), constant_values=np.nan)
    for part in alignment.segments if alignment else [Segment(0, 1, 0, 0, 0)]:
        columns = np.arange(round(part.start * width), round(part.stop * width))
        rows = np.arange(height)[:, None] + height - round(part.roll * height)
        moved[:, columns] = padded[rows, columns + width - round(part.slide * width)]
    colours = np.stack([moved, one, moved], axis=-1)
    _show(axes, np.where(np.isnan(moved + one)[..., None], 0.93, colours))
    if alignment:
        _mark_parts(axes, alignment, lambda part: f"{100 * part.slide:+.0f}\n{100 * part.roll:+.0f}")


def agreement(axes: Axes, probe: Side, alignment: Alignment) -> None:
    """On one scale for all pairs: 1 is the average cell of a pair that scores 1."""
    _show(axes, 255 * (grey := _evened(probe)))
    cells = _enlarged(alignment.agreement * alignment.agreement.size, grey.shape)
    colours = np.where(cells[..., None] > 0, [0.0, 0.45, 1.0], [1.0, 0.25, 0.0])
    _show(axes, np.dstack([colours, 0.8 * np.tanh(np.abs(cells) / 1.5)]))
    _mark_parts(axes, alignment, lambda part: f"{part.agreement:.3f}")


def heat(axes: Axes, image: Floats, cam: Floats, shape: float) -> None:
    _show(axes, evened(image), shape)
    shares = _enlarged(cam / cam.max() if cam.any() else cam, image.shape)
    _show(axes, colormaps["inferno"](shares, alpha=0.6), shape)


def snakes(axes: Axes, image: Floats, paths: Floats, shape: float) -> None:
    """The snakes (2, h, w, K, 2) that start on the darkest veins, spaced so that they do not cross."""
    veins = evened(image)
    _show(axes, veins, shape)
    taps = paths.shape[-2]
    centres = paths[0, :, :, taps // 2].reshape(-1, 2)
    smooth = cv2.GaussianBlur(veins.astype(np.float32), (0, 0), 1)
    size = np.array(image.shape[::-1])
    free = ((centres >= taps / 2) & (centres < size - taps / 2)).all(axis=1)
    chosen: list[int] = []
    for index in np.argsort(smooth[centres[:, 1].astype(int), centres[:, 0].astype(int)], kind="stable"):
        if free[index] and len(chosen) < _SNAKES:
            chosen.append(index)
            free &= np.abs(centres - centres[index]).max(axis=1) > taps + 1
    for direction, colour in zip(paths, (_YELLOW, _CYAN), strict=True):
        lines = (direction.reshape(-1, taps, 2)[chosen] + 0.5) / size
        axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.9))
        axes.plot(*lines.reshape(-1, 2).T, ".", color=colour, markersize=2.5)


def _evened(side: Side) -> Doubles:
    assert side.crop
    return evened(side.crop.pixels, side.crop.usable) / np.float64(255)


def _compared(side: Side) -> Doubles:
    """The matcher's veins in black, or else the crop, with NaN where it is unusable."""
    assert side.crop
    if side.veins is not None:
        return np.where(side.veins, 0.0, 1.0)
    return np.where(side.crop.usable, _evened(side), np.nan)


def _show(axes: Axes, pixels: Any, shape: float = CROP_SHAPE) -> None:
    axes.imshow(pixels, "gray", vmin=0, vmax=255, extent=(0, 1, 1, 0), aspect=shape, interpolation="bilinear")
    axes.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[])


def _enlarged(cells: Floats, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(cells, shape[::-1], interpolation=cv2.INTER_LINEAR), np.float32)


def _mark_parts(axes: Axes, alignment: Alignment, label: Callable[[Segment], str]) -> None:
    parts = alignment.segments
    axes.vlines([part.start for part in parts] + [parts[-1].stop], 0, 1, colors="white", linewidths=0.7)
    # A part can be narrower than its label, so the labels are spaced evenly and a line leads to each.
    leader = {"arrowstyle": "-", "linewidth": 0.5, "color": "#596575", "shrinkA": 1, "shrinkB": 0}
    for number, part in enumerate(parts):
        axes.annotate(
            label(part).replace("-", "−"),
            ((part.start + part.stop) / 2, 0),
            ((number + 0.5) / len(parts), -0.12),
            xycoords="axes fraction",
            ha="center",
            va="top",
            size=min(8, 88 / len(parts)),
            arrowprops=leader | {"relpos": (0.5, 1)},
        )
