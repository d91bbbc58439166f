"""Score every unordered pair of templates once, as a stream of blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from openveinnet.compute.arrays import Bools, Bytes, Floats, Ints
from openveinnet.matchers.base import Matcher
from openveinnet.support.errors import InputError

# Short templates are embeddings, compared by one matrix product that likes large blocks. Long ones are
# maps, compared by a search that is a thousand times slower, where small blocks keep progress visible.
_EMBEDDING_BYTES = 1024
_EMBEDDING_SIDE = 2048
_MAP_SIDE = 256
_DIAGONAL_SIDE = 16  # only squares this small are scored on both sides of the diagonal


@dataclass(frozen=True)
class Block:
    """The scores of the templates at `rows` against those at `columns`."""

    rows: slice
    columns: slice
    scores: Floats

    @property
    def on_diagonal(self) -> bool:
        return self.rows == self.columns

    @property
    def pairs(self) -> int:
        height, width = self.scores.shape
        return int(height * (height - 1) // 2 if self.on_diagonal else height * width)

    def counted(self) -> Bools:
        """Where the row comes before the column. The other cells repeat a pair, or are none."""
        everywhere = np.ones(self.scores.shape, bool)
        return np.triu(everywhere, 1) if self.on_diagonal else everywhere


def compare_all(matcher: Matcher, probes: Bytes, references: Bytes) -> Floats:
    """`matcher.compare`, held to its contract, as the matcher may be a user's."""
    scores, shape = (
        np.asarray(matcher.compare(probes, references), np.float32),
        (len(probes), len(references)),
    )
    if scores.shape != shape:
        raise InputError(f"{matcher.name}'s compare must return scores of shape {shape}, not {scores.shape}")
    return scores


def score_blocks(matcher: Matcher, templates: Bytes) -> Iterator[Block]:
    """Blocks that together hold every pair of different templates once."""
    side = _EMBEDDING_SIDE if templates[:1].nbytes <= _EMBEDDING_BYTES else _MAP_SIDE
    for rows, columns in _triangle(0, len(templates), side):
        yield Block(rows, columns, compare_all(matcher, templates[rows], templates[columns]))


def impostor_blocks(matcher: Matcher, templates: Bytes, fingers: Ints) -> Iterator[Block]:
    """The same blocks, with NaN wherever the row's finger does not come before the column's."""
    for block in score_blocks(matcher, templates):
        rows, columns = fingers[block.rows], fingers[block.columns]
        if rows[-1] >= columns[0]:
            block = replace(block, scores=np.where(rows[:, None] < columns, block.scores, np.float32("nan")))
        yield block


def _triangle(start: int, stop: int, side: int) -> Iterator[tuple[slice, slice]]:
    """Blocks that cover the pairs in a range: their triangle is a rectangle and two smaller triangles."""
    if stop - start <= _DIAGONAL_SIDE:
        if stop - start > 1:
            yield slice(start, stop), slice(start, stop)
        return
    middle = (start + stop) // 2
    for row in range(start, middle, side):
        for column in range(middle, stop, side):
            yield slice(row, min(row + side, middle)), slice(column, min(column + side, stop))
    yield from _triangle(start, middle, side)
    yield from _triangle(middle, stop, side)
