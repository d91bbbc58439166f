"""Losses on the scores of pairs, and an aligned score through which gradients flow."""

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.networks.layers.contrast import blur_matrix

_PARTS = 5
_SLIDE, _ROLL = 1 / 3, 3 / 8  # the search's reach, as shares of the map's length and width
_SURROUND, _SURROUND_SHARE, _LOUDEST = (2.0, 1.0), 0.7, 1.5


def separation_loss(scores: Tensor, genuine: Tensor, sharpness: float) -> Tensor:
    """Every genuine pair must beat all of the batch's impostor pairs, as one threshold serves them all."""
    rivals = (sharpness * scores).masked_fill(genuine, -torch.inf).logsumexp(0)
    return (functional.softplus(rivals - sharpness * scores) * genuine).sum() / genuine.sum()


def aligned_scores(maps: Tensor, usable: Tensor, pairs: Tensor) -> Tensor:
    """The best correlation of each of `pairs` (2, n) of maps (B, C, h, w), given `usable` (B, 1, h, w).

    It stands in for any scoring that slides and rolls the maps and lets their parts slip, and for training
    only: whether a model is better is judged by its own scoring.
    """
    maps, (rows, columns) = _distinctive(maps, usable), maps.shape[2:]
    rolls, slides = (
        torch.arange(-reach, reach + 1, device=maps.device)
        for reach in (round(_ROLL * rows), round(_SLIDE * columns))
    )
    period = [(size + len(shifts) // 2 + 3) // 4 * 4 for size, shifts in ((rows, rolls), (columns, slides))]
    part = torch.arange(columns, device=maps.device) * _PARTS // columns
    parts = maps[:, None] * functional.one_hot(part, _PARTS).T[:, None, None]
    probes, references = (
        torch.fft.rfft2(side, period).index_select(0, index)
        for side, index in zip((parts, maps), pairs, strict=True)
    )
    volume = torch.fft.irfft2((probes * references[:, None].conj()).sum(2), period)
    overlap = (1 - rolls.abs() / rows)[:, None] * (1 - slides.abs() / columns)
    volume = volume.index_select(2, rolls % period[0]).index_select(3, slides % period[1]) / overlap.sqrt()
    total, *others = volume.split(1, 1)
    for each in others:
        total = each + functional.max_pool2d(total, 3, 1, 1)
    best: Tensor = total.amax((1, 2, 3))
    return best


def _distinctive(maps: Tensor, usable: Tensor) -> Tensor:
    """Maps of unit norm without creases, shading and loud cells, and silent where they are not usable."""
    creases = (maps * usable).sum(2, keepdim=True) / (usable.sum(2, keepdim=True) + 1e-6)
    maps = (maps - creases) * usable
    down, across = (blur_matrix(*each).to(maps) for each in zip(maps.shape[2:], _SURROUND, strict=True))
    maps = maps - _SURROUND_SHARE * (down @ maps @ across.T) * usable
    power = maps.square().mean((1, 2, 3), keepdim=True) / (usable.mean((1, 2, 3), keepdim=True) + 1e-6)
    return functional.normalize((maps / (_LOUDEST * (power + 1e-12).sqrt())).tanh(), dim=(1, 2, 3))  # type: ignore[arg-type]
