"""Correlate feature maps over slides, rolls and changes of scale: coarsely for all pairs, finely for a few.

A map is (columns, rows, channels) with the finger along its columns, and is zero where the capture shows
nothing usable. The overlap is cut into parts along the finger, each of which may slip a cell against its
neighbour; the best total is found exactly. It is divided by the root of the usable overlap, as chance
correlation grows with that. Stored thresholds depend on every number here.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np

from openveinnet.arrays import Floats, Ints
from openveinnet.cores import on_all_cores, small_matrices
from openveinnet.matchers.alignment import Alignment, Segment


@dataclass(frozen=True)
class Search:
    """Reaches are in cells, along the finger and round it."""

    slide: int
    roll: int
    parts: int
    slip_cost: float


FINE = Search(slide=16, roll=14, parts=10, slip_cost=0.004)
COARSE = Search(slide=8, roll=7, parts=5, slip_cost=0.008)
"""On maps of half the resolution."""

_SPREADS = ((0, 1), (1, 1), (1, 2))  # rows by which a part's upper and lower half may move apart, or together
_SPREAD_COST = 0.002  # for each of those rows
_LEAST_OVERLAP = 0.2
_COPY_POWER = 16  # so that the lift of a copy's score to 1 leaves other pairs alone
_GATE, _RAMP = 0.24, 0.01
"""From this coarse score on the fine one takes its place: gradually, so that rounding makes no jump."""
_PROBES_AT_ONCE, _REFERENCES_AT_ONCE, _PAIRS_AT_ONCE = 8, 64, 4  # sizes that suit the cache


@dataclass(frozen=True)
class Maps:
    cells: Floats
    """(n, columns, rows, channels). A map's squares sum to its usable share."""
    shares: Floats
    """(n, columns): how much of each column is usable."""

    @classmethod
    def scaled(cls, cells: Floats, shares: Floats) -> Self:
        gains = np.sqrt(shares.mean(axis=1) / np.maximum(np.einsum("nijc,nijc->n", cells, cells), 1e-6))
        return cls(cells * gains[:, None, None, None], shares)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: slice | Ints) -> Self:
        return type(self)(self.cells[index], self.shares[index])

    def own_scores(self) -> Floats:
        """What the search gives each map against itself: about the root of its usable share."""
        overlaps = np.square(self.shares).sum(axis=1)
        return np.asarray(self.shares.mean(axis=1) * _slide_weights(overlaps, self.shares.shape[1]))

    def halved(self) -> Self:
        cells = self.cells[:, :-1:2] + self.cells[:, 1::2]
        shares = (self.shares[:, :-1:2] + self.shares[:, 1::2]) / 2
        return self.scaled(cells[:, :, :-1:2] + cells[:, :, 1::2], shares)


def aligned_scores(probes: Maps, references: Maps) -> Floats:
    """The scores (n, m) of each of n maps with each of m. A copy scores 1, however little it shows."""
    if len(probes) > len(references):
        return aligned_scores(references, probes).T
    scores = np.empty((len(probes), len(references)), np.float32)
    if not scores.size:
        return scores
    small = probes.halved()

    def score(columns: slice) -> None:
        block, found = references[columns], scores[:, columns]
        halved = block.halved()
        for rows in _blocks(len(probes), _PROBES_AT_ONCE):
            found[rows] = coarse_scores(small[rows], halved)
        promising = np.argwhere(found > _GATE)
        for some in _blocks(len(promising), _PAIRS_AT_ONCE):
            row, column = promising[some].T
            coarse = found[row, column]
            share = np.minimum((coarse - _GATE) / _RAMP, 1)
            found[row, column] += share * (fine_scores(probes[row], block[column]) - coarse)

    with small_matrices():
        on_all_cores(score, _blocks(len(references), _REFERENCES_AT_ONCE))
    ceilings = np.sqrt(np.outer(probes.own_scores(), references.own_scores())).clip(1e-6)
    scores += (1 - ceilings) * (scores / ceilings).clip(0, 1) ** _COPY_POWER
    return np.minimum(scores, 1, out=scores)


def coarse_scores(probes: Maps, references: Maps) -> Floats:
    """Every probe against every reference (n, m), in one matrix product for each part and slide."""
    count, columns, rows, channels = probes.cells.shape
    reach, column = COARSE.roll, rows * channels
    padded = np.pad(probes.cells, ((0, 0), (0, 0), (reach, reach), (0, 0)))
    rolled = np.stack([padded[:, :, start : start + rows] for start in range(2 * reach + 1)])
    left = (rolled.reshape(len(rolled), -1) * _roll_weights(rows, reach)[:, None]).reshape(
        -1, columns * column
    )
    right = references.cells.reshape(len(references), -1).T
    volume = np.empty((COARSE.parts, 2 * COARSE.slide + 1, len(left), len(references)), np.float32)
    for place, bounds in enumerate((_bounds(columns, COARSE) * column).tolist()):
        shift = (place - COARSE.slide) * column
        for part, (start, stop) in enumerate(pairwise(bounds)):
            np.matmul(left[:, start:stop], right[start - shift : stop - shift], out=volume[part, place])
    volume = volume.reshape(*volume.shape[:2], -1, count, len(references))
    volume *= _slide_weights(probes.shares @ _slid(references.shares, COARSE.slide).mT, columns)[:, None]
    return np.asarray(_chain(volume, COARSE.slip_cost)[-1].max(axis=(0, 1)))


def fine_scores(probes: Maps, references: Maps) -> Floats:
    """Each probe against the reference of the same place (n,)."""
    return np.asarray(_chain(_fine_volume(probes, references), FINE.slip_cost)[-1].max(axis=(0, 1)))


def best_alignment(probe: Maps, reference: Maps) -> Alignment:
    """Where the fine search lays the parts of one map on another. Each is shown with its halves joined."""
    totals = _chain(_fine_volume(probe, reference), FINE.slip_cost)[..., 0]
    [one], [other] = probe.cells, np.pad(reference.cells, ((0, 0), (0, 0), (FINE.roll, FINE.roll), (0, 0)))
    columns, rows, _ = one.shape
    cells, segments = np.zeros((columns, rows), np.float32), list[Segment]()
    places, slips = np.indices(totals.shape[1:]), np.zeros((2, 1, 1))
    for part in reversed(range(FINE.parts)):
        merit = np.where(slips.max(axis=0) <= 1, totals[part] - FINE.slip_cost * slips.sum(axis=0), -np.inf)
        best = np.array(np.unravel_index(merit.argmax(), merit.shape))
        slips = np.abs(places - best[:, None, None])
        slide, roll = (best - (FINE.slide, FINE.roll)).tolist()
        start, stop = _bounds(columns, FINE)[best[0], part : part + 2].tolist()
        moved = other[start - slide : stop - slide, FINE.roll - roll :][:, :rows]
        cells[start:stop] = (one[start:stop] * moved).sum(axis=-1)
        agreement = float(cells[start:stop].sum())
        segments.insert(0, Segment(start / columns, stop / columns, slide / columns, roll / rows, agreement))
    return Alignment(segments, cells.T)


def _fine_volume(probes: Maps, references: Maps) -> Floats:
    """What each part adds (parts, slides, rolls, n), with its halves as far apart as suits it best."""
    count, columns, rows, channels = probes.cells.shape
    left = probes.cells.reshape(count, columns, -1)
    right = np.ascontiguousarray(references.cells.reshape(count, columns, -1).mT)
    products = np.empty((2, 2 * FINE.roll + 1, count, columns, columns), np.float32)
    for place, bounds in enumerate((_bounds(rows, Search(FINE.roll, 0, 2, 0)) * channels).tolist()):
        shift = (place - FINE.roll) * channels
        for half, (start, stop) in enumerate(pairwise(bounds)):
            np.matmul(
                left[..., start:stop], right[:, start - shift : stop - shift], out=products[half, place]
            )
    diagonals, membership = _diagonals(columns)
    sums = membership @ products.reshape(-1, columns**2).take(diagonals, axis=1).transpose(1, 2, 0)
    sums = sums.reshape(len(sums), FINE.parts, 2, -1, count).transpose(2, 1, 0, 3, 4)
    overlaps = (probes.shares * _slid(references.shares, FINE.slide)).sum(axis=-1)
    weights = _slide_weights(overlaps, columns)[:, None] * _roll_weights(rows, FINE.roll)[:, None]
    upper, lower = np.multiply(sums, weights, order="C")
    volume: Floats = upper + lower
    for up, down in _SPREADS:
        apart = up + down
        for one, other, middle in (upper, lower, up), (lower, upper, down):
            spread = one[:, :, :-apart] + other[:, :, apart:] - np.float32(_SPREAD_COST * apart)
            inner = volume[:, :, middle:][:, :, : spread.shape[2]]
            np.maximum(inner, spread, out=inner)
    return volume


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


@cache
def _bounds(cells: int, search: Search) -> Ints:
    """(slides, parts + 1): the probe's cells in equal parts of the overlap, the same whichever is probe."""
    slides = np.arange(-search.slide, search.slide + 1)[:, None]
    overlaps = np.maximum(cells - np.abs(slides), 0)
    return np.asarray(np.maximum(slides, 0) + np.arange(search.parts + 1) * overlaps // search.parts)


@cache
def _diagonals(columns: int) -> tuple[Ints, Floats]:
    """The pairs (slides, columns) that each slide joins, and their parts (slides, parts, columns)."""
    own, bounds = np.arange(columns), _bounds(columns, FINE)[..., None]
    others = (own - np.arange(-FINE.slide, FINE.slide + 1)[:, None]).clip(0, columns - 1)
    return own * columns + others, ((bounds[:, :-1] <= own) & (own < bounds[:, 1:])).astype(np.float32)


def _slid(shares: Floats, reach: int) -> Floats:
    """(slides, n, columns)"""
    padded = np.zeros((len(shares), shares.shape[1] + 2 * reach), np.float32)
    padded[:, reach:-reach] = shares
    places = np.arange(shares.shape[1]) + np.arange(2 * reach, -1, -1)[:, None]
    return np.ascontiguousarray(padded[:, places].swapaxes(0, 1))


def _slide_weights(overlaps: Floats, columns: int) -> Floats:
    return np.asarray(np.maximum(overlaps / columns, _LEAST_OVERLAP) ** -0.5, np.float32)


def _roll_weights(rows: int, reach: int) -> Floats:
    return _slide_weights(rows - np.abs(np.arange(-reach, reach + 1, dtype=np.float32)), rows)


def _chain(volume: Floats, cost: float) -> Floats:
    """Turns what each part adds, in place, into the best total of the parts up to it (Viterbi)."""
    for before, present in pairwise(volume):
        best = before.copy()
        for turned in best, best.swapaxes(0, 1):
            moved = turned - np.float32(cost)
            np.maximum(turned[1:], moved[:-1], out=turned[1:])
            np.maximum(turned[:-1], moved[1:], out=turned[:-1])
        present += best
    return volume
