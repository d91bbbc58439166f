"""Learn to tell apart the fingers of captured datasets."""

import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.capture import Kind, Pose
from openveinnet.compute.arrays import Ints
from openveinnet.datasets import Dataset, known_people, person_digests
from openveinnet.evaluation import rates
from openveinnet.networks.building import Network, build_neck
from openveinnet.networks.layers.contrast import Centring
from openveinnet.networks.losses import build_loss
from openveinnet.support.errors import InputError
from openveinnet.training.augment import BatchRandom, augment, splice
from openveinnet.training.captures import Captures, load_captures
from openveinnet.training.fingerprints import fingerprint, same_data
from openveinnet.training.loop import fit
from openveinnet.training.migrations import as_begun, first_fingerprint
from openveinnet.training.recipe import Recipe
from openveinnet.training.state import Progress
from openveinnet.training.storage import Weights, check_folder
from openveinnet.training.task import Batch, Forward, Task, derive_seed

_SPLICES, _ORDER, _AUGMENT, _GROUPS = range(4)  # independent streams of the run's seed
_MOST_FOR_EER = 3000  # captures of one dataset; their pairs take 36 MB
_MOST_FOR_FIT = 1000  # captures
_USUAL_GROUP = 4  # captures of a finger in a batch, for a loss on pairs

_log = logging.getLogger(__name__)


def train(
    datasets: Sequence[Dataset],
    recipe: Recipe,
    out: str | os.PathLike[str],
    *,
    device: str = "auto",
    init: Weights | None = None,
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Progress:
    """Train on the fingers of some datasets, or resume doing so. `out` then serves as a matcher."""
    check_folder(Path(out))
    digests, recipe = people_digests(datasets), as_begun(recipe, Path(out))

    def make_task(network: Network) -> Task:
        task = DatasetTask(load_captures(datasets, recipe, kind, pose), recipe, network, digests)
        task.alias = first_fingerprint(Path(out), task.fingerprint, datasets, recipe)
        return task

    return fit(recipe, make_task, out, device=device, init=init)


def people_digests(datasets: Sequence[Dataset]) -> frozenset[str]:
    """The digests of all their people. Raises `InputError` if two datasets share some."""
    digests: frozenset[str] = frozenset()
    for dataset in datasets:
        if known_people(dataset, digests):
            raise InputError(f"{dataset.name} repeats people of an earlier dataset; give each dataset once")
        digests |= person_digests(dataset)
    return digests


class DatasetTask(Task):
    """Classification. A class is a finger, a mirror image of one, or a splice of two."""

    pixels: Tensor
    alias: str | None = None
    """Another fingerprint that is known to stand for the same data."""

    def __init__(self, captures: Captures, recipe: Recipe, network: Network, trained_on: frozenset[str]):
        super().__init__()
        self.recipe = recipe
        self.trained_on = trained_on
        self.register_buffer("pixels", torch.from_numpy(captures.pixels)[:, None], persistent=False)
        self._fitted = np.unique(captures.fingers[~captures.validating])
        if len(self._fitted) < 2:
            raise InputError(f"training needs at least two fingers to fit, and there is {len(self._fitted)}")
        self._captures = captures
        self._examples = _examples(captures, self._fitted, recipe)
        self.fingerprint = fingerprint(captures, self._examples)
        self.epoch_images = len(self._examples)
        self._order: tuple[int, Ints] | None = None
        self.neck, size = build_neck(network)
        self.head = build_loss(recipe.loss, size, int(self._examples[:, 0].max()) + 1)
        on_pairs = not list(self.head.parameters())  # a classifier would have weights
        self._group = recipe.data.captures_per_finger or on_pairs * min(_USUAL_GROUP, recipe.batch // 2)
        if isinstance(network.scaling, Centring):
            mean = captures.pixels.mean(0, np.float64, where=~captures.validating[:, None, None])
            network.scaling.mean.copy_(torch.from_numpy(mean))
        if recipe.data.validation != "none" and not captures.validating.any():
            _log.warning("there are too few captures or people to set any aside, so nothing is validated")

    def has_data(self, fingerprint: str) -> bool:
        return fingerprint == self.alias or same_data(fingerprint, self.fingerprint)

    def batch(self, step: int) -> Batch:
        examples = torch.from_numpy(self._examples[self._grouped(step) if self._group else self._next(step)])
        if self.pixels.is_cuda:
            examples = examples.pin_memory().to(self.pixels.device, non_blocking=True)
        labels, left, left_mirror, right, right_mirror = examples.to(self.pixels.device).unbind(1)
        images = self._images(left, left_mirror)
        if self.recipe.data.splices:
            images = splice(images, self._images(right, right_mirror))
        random = BatchRandom(derive_seed(self.recipe.seed, _AUGMENT, step), images)
        return augment(images, self.recipe.augment, random), labels.contiguous()

    def loss(self, network: Forward, batch: Batch) -> Tensor:
        images, labels = batch
        loss: Tensor = self.head(self.neck(network(images).embedding.float()), labels)
        return loss

    def validate(self, network: Forward) -> float | None:
        """The mean of each dataset's EER on people set aside, or the share of captures classified wrongly."""
        captures = self._captures
        if self.recipe.data.validation == "people":
            groups = (
                captures.validating & (captures.sources == each) for each in np.unique(captures.sources)
            )
            found = [self._eer(network, np.flatnonzero(group)[:_MOST_FOR_EER]) for group in groups]
            eers = [eer for eer in found if eer is not None]
            return float(np.mean(eers)) if eers else None
        rows = np.flatnonzero(captures.validating & np.isin(captures.fingers, self._fitted))
        if not len(rows):
            return None
        embeddings = self._embed(network, rows)
        error = self._class_error(embeddings, rows)
        return self._eer(network, rows[:_MOST_FOR_EER]) if error is None else error

    def training_error(self, network: Forward) -> float | None:
        """By the loss's classifier or, if it has none, by the finger of each capture's nearest neighbour."""
        captures = self._captures
        step = math.ceil(np.count_nonzero(~captures.validating) / _MOST_FOR_FIT)
        rows = np.flatnonzero(~captures.validating & np.isin(captures.fingers, self._fitted[::step]))
        embeddings, fingers = self._embed(network, rows), captures.fingers[rows]
        if (error := self._class_error(embeddings, rows)) is not None:
            return error
        units = functional.normalize(embeddings).nan_to_num()
        nearest = (units @ units.T).fill_diagonal_(-2).argmax(1).cpu().numpy()
        wrong = (fingers[nearest] != fingers)[np.bincount(fingers)[fingers] > 1]
        return float(wrong.mean()) if len(wrong) else None

    def _class_error(self, embeddings: Tensor, rows: Ints) -> float | None:
        if (logits := self.head.logits(self.neck(embeddings))) is None:
            return None
        guesses = logits[:, : len(self._fitted)].argmax(1)
        return float(np.mean(self._fitted[guesses.cpu().numpy()] != self._captures.fingers[rows]))

    def _eer(self, network: Forward, rows: Ints) -> float | None:
        fingers = self._captures.fingers[rows]
        pairs = np.triu_indices(len(rows), 1)
        genuine = fingers[pairs[0]] == fingers[pairs[1]]
        if genuine.all() or not genuine.any():
            return None
        embeddings = functional.normalize(self._embed(network, rows))
        scores = (embeddings @ embeddings.T).nan_to_num().cpu().numpy()[pairs]
        return rates(scores[genuine], scores[~genuine]).eer

    def _embed(self, network: Forward, rows: Ints) -> Tensor:
        parts = torch.split(torch.from_numpy(rows).to(self.pixels.device), self.recipe.batch)
        return torch.cat([network(self.pixels[part].float()).embedding.float() for part in parts])

    def _images(self, rows: Tensor, mirrors: Tensor) -> Tensor:
        """Captures, each flipped as the two bits of its mirror number say."""
        images = self.pixels[rows].float()
        if self.recipe.data.mirrors:
            for bit, axis in ((1, -2), (2, -1)):
                images = torch.where((mirrors & bit).bool().view(-1, 1, 1, 1), images.flip(axis), images)
        return images

    def _next(self, step: int) -> Ints:
        """The examples that follow those of the step before, in an order that is new for each epoch."""
        batch = self.recipe.batch
        epochs, places = np.divmod(step * batch + np.arange(batch), len(self._examples))
        return np.concatenate(
            [self._shuffled(int(each))[places[epochs == each]] for each in np.unique(epochs)]
        )

    def _grouped(self, step: int) -> Ints:
        """K examples of each of P classes. Where there are too few of either, they repeat."""
        random, labels = np.random.default_rng([self.recipe.seed, _GROUPS, step]), self._examples[:, 0]
        chosen = np.resize(random.permutation(labels[-1] + 1), math.ceil(self.recipe.batch / self._group))
        members = (np.arange(*np.searchsorted(labels, [label, label + 1])) for label in chosen)
        groups = [np.resize(random.permutation(rows), self._group) for rows in members]
        return np.concatenate(groups)[: self.recipe.batch]

    def _shuffled(self, epoch: int) -> Ints:
        if self._order is None or self._order[0] != epoch:
            random = np.random.default_rng([self.recipe.seed, _ORDER, epoch])
            self._order = (epoch, random.permutation(len(self._examples)))
        return self._order[1]


def _examples(captures: Captures, fitted: Ints, recipe: Recipe) -> Ints:
    """One epoch as rows of: class, then capture and mirror number for the left end and for the right end.

    The first classes are the fingers of `fitted` as they are.
    """
    random = np.random.default_rng([recipe.seed, _SPLICES])
    rows = [np.flatnonzero((captures.fingers == finger) & ~captures.validating) for finger in fitted]
    wholes = [(own, mirror) for mirror in range(4 if recipe.data.mirrors else 1) for own in rows]
    classes = [(*whole, *whole) for whole in wholes]
    pairs = len(wholes) * (len(wholes) - 1)
    for pair in random.choice(pairs, min(pairs, recipe.data.splices * len(fitted)), replace=False):
        first, distance = divmod(int(pair), len(wholes) - 1)
        left, left_mirror = wholes[first]
        right, right_mirror = wholes[(first + 1 + distance) % len(wholes)]
        classes.append((left, left_mirror, np.resize(random.permutation(right), len(left)), right_mirror))
    return np.concatenate(
        [np.column_stack(np.broadcast_arrays(label, *columns)) for label, columns in enumerate(classes)]
    )
