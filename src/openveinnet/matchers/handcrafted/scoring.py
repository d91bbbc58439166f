"""Compare binary vein maps, packed 64 pixels to a word."""

from typing import Any

import cv2
import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.compute.compiling import compiled
from openveinnet.compute.cores import on_all_cores
from openveinnet.matchers.alignment import Alignment, Segment

Words = NDArray[np.uint64]

ROWS = 64
"""The height of a map for Miura matching. A column is one word, so a move across the finger is a shift."""
_PROBES_A_THREAD = 16


def pack(veins: Bools) -> Bytes:
    """A map column by column, the top pixel in the lowest bit, filled up to whole words."""
    packed = np.packbits(veins.T, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 8))


def unpack(template: Bytes, size: tuple[int, int]) -> Bools:
    rows, columns = size
    return np.unpackbits(template, count=rows * columns, bitorder="little").reshape(columns, rows).T > 0


def miura_scores(probes: Bytes, references: Bytes, reach: tuple[int, int], trim: tuple[int, int]) -> Floats:
    """Scores (n, m), from 0 to 0.5, of packed maps of `ROWS` rows.

    One map loses `trim` rows and columns on each side and slides over the other, by up to `reach` either way.
    Their largest overlap is divided by the vein pixels of the trimmed map and of the other's window there.
    The score is the mean over which of the two is trimmed.
    """
    left, right = _words(probes), _words(references)

    def score(rows: Words) -> Floats:
        return (_slide(rows, right, *reach, *trim) + _slide(right, rows, *reach, *trim).T) / np.float32(2)

    return np.concatenate(on_all_cores(score, np.array_split(left, max(len(left) // _PROBES_A_THREAD, 1))))


def miura_alignment(
    probe: Bools, reference: Bools, reach: tuple[int, int], trim: tuple[int, int]
) -> Alignment:
    """Where `miura_scores` lays the trimmed probe on the reference, which gives one of its two halves."""
    inner = np.s_[trim[0] : -trim[0], trim[1] : -trim[1]]
    window, area = probe[inner], np.pad(reference, [(side, side) for side in reach])[inner]
    overlaps = np.rint(cv2.matchTemplate(area.astype(np.float32), window.astype(np.float32), cv2.TM_CCORR))
    left, top = map(int, np.unravel_index(overlaps.T.argmax(), overlaps.T.shape))  # ties fall as in `_slide`
    beneath = area[top : top + window.shape[0], left : left + window.shape[1]]
    cells = np.zeros(probe.shape, np.float32)
    cells[inner] = (window & beneath) / max(window.sum() + beneath.sum(), 1)
    rows, columns = probe.shape
    margin, slide, roll = trim[1] / columns, (reach[1] - left) / columns, (reach[0] - top) / rows
    return Alignment([Segment(margin, 1 - margin, slide, roll, float(cells.sum()))], cells)


def correlations(probes: Bytes, references: Bytes, pixels: int) -> Floats:
    """Pearson correlations (n, m) of packed maps of `pixels` each, as they lie. A flat map scores 0."""
    left, right = _words(probes), _words(references)
    ones = [np.bitwise_count(side).sum(axis=1, dtype=np.float64) for side in (left, right)]
    spreads = [np.sqrt(np.maximum(count * (pixels - count), 1)) for count in ones]
    covariances = pixels * _overlaps(left, right) - np.outer(*ones)
    return np.asarray(covariances / np.outer(*spreads), np.float32)


def _words(templates: Bytes) -> Words:
    return np.array(templates, order="C").view("<u8")  # a copy: a read-only array would be compiled anew


def _count_bits(typing_context: Any, word: Any) -> Any:
    """The number of set bits, by the processor's own instruction."""
    return numba.int64(numba.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


_ones: Any = intrinsic(_count_bits)


@compiled
def _overlap(left: Words, right: Words) -> int:
    total = 0
    for index in range(len(left)):
        total += _ones(left[index] & right[index])
    return total


@compiled
def _overlaps(left: Words, right: Words) -> NDArray[np.float64]:
    totals = np.empty((len(left), len(right)))
    for row in range(len(left)):
        for column in range(len(right)):
            totals[row, column] = _overlap(left[row], right[column])
    return totals


@compiled
def _rolled(word: np.uint64, roll: int) -> np.uint64:
    return word << np.uint64(roll) if roll >= 0 else word >> np.uint64(-roll)


@compiled
def _slide(
    trimmed: Words, whole: Words, rolls: int, slides: int, trim_rows: int, trim_columns: int
) -> Floats:
    """One direction of `miura_scores`. Beyond its border a map has no veins."""
    columns = whole.shape[1]
    length = columns - 2 * trim_columns
    band = (~np.uint64(0) >> np.uint64(2 * trim_rows)) << np.uint64(trim_rows)
    scores = np.zeros((len(trimmed), len(whole)), np.float32)
    moved = np.empty((2 * rolls + 1, length), np.uint64)
    padded = np.zeros(columns + 2 * slides, np.uint64)
    for first in range(len(trimmed)):
        for column in range(length):
            for roll in range(-rolls, rolls + 1):
                moved[rolls + roll, column] = _rolled(trimmed[first, trim_columns + column] & band, roll)
        own = _overlap(moved[rolls], moved[rolls])
        for second in range(len(whole)):
            for column in range(columns):
                padded[slides + column] = whole[second, column]
            most, best_start, best_roll = 0, 0, 0
            for start in range(trim_columns, trim_columns + 2 * slides + 1):
                window = padded[start : start + length]
                for roll in range(-rolls, rolls + 1):
                    overlap = _overlap(moved[rolls + roll], window)
                    if overlap > most:
                        most, best_start, best_roll = overlap, start, roll
            other = 0
            for word in padded[best_start : best_start + length]:
                other += _ones(word & _rolled(band, best_roll))
            scores[first, second] = most / max(own + other, 1)
    return scores
