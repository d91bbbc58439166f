"""Correlate feature maps over slides and rolls, letting each part of the finger slip by itself.

A map is (columns, rows, channels) with the finger along its columns. It has unit norm, and is zero where
the capture shows nothing usable. Stored thresholds depend on every number here.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from openveinnet.arrays import Floats

SLIDE = 6
"""The search's reach along the finger, in columns."""
ROLL = 9
"""Its reach round the finger, in rows."""
PARTS = 5

_SLIP_COST = 0.005  # for each cell by which a part lies off its neighbour
_OVERLAP_POWER = 0.5  # chance correlation grows with the root of the area compared
_PAIRS_AT_ONCE = 8192
_PROBES_AT_ONCE = 32

_SLIDES, _ROLLS = np.arange(-SLIDE, SLIDE + 1), np.arange(-ROLL, ROLL + 1)


@dataclass(frozen=True)
class Part:
    """The probe's cell (x, y), for x in `columns`, lies on the reference's cell (x − slide, y − roll)."""

    columns: range
    slide: int
    roll: int


def aligned_scores(probes: Floats, references: Floats) -> Floats:
    """The best correlation (n, m) of each of n maps with each of m."""
    if len(probes) > len(references):
        return aligned_scores(references, probes).T
    scores = np.empty((len(probes), len(references)), np.float32)
    for first in range(0, len(probes), _PROBES_AT_ONCE):
        rows = slice(first, first + _PROBES_AT_ONCE)
        rolled = _rolled(probes[rows])
        step = _PAIRS_AT_ONCE // _PROBES_AT_ONCE
        for start in range(0, len(references), step):
            columns = slice(start, start + step)
            scores[rows, columns] = _chain(_correlations(rolled, references[columns]))[-1].max(axis=(0, 1))
    return scores


def best_alignment(probe: Floats, reference: Floats) -> list[Part]:
    """Where each part lies in the alignment that `aligned_scores` finds, from left to right."""
    totals = _chain(_correlations(_rolled(probe[None]), reference[None]))[..., 0, 0]
    parts: list[Part] = []
    for index in reversed(range(PARTS)):
        merit = totals[index]
        if parts:
            slips = np.meshgrid(abs(_SLIDES - parts[0].slide), abs(_ROLLS - parts[0].roll), indexing="ij")
            merit = np.where(np.maximum(*slips) <= 1, merit - _SLIP_COST * np.add(*slips), -np.inf)
        slide, roll = np.unravel_index(merit.argmax(), merit.shape)
        columns = _parts(len(probe), int(_SLIDES[slide]))[index]
        parts.insert(0, Part(columns, int(_SLIDES[slide]), int(_ROLLS[roll])))
    return parts


def agreement(probe: Floats, reference: Floats, parts: list[Part]) -> Floats:
    """What each of the probe's cells (rows, columns) adds to the correlation under this alignment."""
    rolled = _rolled(reference[None])[:, 0].reshape(len(_ROLLS), *reference.shape)
    products = np.zeros(probe.shape[:2], np.float32)
    for part in parts:
        columns = np.array(part.columns)
        products[columns] = (probe[columns] * rolled[ROLL - part.roll, columns - part.slide]).sum(axis=-1)
    return products.T


def _parts(columns: int, slide: int) -> list[range]:
    """The probe's columns in equal parts of the overlap, which are the same parts whichever map is probe."""
    edges = max(slide, 0) + np.arange(PARTS + 1) * (columns - abs(slide)) // PARTS
    return [range(start, stop) for start, stop in pairwise(edges.tolist())]


def _rolled(maps: Floats) -> Floats:
    """(rolls, n, columns, rows × channels): the maps moved up by each roll, and weighted by the overlap."""
    count, columns, rows, channels = maps.shape
    rolled = np.zeros((len(_ROLLS), *maps.shape), np.float32)
    for moved, roll in zip(rolled, _ROLLS.tolist(), strict=True):
        start, stop = max(roll, 0), rows + min(roll, 0)
        weight = (1 - abs(roll) / rows) ** -_OVERLAP_POWER
        np.multiply(maps[:, :, start:stop], weight, out=moved[:, :, start - roll : stop - roll])
    return rolled.reshape(len(_ROLLS), count, columns, rows * channels)


def _correlations(rolled: Floats, references: Floats) -> Floats:
    """(parts, slides, rolls, n, m). Each part at each slide is one matrix product over all rolls."""
    rolls, count, columns, depth = rolled.shape
    left, right = rolled.reshape(rolls * count, -1), references.reshape(len(references), -1)
    volume = np.empty((PARTS, len(_SLIDES), rolls * count, len(references)), np.float32)
    for place, slide in enumerate(_SLIDES.tolist()):
        for index, part in enumerate(_parts(columns, slide)):
            start, stop, back = part.start * depth, part.stop * depth, slide * depth
            np.matmul(left[:, start:stop], right[:, start - back : stop - back].T, out=volume[index, place])
        volume[:, place] *= (1 - abs(slide) / columns) ** -_OVERLAP_POWER
    return volume.reshape(PARTS, len(_SLIDES), rolls, count, len(references))


def _chain(volume: Floats) -> Floats:
    """Turns each part's correlation, in place, into the best total of the parts up to it (Viterbi)."""
    for before, present in pairwise(volume):
        present += _slip(_slip(before, 0), 1)
    return volume


def _slip(totals: Floats, axis: int) -> Floats:
    """The best of staying and of moving one cell either way along an axis, at a cost."""
    best = totals.copy()
    out, moved = np.moveaxis(best, axis, 0), np.moveaxis(totals - np.float32(_SLIP_COST), axis, 0)
    np.maximum(out[1:], moved[:-1], out=out[1:])
    np.maximum(out[:-1], moved[1:], out=out[:-1])
    return best
