"""Correlate feature maps over slides and rolls, letting each part of the finger slip by itself.

A map is (columns, rows, channels) with the finger along its columns. It has unit norm, and is zero where
the capture shows nothing usable. Stored thresholds depend on every number here.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from openveinnet.compute.arrays import Floats
from openveinnet.compute.cores import on_all_cores, small_matrices

SLIDE = 13
"""The search's reach along the finger, in columns."""
ROLL = 12
"""Its reach round the finger, in rows."""
PARTS = 6

_SLIP_COST = 0.003  # for each cell by which a part lies off its neighbour
_OVERLAP_POWER = 0.5  # chance correlation grows with the root of the area compared
_PROBES_AT_ONCE, _PAIRS_AT_ONCE, _MOST_REFERENCES = 32, 1024, 100  # sizes that suit the cache
_FEW_PAIRS = 6

Spectra = NDArray[np.complex64]

_SLIDES, _ROLLS = np.arange(-SLIDE, SLIDE + 1), np.arange(-ROLL, ROLL + 1)


@dataclass(frozen=True)
class Shift:
    """The probe's cell (x, y), for x in `columns`, lies on the reference's cell (x − slide, y − roll)."""

    columns: range
    slide: int
    roll: int


def aligned_scores(probes: Floats, references: Floats) -> Floats:
    """The best correlation (n, m) of each of n maps with each of m."""
    if len(probes) > len(references):
        return aligned_scores(references, probes).T
    scores = np.empty((len(probes), len(references)), np.float32)
    at_once = min(_PAIRS_AT_ONCE // np.clip(len(probes), 1, _PROBES_AT_ONCE), _MOST_REFERENCES)

    def score(columns: slice) -> None:
        spectra = _spectra(references[columns])
        for rows, block in blocks:
            totals = _chain(_correlations(block, spectra, probes.shape[2]))
            scores[rows, columns] = totals[-1].max(axis=(0, 1))

    with small_matrices():
        blocks = [(rows, _spectra(probes[rows])) for rows in _blocks(len(probes), _PROBES_AT_ONCE)]
        on_all_cores(score, _blocks(len(references), int(at_once)))
    return scores


def best_shifts(probe: Floats, reference: Floats) -> list[Shift]:
    """Where each part lies in the alignment that `aligned_scores` finds, from left to right."""
    totals = _chain(_correlations(_spectra(probe[None]), _spectra(reference[None]), probe.shape[1]))[
        ..., 0, 0
    ]
    parts: list[Shift] = []
    for index in reversed(range(PARTS)):
        merit = totals[index]
        if parts:
            slips = np.meshgrid(abs(_SLIDES - parts[0].slide), abs(_ROLLS - parts[0].roll), indexing="ij")
            merit = np.where(np.maximum(*slips) <= 1, merit - _SLIP_COST * np.add(*slips), -np.inf)
        slide, roll = np.unravel_index(merit.argmax(), merit.shape)
        columns = _parts(len(probe), int(_SLIDES[slide]))[index]
        parts.insert(0, Shift(columns, int(_SLIDES[slide]), int(_ROLLS[roll])))
    return parts


def agreement(probe: Floats, reference: Floats, parts: list[Shift]) -> Floats:
    """What each of the probe's cells (rows, columns) adds to the correlation under this alignment."""
    padded = np.pad(reference, ((0, 0), (ROLL, ROLL), (0, 0)))
    products = np.zeros(probe.shape[:2], np.float32)
    for part in parts:
        columns = np.array(part.columns, int)
        moved = padded[columns - part.slide, ROLL - part.roll :][:, : probe.shape[1]]
        products[columns] = (probe[columns] * moved).sum(axis=-1)
    return products.T


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _parts(columns: int, slide: int) -> list[range]:
    """The probe's columns in equal parts of the overlap, which are the same parts whichever map is probe."""
    edges = max(slide, 0) + np.arange(PARTS + 1) * max(columns - abs(slide), 0) // PARTS
    return [range(start, stop) for start, stop in pairwise(edges.tolist())]


@cache
def _transforms(rows: int) -> tuple[Spectra, Spectra]:
    """Matrices to frequencies round the finger, and from there to rolls, weighted by their overlap.

    A product of spectra gives all rolls at once. The period is long enough that none wraps round.
    """
    period = (rows + ROLL) | 1
    frequencies = 2j * np.pi * np.arange(period // 2 + 1) / period
    weights = np.maximum(1 - np.abs(_ROLLS) / rows, 1 / rows) ** -_OVERLAP_POWER
    back = np.exp(np.outer(_ROLLS, frequencies)) * np.outer(weights, np.where(frequencies, 2, 1)) / period
    return np.exp(-np.outer(frequencies, np.arange(rows))).astype(np.complex64), back.astype(np.complex64)


def _spectra(maps: Floats) -> Spectra:
    """(frequencies, n, columns, channels)"""
    count, columns, rows, channels = maps.shape
    forward = _transforms(rows)[0]
    return (forward @ np.moveaxis(maps, 2, 0).reshape(rows, -1)).reshape(-1, count, columns, channels)


def _correlations(probes: Spectra, references: Spectra, rows: int) -> Floats:
    """(parts, slides, rolls, n, m)"""
    frequencies, count, columns, channels = probes.shape
    if count * references.shape[1] <= _FEW_PAIRS:
        return _correlations_of_few(probes, references, rows)
    left = probes.reshape(frequencies, count, -1)
    right = references.conj().reshape(frequencies, -1, columns * channels).mT
    volume = np.empty((PARTS, len(_SLIDES), len(_ROLLS), count * right.shape[-1]), np.float32)
    for place, slide in enumerate(_SLIDES.tolist()):
        back = _transforms(rows)[1] * _slide_weight(columns, slide)
        for index, part in enumerate(_parts(columns, slide)):
            start, stop, shift = part.start * channels, part.stop * channels, slide * channels
            products = left[..., start:stop] @ right[:, start - shift : stop - shift]
            volume[index, place] = (back @ products.reshape(frequencies, -1)).real
    return volume.reshape(*volume.shape[:3], count, -1)


def _correlations_of_few(probes: Spectra, references: Spectra, rows: int) -> Floats:
    """The same from every column against every column: more arithmetic, but in three products, not 324."""
    frequencies, count, columns, _ = probes.shape
    products = probes[:, :, None] @ references.conj()[:, None].mT
    by_roll = (_transforms(rows)[1] @ products.reshape(frequencies, -1)).real.reshape(-1, columns**2)
    volume: Floats = _part_sums(columns) @ np.ascontiguousarray(by_roll).T
    return volume.reshape(PARTS, len(_SLIDES), len(_ROLLS), count, -1)


@cache
def _part_sums(columns: int) -> Floats:
    """The weight of each pair of columns in each part at each slide."""
    weights = np.zeros((PARTS, len(_SLIDES), columns, columns), np.float32)
    for place, slide in enumerate(_SLIDES.tolist()):
        for index, part in enumerate(_parts(columns, slide)):
            weights[index, place, part, np.array(part, int) - slide] = _slide_weight(columns, slide)
    return weights.reshape(-1, columns**2)


def _slide_weight(columns: int, slide: int) -> float:
    return float(max(1 - abs(slide) / columns, 1 / columns) ** -_OVERLAP_POWER)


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
