"""`search.pair_scores`, compiled. It rounds in the same order, so it gives the same scores.

A vector's lanes are rolls. Two channels of 16 bits share a lane, and are multiplied as whole numbers.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import (
    LANES,
    SUMS,
    Vector,
    add_products,
    empty_sums,
    fill,
    from_whole,
    if_greater,
    larger,
    load,
    peek,
    store,
)
from openveinnet.matchers.scoring.search import LEAST_OVERLAP, Maps, Search

Packed = tuple[Floats, Floats, Floats]  # `Maps`, with pairs of channels in place of channels


class _Plan(NamedTuple):
    """A search for maps of one shape. A part's volume is flat: `lanes` numbers for each slide."""

    slide: int
    roll: int
    parts: int
    lanes: int
    """The rolls, and then enough at −∞ that no move reaches the next slide's."""
    strips: Ints
    """For each vector of rolls and each half: where it goes, its first lane, and the rows that it meets."""
    masks: Floats
    """(strips, rows, `LANES`): 1 where a reference's row belongs to that half."""
    places: Ints
    """(columns, slides): where each pair of columns is summed."""
    roll_weights: Floats
    floor: Floats
    spreads: Ints
    slip_cost: np.float32
    spread_cost: float


def pair_scores(probes: Maps, references: Maps, pairs: Ints, search: Search) -> Floats:
    """It is quickest if pairs with one probe follow each other."""
    plan = _plan(*probes.cells.shape[1:3], search)
    return _scores(packed(probes), packed(references), np.ascontiguousarray(pairs, np.int64), plan)


def packed(maps: Maps) -> Packed:
    cells = np.pad(maps.cells, ((0, 0),) * 3 + ((0, 1),)) if maps.cells.shape[-1] % 2 else maps.cells
    return np.ascontiguousarray(cells).view(np.float32), np.ascontiguousarray(maps.shares), maps.gains


@cache
def _plan(columns: int, rows: int, search: Search) -> _Plan:
    slides, rolls = 2 * search.slide + 1, 2 * search.roll + 1
    lanes = -(-(rolls + max(map(sum, search.spreads), default=1)) // LANES) * LANES
    bounds = np.pad(search.row_bounds(rows), ((0, lanes - rolls), (0, 0)))
    own = np.arange(rows)[:, None] + np.arange(lanes) - search.roll
    strips, masks = [], []
    for half in range(bounds.shape[1] - 1):
        for lane in range(0, lanes, LANES):
            mask = ((bounds[:, half] <= own) & (own < bounds[:, half + 1]))[:, lane : lane + LANES]
            met = np.flatnonzero(mask.any(axis=1)).tolist() or [0, -1]
            strips.append((half * search.parts * slides * lanes + lane, lane, met[0], met[-1] + 1))
            masks.append(mask)
    parts = (search.column_bounds(columns)[:, 1:-1] <= np.arange(columns)[:, None, None]).sum(axis=-1)
    return _Plan(
        search.slide,
        search.roll,
        search.parts,
        lanes,
        np.array(strips, np.int64),
        np.array(masks, np.float32).ravel(),
        (parts * slides + np.arange(slides)) * lanes,
        np.pad(search.roll_weights(rows), (0, lanes - rolls)),
        np.where(np.arange(lanes) < rolls, 0, -np.inf).astype(np.float32),
        np.array(search.spreads, np.int64).reshape(-1, 2),
        np.float32(search.slip_cost),
        search.spread_cost,
    )


@compiled
def _scores(probes: Packed, references: Packed, pairs: Ints, plan: _Plan) -> Floats:
    _, columns, rows, depth = probes[0].shape
    size = plan.parts * (2 * plan.slide + 1) * plan.lanes
    planes = np.zeros((columns, depth, rows + plan.lanes), np.float32)
    strip = np.empty(rows * depth * LANES, np.float32)
    sums = np.full(2 * (size + LANES), -np.inf, np.float32)[LANES:]  # with margins to read
    totals = np.full((2, (2 * plan.slide + 3) * plan.lanes), -np.inf, np.float32)
    scores = np.empty(len(pairs), np.float32)
    for n in range(len(pairs)):
        one, other = pairs[n, 0], pairs[n, 1]
        if n == 0 or one != pairs[n - 1, 0]:
            for column in range(columns):
                for row in range(rows):
                    for pair in range(depth):
                        planes[column, pair, plan.roll + row] = probes[0][one, column, row, pair]
        for at in range(0, 2 * size if len(plan.spreads) else size, LANES):
            store(sums, at, fill(0))
        _correlate(planes, references[0][other], plan, strip, sums)
        _weigh(probes[1][one], references[1][other], probes[2][one] * references[2][other], plan, sums)
        scores[n] = _chain(sums, plan, totals[0], totals[1])
    return scores


@inlined
def _correlate(planes: Floats, reference: Floats, plan: _Plan, strip: Floats, sums: Floats) -> None:
    """Each column of the probe is laid out at every roll, and meets several of the reference's at a time."""
    columns, rows, depth = reference.shape
    for column in range(columns):
        last = min(column + plan.slide, columns - 1)
        for n in range(len(plan.strips)):
            target, lane, top, bottom = plan.strips[n]
            for pair in range(depth):
                plane = (column * depth + pair) * planes.shape[2] + lane
                for row in range(top, bottom):
                    mask, rolled = load(plan.masks, (n * rows + row) * LANES), load(planes, plane + row)
                    store(strip, ((row - top) * depth + pair) * LANES, if_greater(mask, 0, rolled, 0))
            for other in range(max(column - plan.slide, 0), last + 1, SUMS):
                first, count, found = (other * rows + top) * depth, min(SUMS, last + 1 - other), empty_sums()
                for k in range((bottom - top) * depth):
                    found = add_products(
                        reference, first + k, found, load(strip, k * LANES), rows * depth, count
                    )
                place = column * (2 * plan.slide + 1) + plan.slide + column - other
                for m in range(SUMS):  # a fixed length, so that it is unrolled
                    if m < count:
                        at = target + peek(plan.places, place - m)
                        store(sums, at, load(sums, at) + from_whole(found[m]))


@inlined
def _weigh(own: Floats, others: Floats, gain: np.float32, plan: _Plan, sums: Floats) -> None:
    columns, slides = len(own), 2 * plan.slide + 1
    for place in range(slides):
        slide, overlap = place - plan.slide, 0.0
        for column in range(max(slide, 0), columns + min(slide, 0)):
            overlap += peek(own, column) * peek(others, column - slide)
        share = max(np.float32(overlap) / np.float32(columns), np.float32(LEAST_OVERLAP))
        for lane in range(0, plan.lanes, LANES):
            weights = gain * (np.float32(1) / np.sqrt(share)) * load(plan.roll_weights, lane)
            for part in range(2 * plan.parts if len(plan.spreads) else plan.parts):
                at = (part * slides + place) * plan.lanes + lane
                store(sums, at, load(sums, at) * weights + load(plan.floor, lane))


@inlined
def _chain(sums: Floats, plan: _Plan, totals: Floats, slid: Floats) -> np.float32:
    """Viterbi. `totals` and `slid` have a slide at −∞ before and after."""
    lanes, cost = plan.lanes, plan.slip_cost
    size = (2 * plan.slide + 1) * lanes
    highest = fill(-np.inf)
    for part in range(plan.parts):
        if part:
            for at in range(lanes, lanes + size, LANES):
                store(slid, at, slipped(totals, at, lanes, cost))
        highest = fill(-np.inf)
        for at in range(0, size, LANES):
            total = _spread(sums, part * size + at, plan.parts * size, plan)
            if part:
                total = total + slipped(slid, lanes + at, 1, cost)
            store(totals, lanes + at, total)
            highest = larger(highest, total)
    store(slid, lanes, highest)
    best: np.float32 = peek(slid, lanes)
    for lane in range(1, LANES):
        best = max(best, peek(slid, lanes + lane))
    return best


@inlined
def slipped(totals: Floats, at: int, step: int, cost: np.float32) -> Vector:
    return larger(load(totals, at), larger(load(totals, at - step), load(totals, at + step)) - cost)


@inlined
def _spread(sums: Floats, upper: int, to_lower: int, plan: _Plan) -> Vector:
    best, lower, spreads = load(sums, upper), upper + to_lower, plan.spreads
    if len(spreads):
        best = best + load(sums, lower)
    for n in range(len(spreads)):
        up, down = peek(spreads, 2 * n), peek(spreads, 2 * n + 1)
        apart = load(sums, upper - up) + load(sums, lower + down)
        together = load(sums, lower - down) + load(sums, upper + up)
        best = larger(best, larger(apart, together) - plan.spread_cost * (up + down))
    return best
