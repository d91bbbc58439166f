"""Learn an embedding and a feature map from synthetic fingers, rendered as training goes."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from openveinnet.arrays import Floats, Ints
from openveinnet.cores import on_all_cores, small_matrices
from openveinnet.errors import InputError
from openveinnet.evaluation import rates
from openveinnet.networks.config import NetworkConfig
from openveinnet.networks.losses import build_loss
from openveinnet.synthetic.anatomy import Finger, grow_finger
from openveinnet.synthetic.crops import Window, draw_window
from openveinnet.synthetic.decoys import render_decoy, render_empty
from openveinnet.synthetic.dirt import draw_unrolled_pattern
from openveinnet.synthetic.pairs import render_pair
from openveinnet.training.loop import fit
from openveinnet.training.processes import Processes
from openveinnet.training.recipe import Recipe
from openveinnet.training.state import Progress
from openveinnet.training.storage import Weights
from openveinnet.training.synthetic_losses import embedding_loss, judging_loss, map_loss, pattern_loss
from openveinnet.training.task import Batch, Forward, Task

_FINGER, _BATCH, _CLASS, _VALIDATION = range(4)  # independent streams of the run's seed
# Growing a finger costs as much as ten captures, so it serves for a while, turned and mirrored anew.
_POOL_BATCHES = 8
_RENEWAL = 16
_SENSORS = 4  # in a batch: fingers on one sensor share its scale, and are harder to tell apart
_UNROLLED_SHARE = 0.6
_IMAGES_PER_DECOY = 10
_SHARERS = 3  # captures in a batch that show one pattern of dirt, on average
_MIRRORS = 4
_ECHO_STEPS = 32  # between one mirror image of a batch and the next
_VALIDATION_BATCHES = 4


def train_synthetic(
    recipe: Recipe, out: str | Path, *, device: str = "auto", init: Weights | None = None
) -> Progress:
    """Train on synthetic fingers alone, or resume doing so. `out` then serves as a matcher."""
    return fit(recipe, lambda network: SyntheticTask(recipe), out, device=device, init=init)


def _mirrored(batch: Batch, mirror: int) -> Batch:
    """One of a batch's four mirror images, which to the network show other fingers."""
    images, usable, partners, *rest = batch
    axes = [axis for axis, flips in ((-1, mirror & 1), (-2, mirror & 2)) if flips]
    cells = (
        torch.arange(partners[0].numel(), device=partners.device).view_as(partners[0]).flip(axes).flatten()
    )
    partners = torch.where(partners < 0, partners, cells[partners])
    return images.flip(axes), usable.flip(axes), partners.flip(axes), *rest


class SyntheticTask(Task):
    """A batch is one capture of each of some fingers, then a second of each, then any decoys."""

    fingerprint = "synthetic"
    _anchor: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        network, classes = recipe.network, recipe.synthetic.classes
        if not isinstance(network, NetworkConfig) or not network.map_channels:
            raise InputError("synthetic training needs an OpenVeinNet with network.map_channels")
        if recipe.batch % 2 or recipe.data.input != "crop":
            raise InputError('synthetic training needs an even batch and the input "crop"')
        self.recipe, self.scoring = recipe, ("aligned", recipe.synthetic.scoring_version)
        self.register_buffer("_anchor", torch.empty(0), persistent=False)  # follows the task to its device
        self.head = build_loss(recipe.loss, network.embedding_size, classes) if classes else None
        self._decoys = 2 * (recipe.batch // _IMAGES_PER_DECOY // 2) if network.head == "judging" else 0
        self._pairs = (recipe.batch - self._decoys) // 2
        self._size = (network.height, network.width)
        self._pool = _POOL_BATCHES * self._pairs
        self._finger = lru_cache(classes // _MIRRORS + 2 * self._pool)(self._grow)
        self._renewal = _RENEWAL // _MIRRORS if recipe.synthetic.mirrors else _RENEWAL
        self._at_once, self._stride = torch.get_num_threads(), Processes.current().size
        self._rendered = lru_cache(_ECHO_STEPS * recipe.synthetic.mirrors + self._at_once)(self._render_batch)
        rows, columns = network.stem_grids()[1]
        self._grid = (2 * rows, columns)

    def batch(self, step: int) -> Batch:
        """Each of the network's threads renders one of the next batches, so the two never share a core."""
        if step // self._stride % self._at_once == 0:
            coming = [self._source(step + turn * self._stride)[0] for turn in range(self._at_once)]
            with small_matrices():
                on_all_cores(self._rendered, coming)
        number, mirror = self._source(step)
        return _mirrored(self._rendered(number), mirror) if mirror else self._rendered(number)

    def _source(self, step: int) -> tuple[int, int]:
        """The number of the rendered batch that a step shows, and of its mirror image."""
        if not self.recipe.synthetic.mirrors:
            return step, 0
        turns, place = divmod(step, _ECHO_STEPS)
        group, mirror = divmod(turns, _MIRRORS)
        return group * _ECHO_STEPS + place, mirror

    def _render_batch(self, number: int) -> Batch:
        rng = self._random(_BATCH, number)
        if self.head:
            labels = rng.integers(self.recipe.synthetic.classes, size=self._pairs)
            views = [(self._finger(int(c) // _MIRRORS), self._class_window(int(c))) for c in labels]
        else:
            labels = number * self._pairs // self._renewal + rng.choice(
                self._pool, self._pairs, replace=False
            )
            views = list(zip(map(self._finger, labels.tolist()), self._windows(rng), strict=True))
        patterns, worn = self._dirt(rng)
        images, usable, partners = self._render(rng, views, [[patterns.get(n) for n in two] for two in worn])
        decoys = [render_decoy(rng, self._size, finger)[None] for finger, _ in views[: self._decoys]]
        if patterns and decoys:
            decoys[0] = render_empty(rng, self._size, patterns[0])[None]
        images = np.concatenate([images, *decoys])
        return self._tensors(images[:, None], usable, partners, np.tile(labels, 2), worn.T.flatten())

    def loss(self, network: Forward, batch: Batch) -> Tensor:
        images, usable, partners, labels, worn = batch
        features = network(images)
        assert features.feature_map is not None
        embeddings, decoys = torch.split(features.embedding, [len(labels), self._decoys])
        whole: Tensor = self.head(embeddings, labels) if self.head else embedding_loss(embeddings)
        maps, dirty = features.feature_map[: len(labels)], self.recipe.synthetic.faults > 0
        local = map_loss(maps, usable, partners, in_place=dirty)
        if dirty:
            alike = (worn[:, None] == worn) & (worn >= 0) & (labels[:, None] != labels)
            local = local + pattern_loss(maps, usable, alike)
        judging = judging_loss(embeddings, decoys) if self._decoys else 0
        return whole + self.recipe.synthetic.map_weight * local + judging

    def validate(self, network: Forward) -> float | None:
        """The embedding's EER on fingers that no batch holds."""
        rng = self._random(_VALIDATION)
        halves = []
        for _ in range(_VALIDATION_BATCHES):
            views = [(grow_finger(rng), window) for window in self._windows(rng)]
            pixels, *_ = self._render(rng, views, [[None, None]] * len(views))
            [images] = self._tensors(pixels[:, None])
            halves.append(functional.normalize(network(images).embedding).chunk(2))
        first, second = map(torch.cat, zip(*halves, strict=True))
        scores = (first @ second.T).nan_to_num().cpu().numpy()
        return rates(scores.diagonal(), scores[~np.eye(len(scores), dtype=bool)]).eer

    def _random(self, *stream: int) -> Generator:
        return np.random.default_rng([self.recipe.seed, *stream])

    def _grow(self, number: int) -> Finger:
        return grow_finger(self._random(_FINGER, number))

    def _windows(self, rng: Generator) -> list[Window]:
        sensors = [draw_window(rng, rng.random() < _UNROLLED_SHARE) for _ in range(_SENSORS)]
        return [sensors[index % _SENSORS].for_finger(rng) for index in range(self._pairs)]

    def _class_window(self, label: int) -> Window:
        rng = self._random(_CLASS, label)
        window = draw_window(rng, rng.random() < _UNROLLED_SHARE).for_finger(rng)
        along, across = (-1) ** (label & 1), (-1) ** (label >> 1 & 1)
        return replace(window, length=along * abs(window.length), span=across * abs(window.span))

    def _dirt(self, rng: Generator) -> tuple[dict[int, Floats], Ints]:
        """Patterns by number, and the number (pairs, 2) on each capture, or −1.

        Different fingers share each pattern, and the two captures of one finger never do.
        """
        faults = self.recipe.synthetic.faults
        if not faults:
            return {}, np.full((self._pairs, 2), -1)
        count = max(round(faults * self._pairs / _SHARERS), 1)
        patterns = {number: draw_unrolled_pattern(rng, self._size) for number in range(2 * count)}
        worn = rng.integers(count, size=(self._pairs, 2)) + np.array([0, count])
        return patterns, np.where(rng.random(worn.shape) < faults, worn, -1)

    def _render(
        self, rng: Generator, views: list[tuple[Finger, Window]], patterns: list[list[Floats | None]]
    ) -> tuple[Floats, Floats, Ints]:
        faults = self.recipe.synthetic.faults
        pairs = [
            render_pair(rng, finger, window, self._size, self._grid, faults, two)
            for (finger, window), two in zip(views, patterns, strict=True)
        ]
        return (
            np.concatenate(np.stack([pair.pixels for pair in pairs], 1)),
            np.concatenate(np.stack([pair.usable for pair in pairs], 1)),
            np.stack([pair.partners for pair in pairs]),
        )

    def _tensors(self, *arrays: Floats | Ints) -> Batch:
        return tuple(torch.from_numpy(array).to(self._anchor.device) for array in arrays)
