"""Correlate two feature maps over slides, rolls and changes of scale. This is the search in its plain form.

A map is (columns, rows, channels) of whole numbers, with the finger along its columns, and is zero where the
capture shows nothing usable. The overlap is cut into parts along the finger, each of which may slip a cell
against its neighbour; the best total is found exactly. It is divided by the root of the usable overlap, as
chance correlation grows with that.

The aligned scorings from version 2 on are settings of this search, so no change here may move a score.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from openveinnet.compute.arrays import Doubles, Floats, Ints
from openveinnet.matchers.alignment import Alignment, Segment


@dataclass(frozen=True)
class Search:
    """Reaches are in cells, along the finger and round it."""

    slide: int
    roll: int
    parts: int
    slip_cost: float
    spreads: tuple[tuple[int, int], ...] = ()
    """Rows by which a part's upper and lower half may move apart, or together."""
    spread_cost: float = 0.0
    """For each row."""
    roll_bonus: float = 0.0
    """Added to the root's exponent. A far roll lays rim on rim, where different fingers agree less."""

    def column_bounds(self, columns: int) -> Ints:
        """(slides, parts + 1)"""
        return _bounds(columns, self.slide, self.parts)

    def row_bounds(self, rows: int) -> Ints:
        """(rolls, halves + 1). Without spreads a part is not halved."""
        return _bounds(rows, self.roll, 2 if self.spreads else 1)

    def roll_weights(self, rows: int) -> Floats:
        weights = _weights(rows - np.abs(np.arange(-self.roll, self.roll + 1, dtype=np.float32)), rows)
        return weights * weights ** np.float32(2 * self.roll_bonus)


LEAST_OVERLAP = 0.2
_CELLS_AT_ONCE = 32_768  # of each side, to suit the cache


@dataclass(frozen=True)
class Maps:
    cells: NDArray[np.int16]
    """(n, columns, rows, channels)"""
    shares: Floats
    """(n, columns): how much of each column is usable."""
    gains: Floats
    """What makes each map's squares sum to its usable share."""

    @classmethod
    def of(cls, levels: NDArray[np.integer[Any]], shares: Floats | None = None) -> Self:
        """Unless `shares` says otherwise, a cell that is zero in every channel is not usable."""
        channels = levels.shape[-1]
        squares = np.square(levels, dtype=np.float32).reshape(-1, channels)
        energies = (squares @ np.ones(channels, np.float32)).reshape(levels.shape[:-1])
        if shares is None:
            shares = np.minimum(energies, 1).sum(axis=2) / np.float32(levels.shape[2])
        totals: Doubles = energies.sum(axis=(1, 2), dtype=np.float64)
        gains = np.sqrt(shares.mean(axis=1) / np.maximum(totals, 1)).astype(np.float32)
        return cls(np.ascontiguousarray(levels, np.int16), shares, gains)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: slice | Ints) -> Self:
        return type(self)(self.cells[index], self.shares[index], self.gains[index])

    def own_scores(self) -> Floats:
        """What the search gives each map against itself: about the root of its usable share."""
        overlaps = np.square(self.shares).sum(axis=1)
        return np.asarray(self.shares.mean(axis=1) * _weights(overlaps, self.shares.shape[1]))

    def halved(self) -> Self:
        cells = self.cells[:, :-1:2] + self.cells[:, 1::2]
        shares = (self.shares[:, :-1:2] + self.shares[:, 1::2]) / 2
        return self.of(cells[:, :, :-1:2] + cells[:, :, 1::2], shares)


def pair_scores(probes: Maps, references: Maps, pairs: Ints, search: Search) -> Floats:
    """The best total of each of `pairs`, (n, 2) places among the probes and among the references."""
    scores = np.empty(len(pairs), np.float32)
    step = _CELLS_AT_ONCE // max(probes.cells[:1].size, 1) + 1
    for start in range(0, len(pairs), step):
        row, column = pairs[start : start + step].T
        totals = _chain(_volume(probes[row], references[column], search), search.slip_cost)
        scores[start : start + step] = totals[-1].max(axis=(0, 1))
    return scores


def all_scores(probes: Maps, references: Maps, search: Search) -> Floats:
    """The best total (n, m) of each probe with each reference."""
    pairs = np.indices((len(probes), len(references))).reshape(2, -1).T
    return pair_scores(probes, references, pairs, search).reshape(len(probes), -1)


def best_alignment(probe: Maps, reference: Maps, search: Search) -> Alignment:
    """Where the search lays the parts of one map on another. Each is shown with its halves joined."""
    totals = _chain(_volume(probe, reference, search), search.slip_cost)[..., 0]
    one = probe.cells[0] * probe.gains[0]
    other = np.pad(reference.cells[0] * reference.gains[0], ((0, 0), (search.roll, search.roll), (0, 0)))
    columns, rows, _ = one.shape
    cells, segments = np.zeros((columns, rows), np.float32), list[Segment]()
    places, slips = np.indices(totals.shape[1:]), np.zeros((2, 1, 1))
    for part in reversed(range(search.parts)):
        merit = np.where(slips.max(axis=0) <= 1, totals[part] - search.slip_cost * slips.sum(axis=0), -np.inf)
        best = np.array(np.unravel_index(merit.argmax(), merit.shape))
        slips = np.abs(places - best[:, None, None])
        slide, roll = (best - (search.slide, search.roll)).tolist()
        start, stop = search.column_bounds(columns)[best[0], part : part + 2].tolist()
        moved = other[start - slide : stop - slide, search.roll - roll :][:, :rows]
        cells[start:stop] = (one[start:stop] * moved).sum(axis=-1)
        agreement = float(cells[start:stop].sum())
        segments.insert(0, Segment(start / columns, stop / columns, slide / columns, roll / rows, agreement))
    return Alignment(segments, cells.T)


def _volume(probes: Maps, references: Maps, search: Search) -> Floats:
    """What each part adds (parts, slides, rolls, n), with its halves as far apart as suits it best.

    Sums of products are whole numbers that fp32 holds exactly, so their order does not matter.
    """
    count, columns, rows, channels = probes.cells.shape
    left = probes.cells.reshape(count, columns, -1).astype(np.float32)
    right = references.cells.reshape(count, columns, -1).mT.astype(np.float32, order="C")
    bounds = search.row_bounds(rows) * channels
    products = np.empty((bounds.shape[1] - 1, len(bounds), count, columns, columns), np.float32)
    for place, own in enumerate(bounds.tolist()):
        shift = (place - search.roll) * channels
        for half, (start, stop) in enumerate(pairwise(own)):
            np.matmul(
                left[..., start:stop], right[:, start - shift : stop - shift], out=products[half, place]
            )
    others, membership = _diagonals(columns, search)
    diagonals = products.reshape(-1, columns**2).take(np.arange(columns) * columns + others, axis=1)
    sums = membership @ diagonals.transpose(1, 2, 0)
    sums = sums.reshape(len(sums), search.parts, *products.shape[:3]).transpose(2, 1, 0, 3, 4)
    shared = probes.shares[:, None] * references.shares[:, others] * membership.sum(axis=1)
    overlaps = shared.sum(axis=-1, dtype=np.float64).T.astype(np.float32)
    weights = probes.gains * references.gains * _weights(overlaps, columns)
    halves = np.multiply(sums, weights[:, None] * search.roll_weights(rows)[:, None], order="C")
    volume: Floats = halves.sum(axis=0)
    for up, down in search.spreads:
        (upper, lower), apart = halves, up + down
        for one, other, middle in (upper, lower, up), (lower, upper, down):
            spread = one[:, :, :-apart] + other[:, :, apart:] - np.float32(search.spread_cost * apart)
            inner = volume[:, :, middle:][:, :, : spread.shape[2]]
            np.maximum(inner, spread, out=inner)
    return volume


@cache
def _bounds(cells: int, reach: int, parts: int) -> Ints:
    """For each shift, the probe's cells in equal parts of the overlap, the same whichever is probe."""
    shifts = np.arange(-reach, reach + 1)[:, None]
    overlaps = np.maximum(cells - np.abs(shifts), 0)
    return np.asarray(np.maximum(shifts, 0) + np.arange(parts + 1) * overlaps // parts)


@cache
def _diagonals(columns: int, search: Search) -> tuple[Ints, Floats]:
    """The columns (slides, columns) that meet the probe's, and their parts (slides, parts, columns)."""
    own, bounds = np.arange(columns), search.column_bounds(columns)[..., None]
    others = (own - np.arange(-search.slide, search.slide + 1)[:, None]).clip(0, columns - 1)
    return others, ((bounds[:, :-1] <= own) & (own < bounds[:, 1:])).astype(np.float32)


def _weights(overlaps: Floats, cells: int) -> Floats:
    return np.asarray(1 / np.sqrt(np.maximum(overlaps / cells, LEAST_OVERLAP)), np.float32)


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
