"""Learn an embedding and a feature map from synthetic fingers, rendered as training goes."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.compute.cores import small_matrices
from openveinnet.evaluation import rates
from openveinnet.networks.config import NetworkConfig
from openveinnet.networks.losses import build_loss
from openveinnet.support.errors import InputError
from openveinnet.synthetic.batches import MIRRORS, Arrays, Batches
from openveinnet.synthetic.renderers import Renderers
from openveinnet.training.loop import fit
from openveinnet.training.migrations import as_begun
from openveinnet.training.processes import Processes
from openveinnet.training.recipe import Recipe
from openveinnet.training.state import Progress
from openveinnet.training.storage import Weights
from openveinnet.training.synthetic_losses import embedding_loss, judging_loss, map_loss, pattern_loss
from openveinnet.training.task import Batch, Forward, Task

_IMAGES_PER_DECOY = 10
_ECHO_STEPS = 32  # between one mirror image of a batch and the next
_MOST_RENDERERS, _MOST_CLASSES = 8, 8192  # each holds all the fingers: 0.2 GB for 1,024 classes


def train_synthetic(
    recipe: Recipe, out: str | Path, *, device: str = "auto", init: Weights | None = None
) -> Progress:
    """Train on synthetic fingers alone, or resume doing so. `out` then serves as a matcher."""
    recipe = as_begun(recipe, Path(out))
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
    """Pairs of captures teach the embedding and the map, and decoys the judgement."""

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
        rows, columns = network.stem_grids()[1]
        self._batches = Batches(
            recipe.seed,
            size=(network.height, network.width),
            grid=(2 * rows, columns),
            pairs=(recipe.batch - self._decoys) // 2,
            decoys=self._decoys,
            classes=classes,
            faults=recipe.synthetic.faults,
            mirrors=recipe.synthetic.mirrors,
        )
        self._stride = Processes.current().size
        self._at_once = min(torch.get_num_threads(), _MOST_RENDERERS, _MOST_CLASSES // max(classes, 1) or 1)
        self._renderers = Renderers(self._batches, self._at_once)
        self._rendered: dict[int, Arrays] = {}

    def batch(self, step: int) -> Batch:
        """The next few batches are rendered at once, in as many processes as PyTorch has threads."""
        number, mirror = self._source(step)
        if number not in self._rendered:
            oldest = number - number % _ECHO_STEPS if self.recipe.synthetic.mirrors else number
            self._rendered = {n: arrays for n, arrays in self._rendered.items() if n >= oldest}
            coming = range(number, number + self._at_once * self._stride, self._stride)
            with small_matrices():
                self._rendered |= zip(coming, self._renderers.render(coming), strict=True)
        batch = self._tensors(*self._rendered[number])
        return _mirrored(batch, mirror) if mirror else batch

    def _source(self, step: int) -> tuple[int, int]:
        """The number of the rendered batch that a step shows, and of its mirror image."""
        if not self.recipe.synthetic.mirrors:
            return step, 0
        turns, place = divmod(step, _ECHO_STEPS)
        group, mirror = divmod(turns, MIRRORS)
        return group * _ECHO_STEPS + place, mirror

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
        halves = [
            functional.normalize(network(*self._tensors(images)).embedding).chunk(2)
            for images in self._batches.unseen()
        ]
        first, second = map(torch.cat, zip(*halves, strict=True))
        scores = (first @ second.T).nan_to_num().cpu().numpy()
        return rates(scores.diagonal(), scores[~np.eye(len(scores), dtype=bool)]).eer

    def _tensors(self, *arrays: Floats | Ints) -> Batch:
        return tuple(torch.from_numpy(array).to(self._anchor.device) for array in arrays)
