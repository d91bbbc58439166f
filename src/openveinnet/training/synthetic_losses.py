"""Contrastive losses on pairs of captures: each must be nearer its partner than any other finger."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_EMBEDDING_SCALE, _EMBEDDING_MARGIN = 12.0, 0.15
_JUDGING_WEIGHT = 2.0
_PATCH = (8, 5)
_PATCH_SCALE = 8.0
_LIKENESS_WEIGHT = 0.3
_PATTERN_WEIGHT = 20.0
_RIVAL_SHIFTS = ((0, 0), (2, 0), (-2, 0), (4, 1), (-4, -1), (1, -1), (-1, 1))


def embedding_loss(embeddings: Tensor) -> Tensor:
    """InfoNCE with a margin on (2n, D), where row i and row n + i show one finger."""
    unit = functional.normalize(embeddings)
    itself = torch.eye(len(unit), device=unit.device)
    partner = itself.roll(len(unit) // 2, 1)
    logits = _EMBEDDING_SCALE * (unit @ unit.T - _EMBEDDING_MARGIN * partner) - 1e4 * itself
    return functional.cross_entropy(logits, partner)


def judging_loss(fingers: Tensor, decoys: Tensor) -> Tensor:
    """Logistic loss on embeddings whose length is the odds of a finger. Each image counts alike."""
    log_odds = torch.cat([fingers.norm(dim=1).log(), -decoys.norm(dim=1).log()])
    return _JUDGING_WEIGHT * functional.softplus(-log_odds).mean()


def map_loss(maps: Tensor, usable: Tensor, partners: Tensor, in_place: bool = False) -> Tensor:
    """InfoNCE on patches of maps (2n, C, h, w), given `usable` (2n, h, w) and `partners` (n, h, w).

    A patch's rivals are other fingers at and near the same place; patches of its own map would teach
    position. As in matching, only whole maps are normalised, so a cell's length can say how sure it is.
    With `in_place` the other first captures are rivals too, unmoved, so that dirt which they share costs.
    """
    maps = maps * usable[:, None]
    first, second = (maps / maps.square().mean((1, 2, 3), keepdim=True).add(1e-8).sqrt()).chunk(2)
    index = partners.clamp(min=0).flatten(1)
    moved = second.flatten(2).gather(2, index[:, None].expand(-1, maps.shape[1], -1)).view_as(first)
    own, other = usable.chunk(2)
    shared = own * other.flatten(1).gather(1, index).view_as(own) * (partners >= 0)

    anchors = _patches(first * (partners >= 0)[:, None])
    rivals = [_patches(moved.roll(shift, (2, 3))) for shift in _RIVAL_SHIFTS] + in_place * [_patches(first)]
    logits = anchors @ torch.cat(rivals, 1).mT * (_PATCH_SCALE / anchors.shape[-1])
    same = torch.eye(len(first), device=maps.device).repeat(1, len(rivals))
    same[:, : len(first)] = 0  # the partner counts once, in line, and is no rival when shifted
    logits = logits - 1e4 * same
    losses = -logits.log_softmax(-1).diagonal(dim1=1, dim2=2)
    # A softmax ignores what all maps have in common, but a threshold does not.
    impostors = logits - 1e4 * torch.eye(*logits.shape[1:], device=maps.device)
    likeness = impostors.flatten().logsumexp(0) - math.log(impostors.numel())
    weights = _patches(shared[:, None]).mean(-1).square()
    return (losses * weights).sum() / weights.sum().clamp(min=1) + _LIKENESS_WEIGHT * likeness


def pattern_loss(maps: Tensor, usable: Tensor, alike: Tensor) -> Tensor:
    """The correlation of maps (n, C, h, w) of different fingers that share dirt, as `alike` (n, n) says."""
    unit = functional.normalize((maps * usable[:, None]).flatten(1))
    return _PATTERN_WEIGHT * ((unit @ unit.T).relu().square() * alike).sum() / alike.sum().clamp(min=1)


def _patches(maps: Tensor) -> Tensor:
    """(patches, n, values)"""
    rows, columns = _PATCH
    return (
        maps.unfold(2, rows, rows)
        .unfold(3, columns, columns)
        .permute(2, 3, 0, 1, 4, 5)
        .flatten(3)
        .flatten(0, 1)
    )
