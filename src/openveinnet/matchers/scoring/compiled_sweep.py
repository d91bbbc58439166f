"""`search.all_scores`, compiled, for a search without spreads. It gives the very same scores.

A vector's lanes are references, so that no lane is spent on rows that a roll has moved out of the overlap.
"""

import numpy as np

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.compiling import compiled, inlined
from openveinnet.compute.simd import (
    LANES,
    SUMS,
    add_products,
    empty_sums,
    fill,
    from_whole,
    larger,
    load,
    peek,
    poke,
    store,
    store_some,
)
from openveinnet.matchers.scoring.compiled_pairs import Packed, packed, slipped
from openveinnet.matchers.scoring.search import LEAST_OVERLAP, Maps, Search


def all_scores(probes: Maps, references: Maps, search: Search) -> Floats:
    _, columns, rows, _ = probes.cells.shape
    bounds, roll_weights = search.column_bounds(columns), search.roll_weights(rows)
    return _sweep(packed(probes), packed(references), bounds, roll_weights, np.float32(search.slip_cost))


@compiled
def _sweep(
    probes: Packed, references: Packed, bounds: Ints, roll_weights: Floats, cost: np.float32
) -> Floats:
    count, columns, rows, depth = references[0].shape
    slides, rolls = len(bounds), len(roll_weights)
    scores = np.empty((len(probes[0]), count), np.float32)
    cells, shares = (
        np.zeros((columns, rows, depth, LANES), np.float32),
        np.zeros((columns, LANES), np.float32),
    )
    gains, weights = np.zeros(LANES, np.float32), np.empty((slides, LANES), np.float32)
    probe = np.zeros((columns, rows + 2 * SUMS, depth), np.float32)  # with empty rows around
    # Each slide and each roll has a neighbour on either side, at −∞ beyond the reach.
    grids = np.full((3, slides + 2, rolls + 2, LANES), -np.inf, np.float32)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        flat, stacked = cells.reshape(-1, LANES), references[0].reshape(count, -1)
        for lane in range(lanes):
            for at in range(len(flat)):
                flat[at, lane] = stacked[first + lane, at]
            for column in range(columns):
                shares[column, lane] = references[1][first + lane, column]
            gains[lane] = references[2][first + lane]
        for n in range(len(scores)):
            for column in range(columns):
                for at in range(rows * depth):
                    own = peek(probes[0], (n * columns + column) * rows * depth + at)
                    poke(probe, (column * probe.shape[1] + SUMS) * depth + at, own)
            _weigh(probes[1][n], shares, probes[2][n], gains, weights)
            for part in range(bounds.shape[1] - 1):
                _correlate(probe, cells, bounds, part, weights, roll_weights, grids[0 if part else 1])
                if part:
                    _extend(grids[0], grids[1], grids[2], rolls, cost)
            best = fill(-np.inf)
            for at in range(0, grids[1].size, LANES):
                best = larger(best, load(grids[1], at))
            store_some(scores, n * count + first, best, lanes)
    return scores


@inlined
def _weigh(own: Floats, shares: Floats, gain: np.float32, gains: Floats, weights: Floats) -> None:
    """What a sum of products is multiplied by, at each slide."""
    columns = len(own)
    for place in range(len(weights)):
        slide, overlap = place - len(weights) // 2, fill(0)
        for column in range(max(slide, 0), columns + min(slide, 0)):
            overlap += peek(own, column) * load(shares, (column - slide) * LANES)
        store(weights, place * LANES, larger(overlap / columns, LEAST_OVERLAP))
        for lane in range(LANES):
            weights[place, lane] = gain * gains[lane] * (np.float32(1) / np.sqrt(weights[place, lane]))


@inlined
def _correlate(
    probe: Floats, cells: Floats, bounds: Ints, part: int, weights: Floats, roll_weights: Floats, grid: Floats
) -> None:
    """What one part adds at each slide and roll. Each row of the references meets several of the probe's."""
    _, rows, depth, _ = cells.shape
    rolls = len(roll_weights)
    for place in range(len(bounds)):
        slide, weight = place - len(bounds) // 2, load(weights, place * LANES)
        for n in range(0, rolls, SUMS):
            roll = n - rolls // 2
            top, bottom, found = max(1 - SUMS - roll, 0), min(rows - roll, rows), empty_sums()
            for column in range(bounds[place, part], bounds[place, part + 1]):
                own = (column * probe.shape[1] + SUMS + roll) * depth
                other = (column - slide) * rows * depth
                for k in range(top * depth, bottom * depth):
                    found = add_products(probe, own + k, found, load(cells, (other + k) * LANES), depth, SUMS)
            at = ((place + 1) * grid.shape[1] + n + 1) * LANES
            for m in range(SUMS):  # a fixed length, so that it is unrolled
                if n + m < rolls:
                    store(grid, at + m * LANES, from_whole(found[m]) * (weight * peek(roll_weights, n + m)))


@inlined
def _extend(added: Floats, totals: Floats, slid: Floats, rolls: int, cost: np.float32) -> None:
    """One step of Viterbi: the totals take in one more part."""
    step = totals.shape[1] * LANES
    for start in range(step + LANES, totals.size - step, step):
        for at in range(start, start + rolls * LANES, LANES):
            store(slid, at, slipped(totals, at, step, cost))
    for start in range(step + LANES, totals.size - step, step):
        for at in range(start, start + rolls * LANES, LANES):
            store(totals, at, load(added, at) + slipped(slid, at, LANES, cost))
