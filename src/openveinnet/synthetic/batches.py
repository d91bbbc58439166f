"""Whole batches of synthetic crops for training. Each depends on the seed and its number alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.synthetic.anatomy import Finger, grow_finger
from openveinnet.synthetic.crops import Window, draw_window
from openveinnet.synthetic.decoys import render_decoy, render_empty
from openveinnet.synthetic.dirt import draw_unrolled_pattern
from openveinnet.synthetic.pairs import render_pair

MIRRORS = 4

_FINGER, _BATCH, _CLASS, _VALIDATION = range(4)  # independent streams of the seed
# Growing a finger takes as long as ten captures, so each is used again, turned and mirrored differently.
_POOL_BATCHES = 8
_RENEWAL = 16
_SENSORS = 4  # in a batch: fingers on one sensor share its scale, and are harder to tell apart
_UNROLLED_SHARE = 0.6
_SHARERS = 3  # captures in a batch that show one pattern of dirt, on average
_VALIDATION_BATCHES = 4

Arrays = tuple[Floats | Ints, ...]


@dataclass
class Batches:
    """A batch is one capture of each of `pairs` fingers, then a second of each, then `decoys`."""

    seed: int
    size: tuple[int, int]
    grid: tuple[int, int]
    pairs: int
    decoys: int
    classes: int
    """How many fixed fingers there are. With 0, new ones keep coming."""
    faults: float
    mirrors: bool
    """Whether each batch will also be shown mirrored, so that fingers must be renewed sooner."""
    _grown: dict[int, Finger] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_grown": {}}

    def render(self, number: int) -> Arrays:
        """Images, their usable cells, each cell's partner, the fingers, and the dirt on each capture."""
        rng = self._random(_BATCH, number)
        if self.classes:
            labels = rng.integers(self.classes, size=self.pairs)
            views = [(self._finger(int(c) // MIRRORS), self._class_window(int(c))) for c in labels]
        else:
            first = number * self.pairs // (_RENEWAL // MIRRORS if self.mirrors else _RENEWAL)
            self._grown = {label: finger for label, finger in self._grown.items() if label >= first}
            labels = first + rng.choice(_POOL_BATCHES * self.pairs, self.pairs, replace=False)
            views = list(zip(map(self._finger, labels.tolist()), self._windows(rng), strict=True))
        patterns, worn = self._dirt(rng)
        images, usable, partners = self._render(rng, views, [[patterns.get(n) for n in two] for two in worn])
        decoys = [render_decoy(rng, self.size, finger)[None] for finger, _ in views[: self.decoys]]
        if patterns and decoys:
            decoys[0] = render_empty(rng, self.size, patterns[0])[None]
        images = np.concatenate([images, *decoys])
        return images[:, None], usable, partners, np.tile(labels, 2), worn.T.flatten()

    def unseen(self) -> Iterator[Floats]:
        """The images of a few batches without dirt or decoys, of fingers that no other batch holds."""
        rng = self._random(_VALIDATION)
        for _ in range(_VALIDATION_BATCHES):
            views = [(grow_finger(rng), window) for window in self._windows(rng)]
            yield self._render(rng, views, [[None, None]] * len(views))[0][:, None]

    def _finger(self, number: int) -> Finger:
        if number not in self._grown:
            self._grown[number] = grow_finger(self._random(_FINGER, number))
        return self._grown[number]

    def _random(self, *stream: int) -> Generator:
        return np.random.default_rng([self.seed, *stream])

    def _windows(self, rng: Generator) -> list[Window]:
        sensors = [draw_window(rng, rng.random() < _UNROLLED_SHARE) for _ in range(_SENSORS)]
        return [sensors[index % _SENSORS].for_finger(rng) for index in range(self.pairs)]

    def _class_window(self, label: int) -> Window:
        rng = self._random(_CLASS, label)
        window = draw_window(rng, rng.random() < _UNROLLED_SHARE).for_finger(rng)
        along, across = (-1) ** (label & 1), (-1) ** (label >> 1 & 1)
        return replace(window, length=along * abs(window.length), span=across * abs(window.span))

    def _dirt(self, rng: Generator) -> tuple[dict[int, Floats], Ints]:
        """Patterns by number, and the number (pairs, 2) on each capture, or −1.

        Different fingers share each pattern, and the two captures of one finger never do.
        """
        if not self.faults:
            return {}, np.full((self.pairs, 2), -1)
        count = max(round(self.faults * self.pairs / _SHARERS), 1)
        patterns = {number: draw_unrolled_pattern(rng, self.size) for number in range(2 * count)}
        worn = rng.integers(count, size=(self.pairs, 2)) + np.array([0, count])
        return patterns, np.where(rng.random(worn.shape) < self.faults, worn, -1)

    def _render(
        self, rng: Generator, views: list[tuple[Finger, Window]], patterns: list[list[Floats | None]]
    ) -> tuple[Floats, Floats, Ints]:
        pairs = [
            render_pair(rng, finger, window, self.size, self.grid, self.faults, two)
            for (finger, window), two in zip(views, patterns, strict=True)
        ]
        return (
            np.concatenate(np.stack([pair.pixels for pair in pairs], 1)),
            np.concatenate(np.stack([pair.usable for pair in pairs], 1)),
            np.stack([pair.partners for pair in pairs]),
        )
