"""Learn from genuine and impostor pairs of real captures, keeping the map, the embedding and the judge."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.capture import cropper
from openveinnet.compute.arrays import Floats, Ints
from openveinnet.synthetic.anatomy import Finger, grow_finger
from openveinnet.synthetic.decoys import render_decoy
from openveinnet.training.augment import BatchRandom, augment
from openveinnet.training.captures import Captures
from openveinnet.training.fingerprints import fingerprint, same_data
from openveinnet.training.recipe import Recipe
from openveinnet.training.synthetic_losses import judging_loss
from openveinnet.training.task import Batch, Forward, Task, derive_seed
from openveinnet.training.tuning.losses import map_loss, separation_loss
from openveinnet.training.tuning.views import read_views

_BATCH, _AUGMENT, _DECOYS = range(3)  # independent streams of the run's seed
_GROUP = 4  # captures of one finger in a batch, which make six genuine pairs
_RIVALS = 2  # impostor pairs for each capture
_IMAGES_PER_DECOY = 8
_MOST_CUT = 0.25
_EMBEDDING_SHARPNESS, _EMBEDDING_WEIGHT = 12.0, 0.3


class PairTask(Task):
    """A batch is a few captures of each of some fingers of one dataset, and then any decoys."""

    keeps_statistics = True
    scoring = ("aligned", 3)
    crops: Tensor

    def __init__(self, captures: Captures, recipe: Recipe, judging: bool) -> None:
        super().__init__()
        self.recipe, self._size = recipe, (recipe.network.height, recipe.network.width)
        self.fingerprint = fingerprint(captures, captures.fingers)
        self._decoys = recipe.batch // _IMAGES_PER_DECOY if judging else 0
        self._fingers: list[list[Ints]] = []
        self._cut: list[float] = []
        crops = [np.empty((0, 2, 2, *self._size), np.float16)]
        for source, geometry in enumerate(captures.geometries):
            rows = np.flatnonzero((captures.sources == source) & ~captures.validating)
            fingers = [
                np.flatnonzero(captures.fingers[rows] == each) for each in np.unique(captures.fingers[rows])
            ]
            if len(fingers) < 2:
                continue
            files = [captures.files[row] for row in rows]
            views = read_views(files, cropper(recipe.data.crop_version), geometry, self._size, recipe.seed)
            self._fingers.append([own + sum(map(len, crops)) for own in fingers])
            self._cut.append(min(2 * views.short_share, _MOST_CUT))
            crops.append(views.crops)
        self.register_buffer("crops", torch.from_numpy(np.concatenate(crops)), persistent=False)
        self.epoch_images = max(len(self.crops), 1) * (4 if recipe.data.mirrors else 1)
        self.trainable = bool(self._fingers)

    def has_data(self, fingerprint: str) -> bool:
        return same_data(fingerprint, self.fingerprint)

    def batch(self, step: int) -> Batch:
        random = np.random.default_rng([self.recipe.seed, _BATCH, step])
        sizes = np.array([len(fingers) for fingers in self._fingers])
        source = random.choice(len(sizes), p=sizes / sizes.sum())
        fingers, room = self._fingers[source], self.recipe.batch - self._decoys
        group = max(min(_GROUP, room // 2, max(map(len, fingers))), 2)
        chosen = random.choice(len(fingers), min(max(room // group, 2), len(fingers)), replace=False)
        groups = []
        for finger in chosen:
            rows = np.resize(random.permutation(fingers[finger]), group)
            views = self.crops[rows.tolist(), (random.random(group) < self._cut[source]).astype(int).tolist()]
            groups.append(
                views.flip([axis for axis in (-2, -1) if self.recipe.data.mirrors and random.integers(2)])
            )
        images, usable = self._augmented(torch.cat(groups).float(), step)
        pictures = [
            torch.from_numpy(each)[None, None].to(images) for each in decoys(random, self._size, self._decoys)
        ]
        pairs = torch.from_numpy(_pairs(len(chosen), group)).to(images.device)
        return torch.cat([images, *pictures]), usable, pairs, pairs[0] // group == pairs[1] // group

    def loss(self, network: Forward, batch: Batch) -> Tensor:
        images, usable, pairs, genuine = batch
        embeddings, maps = network(images)
        assert maps is not None
        count = len(usable)
        unit = functional.normalize(embeddings)
        loss = map_loss(maps[:count], usable, pairs, genuine)
        loss = loss + _EMBEDDING_WEIGHT * separation_loss(
            (unit @ unit.T)[pairs[0], pairs[1]], genuine, _EMBEDDING_SHARPNESS
        )
        return loss + judging_loss(embeddings[:count], embeddings[count:]) if self._decoys else loss

    def validate(self, network: Forward) -> float | None:
        """The people set aside are looked at once, by the exported model's own scoring."""
        return None

    def _augmented(self, crops: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The masks move as their images do."""
        config, seed = self.recipe.augment, derive_seed(self.recipe.seed, _AUGMENT, step)
        moves = replace(config, blur=0, dirt=0, lighting=0, noise=0)
        images, usable = crops.chunk(2, 1)
        return augment(images, config, BatchRandom(seed, images)), augment(
            usable, moves, BatchRandom(seed, usable)
        )


def decoys(random: np.random.Generator, size: tuple[int, int], count: int) -> list[Floats]:
    """Pictures of no finger."""
    return [render_decoy(random, size, _blurred_finger(int(random.integers(8)))) for _ in range(count)]


@cache
def _blurred_finger(number: int) -> Finger:
    return grow_finger(np.random.default_rng([_DECOYS, number]))


def _pairs(fingers: int, group: int) -> Ints:
    """(2, n): every genuine pair of a batch, and a few impostor pairs for each capture."""
    count = fingers * group
    genuine = [
        (first + a, first + b) for first in range(0, count, group) for a, b in combinations(range(group), 2)
    ]
    steps = range(1, min(_RIVALS, fingers // 2) + 1)
    return np.array(
        genuine + [(row, (row + step * group) % count) for step in steps for row in range(count)]
    ).T
