"""What the training loop needs to know about the data and the loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from openveinnet.networks.models.openveinnet import Features
from openveinnet.training.storage import Weights

Batch = tuple[Tensor, ...]
"""Images (B, 1, H, W) in [0, 1], then whatever else the task's loss needs."""

Forward = Callable[[Tensor], Features]
"""The network as the loop runs it: in mixed precision where that is faster."""


class Outcome(NamedTuple):
    """What a run leaves: its weights, its model's file and, from fine-tuning, which it kept and their EER."""

    weights: Weights
    model: bytes
    tuning: dict[str, Any] | None = None
    validation: float | None = None


def derive_seed(*numbers: int) -> int:
    """One well-mixed seed from several numbers, such as a run's seed and a step."""
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0] >> np.uint64(1))


class Task(nn.Module, ABC):
    """A source of batches with its loss. Its parameters are trained and checkpointed with the network's.

    The loop moves it to the device, so data belongs in buffers with `persistent=False`.
    """

    fingerprint: str
    """Names the data, in checkpoints and weights."""

    trained_on: frozenset[str] = frozenset()
    """Digests of the people in the data, validation included."""

    epoch_images: int | None = None
    """Images in one pass over the data, or None if the data never repeats."""

    scoring: tuple[str, int] = ("cosine", 1)
    """Name and version of the scoring that the exported model asks for."""

    keeps_statistics = False
    """Whether batch norms keep the statistics that they came with."""

    has_fallback = False
    """Whether `conclude` has a model to give when training diverges. If not, that is an error."""

    trainable = True
    """Whether training should begin. If not, the run ends before its first step."""

    def conclude(self, weights: Weights, model: bytes, diverged: bool) -> Outcome:
        """What to leave in the run's folder, given the trained weights and their model."""
        return Outcome(weights, model)

    def has_data(self, fingerprint: str) -> bool:
        """Whether a run had this task's data. Only then does it resume, or `--init` reuse its classifier."""
        return fingerprint == self.fingerprint

    def training_error(self, network: Forward) -> float | None:
        """An error rate on the data that the batches hold, if that can be measured."""
        return None

    @abstractmethod
    def batch(self, step: int) -> Batch:
        """The batch of one step, on the task's device. Depends on the recipe's seed and `step` alone."""

    @abstractmethod
    def loss(self, network: Forward, batch: Batch) -> Tensor:
        """The scalar to minimise."""

    @abstractmethod
    def validate(self, network: Forward) -> float | None:
        """An error rate on data that no batch holds, or None if there is none. Called without gradients."""
