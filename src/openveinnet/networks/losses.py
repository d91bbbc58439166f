"""The Centroid Angular Hybrid loss, and the losses that the paper compares it with."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.config import LossConfig
from openveinnet.support.errors import InputError
from openveinnet.support.importing import import_object, users_code

COSINE_LIMIT = 1 - 1e-6
"""The slope of arccos is infinite at ±1."""
LEAST_LENGTH = 1e-4
"""Shorter vectors are not stretched to unit length, which bounds their gradients."""


def cosines(embeddings: Tensor, directions: Tensor) -> Tensor:
    """Cosines (B, classes) between embeddings (B, D) and directions (classes, D), strictly inside ±1."""
    rows, columns = (functional.normalize(x, eps=LEAST_LENGTH) for x in (embeddings, directions))
    return (rows @ columns.T).clamp(-COSINE_LIMIT, COSINE_LIMIT)


def _directions(size: int, classes: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(classes, size)))


class Loss(nn.Module, ABC):
    """A classifier of fingers and its loss. The loss is computed in fp32, under autocast too."""

    @abstractmethod
    def logits(self, embeddings: Tensor) -> Tensor | None:
        """Class scores (B, classes), of which the highest is the prediction, or None if it has none."""

    @abstractmethod
    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor: ...

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            return self._loss(embeddings.float(), labels)


class Softmax(Loss):
    """A linear classifier under the negative log-likelihood of its softmax."""

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(size, classes)

    def logits(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.classifier(embeddings.float())
        return logits

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self.logits(embeddings), labels)


class SquaredError(Softmax):
    """A linear classifier under the squared distance between its scores and the one-hot label."""

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        logits = self.logits(embeddings)
        return (logits - torch.zeros_like(logits).scatter(1, labels[:, None], 1.0)).square().sum(1).mean()


class CentroidAngularHybrid(Softmax):
    """Softmax loss plus a term whose logits are the angles to a second, free set of class directions.

    A larger angle is a larger logit, so an embedding is drawn to the opposite of its class's direction.
    """

    def __init__(self, size: int, classes: int, *, beta: float = 0.3, form: str = "code") -> None:
        super().__init__(size, classes)
        self.beta, self.form = beta, form
        self.directions = _directions(size, classes)

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        angles = cosines(embeddings, self.directions).acos()
        return super()._loss(embeddings, labels) + self._angular(
            angles, angles.gather(1, labels[:, None]).mean()
        )

    def _angular(self, angles: Tensor, target: Tensor) -> Tensor:
        """The added term, from all angles (B, classes) and the mean of those to the own class."""
        spread_weight = self.beta if self.form == "code" else 1.0
        return spread_weight * angles.logsumexp(1).mean() - self.beta * target


class AngularCentre(CentroidAngularHybrid):
    """ArcVein's loss: softmax, plus the mean angle between an embedding and its own class's centre."""

    def _angular(self, angles: Tensor, target: Tensor) -> Tensor:
        return self.beta * target


class ArcFace(Loss):
    """Softmax over scaled cosines, with a margin added to the target's angle."""

    def __init__(self, size: int, classes: int, *, scale: float = 64.0, margin: float = 0.5) -> None:
        super().__init__()
        self.scale, self.margin = scale, margin
        self.directions = _directions(size, classes)

    def logits(self, embeddings: Tensor) -> Tensor:
        return self.scale * cosines(embeddings.float(), self.directions)

    def _target(self, angles: Tensor, lengths: Tensor) -> Tensor:
        """What stands for the target's cosine (B, 1), from its angle and the embedding's length."""
        return (angles + self.margin).clamp(max=math.pi).cos()

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        scores = cosines(embeddings, self.directions)
        target = self._target(scores.gather(1, labels[:, None]).acos(), embeddings.norm(dim=1, keepdim=True))
        scores = scores.scatter(1, labels[:, None], target)
        return functional.cross_entropy(self.scale * scores, labels)


class MagFace(ArcFace):
    """ArcFace whose margin grows with the embedding's length, plus a reward for length."""

    LENGTHS = (1.0, 51.0)
    MARGINS = (0.45, 1.0)
    REWARD = 5.0

    def _target(self, angles: Tensor, lengths: Tensor) -> Tensor:
        (shortest, longest), (least, most) = self.LENGTHS, self.MARGINS
        share = ((lengths - shortest) / (longest - shortest)).clamp(0, 1)
        return (angles + least + share * (most - least)).clamp(max=math.pi).cos()

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        lengths = embeddings.norm(dim=1).clamp(*self.LENGTHS)
        penalty = 1 / lengths + lengths / self.LENGTHS[1] ** 2
        loss: Tensor = super()._loss(embeddings, labels) + self.REWARD * penalty.mean()
        return loss


class AdaFace(ArcFace):
    """ArcFace that trades angular against additive margin by an embedding's length relative to others."""

    CONCENTRATION = 0.333
    MOMENTUM = 0.01

    length_moments: Tensor

    def __init__(self, size: int, classes: int, *, scale: float = 64.0, adaptive_margin: float = 0.4) -> None:
        super().__init__(size, classes, scale=scale, margin=adaptive_margin)
        self.register_buffer("length_moments", torch.tensor([20.0, 100.0]))

    def _target(self, angles: Tensor, lengths: Tensor) -> Tensor:
        lengths = lengths.detach()
        if self.training:
            self.length_moments.lerp_(torch.stack([lengths.mean(), lengths.std(correction=0)]), self.MOMENTUM)
        mean, deviation = self.length_moments
        quality: Tensor = (self.CONCENTRATION * (lengths - mean) / (deviation + 1e-3)).clamp(-1, 1)
        return (angles - self.margin * quality).clamp(0, math.pi).cos() - self.margin * (1 + quality)


def _make_loss(make: Any, size: int, classes: int, options: Mapping[str, Any]) -> Any:
    """A loss is given the embedding's size and the number of classes, in that order, if it takes them.

    Those of pytorch-metric-learning take them by name, and often only in a base class.
    """
    named, bases = {"embedding_size": size, "num_classes": classes}, getattr(make, "__mro__", ())
    if any(base.__module__.startswith("pytorch_metric_learning.") for base in bases):
        taken = {name for base in bases for name in inspect.signature(base.__init__).parameters}
        return make(**{name: named[name] for name in named.keys() & taken}, **options)
    signature = inspect.signature(make)
    if named.keys() <= signature.parameters.keys():
        return make(**named, **options)
    wanted = [each for name, each in signature.parameters.items() if name not in options]
    if any(
        "class" in each.name or (each.default is each.empty and each.kind < each.VAR_POSITIONAL)
        for each in wanted
    ):
        return make(size, classes, **options)
    return make(**options)


class ImportedLoss(Loss):
    """A user's `nn.Module`, from embeddings and labels to one number. It need not give class scores."""

    def __init__(self, config: LossConfig, size: int, classes: int) -> None:
        super().__init__()
        self.path, make = config.name, import_object(config.name)
        with users_code(f"cannot build the loss {self.path} from the embedding's size and the classes"):
            self.module = _make_loss(make, size, classes, config.options)
        if not isinstance(self.module, nn.Module):
            raise InputError(f"{self.path} gave {type(self.module).__name__}, not a torch.nn.Module")

    def logits(self, embeddings: Tensor) -> Tensor | None:
        scores = getattr(self.module, "logits", None) or getattr(self.module, "get_logits", None)
        return scores(embeddings) if scores else None

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        with users_code(f"the loss {self.path} fails"):
            loss = self.module(embeddings, labels)
        if not isinstance(loss, Tensor) or loss.ndim:
            raise InputError(f"{self.path} must give one number for a batch, as a tensor, such as its mean")
        return loss


_LOSSES: dict[str, type[Softmax] | type[ArcFace]] = {
    "cah": CentroidAngularHybrid,
    "softmax": Softmax,
    "mse": SquaredError,
    "nll": Softmax,  # of the log-softmax: that of the raw scores would be unbounded
    "arcface": ArcFace,
    "magface": MagFace,
    "adaface": AdaFace,
    "centre": AngularCentre,
}


def build_loss(config: LossConfig, embedding_size: int, classes: int) -> Loss:
    """The loss that `config` names. Its parameters are trained along with the network's."""
    if config.name not in _LOSSES:
        return ImportedLoss(config, embedding_size, classes)
    kind = _LOSSES[config.name]
    settings = {name: getattr(config, name) for name in list(inspect.signature(kind).parameters)[2:]}
    return kind(embedding_size, classes, **settings)
