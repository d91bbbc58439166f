"""Losses on the scores of pairs, and an aligned score through which gradients flow."""

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.networks.layers.contrast import blur_matrix

_PARTS = 5
_SHARPNESS = 0.4  # for scores in standard deviations
_LEAST_DEVIATION = 0.01  # a small batch's impostors may happen to agree
_SLIDE, _ROLL = 2 / 5, 3 / 8  # the search's reach, as shares of the map's length and width
_SURROUND, _SURROUND_SHARE, _LOUDEST = (2.0, 1.0), 0.7, 1.5
_PEAK_WIDTH, _PEAK_POWER, _LEAST_OVERLAP = 0.6, 0.6, 0.2


def separation_loss(scores: Tensor, genuine: Tensor, sharpness: float) -> Tensor:
    """Every genuine pair must beat all of the batch's impostor pairs, as one threshold serves them all."""
    rivals = (sharpness * scores).masked_fill(genuine, -torch.inf).logsumexp(0)
    return (functional.softplus(rivals - sharpness * scores) * genuine).sum() / genuine.sum()


def map_loss(maps: Tensor, usable: Tensor, pairs: Tensor, genuine: Tensor) -> Tensor:
    """On whole and on halved maps: the scoring looks finely only at pairs that score well coarsely."""
    usable = functional.adaptive_avg_pool2d(usable, (maps.shape[2], maps.shape[3]))
    maps = _flattened(_distinctive(maps, usable)) * (usable > 0)
    both = (
        aligned_scores(functional.avg_pool2d(maps, step), functional.avg_pool2d(usable, step), pairs)
        for step in (1, 2)
    )
    return torch.stack(
        [separation_loss(_standardised(scores, genuine), genuine, _SHARPNESS) for scores in both]
    ).mean()


def aligned_scores(maps: Tensor, usable: Tensor, pairs: Tensor) -> Tensor:
    """The best correlation of each of `pairs` (2, n) of maps (B, C, h, w), given `usable` (B, 1, h, w).

    It follows the second aligned scoring, more coarsely, and is for training only: whether a model is
    better is judged by the scoring itself.
    """
    shares, (rows, columns) = usable.mean((1, 2)), maps.shape[2:]
    maps = maps * (shares.mean(1).sqrt() * (maps.square().sum((1, 2, 3)) + 1e-6).rsqrt())[:, None, None, None]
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
    own, other = torch.fft.rfft(shares, period[1])[pairs]
    along = torch.fft.irfft(own * other.conj(), period[1])[:, slides] / columns
    overlap = (1 - rolls.abs() / rows)[:, None] * along.clamp_min(_LEAST_OVERLAP)[:, None, None]
    volume = volume.index_select(2, rolls % period[0]).index_select(3, slides % period[1]) / overlap.sqrt()
    total, *others = volume.split(1, 1)
    for each in others:
        total = each + functional.max_pool2d(total, 3, 1, 1)
    best: Tensor = total.amax((1, 2, 3))
    return best


def _standardised(scores: Tensor, genuine: Tensor) -> Tensor:
    """The scores, measured in the impostors' standard deviations.

    A margin in raw scores could be won by making the maps coarser, which raises chance matches too.
    """
    weights = ~genuine / (~genuine).sum()
    centred = scores - weights @ scores
    return centred / (weights @ centred.square() + _LEAST_DEVIATION**2).sqrt()


def _distinctive(maps: Tensor, usable: Tensor) -> Tensor:
    """Maps without creases, shading and loud cells, and silent where they are not usable."""
    creases = (maps * usable).sum(2, keepdim=True) / (usable.sum(2, keepdim=True) + 1e-6)
    maps = (maps - creases) * usable
    down, across = (blur_matrix(*each).to(maps) for each in zip(maps.shape[2:], _SURROUND, strict=True))
    maps = maps - _SURROUND_SHARE * (down @ maps @ across.T) * usable
    power = maps.square().mean((1, 2, 3), keepdim=True) / (usable.mean((1, 2, 3), keepdim=True) + 1e-6)
    return (maps / (_LOUDEST * (power + 1e-12).sqrt())).tanh()


def _flattened(maps: Tensor) -> Tensor:
    """Maps with their strongest waves turned down. Else training would spend itself on doing the same."""
    spectrum = torch.fft.fft2(maps)
    power = torch.fft.fftshift(torch.view_as_real(spectrum).square().sum((1, 4)), (1, 2))
    down, across = (blur_matrix(size, _PEAK_WIDTH).to(maps) for size in maps.shape[2:])
    power = torch.fft.ifftshift(down @ power @ across.T, (1, 2))[:, None] + 1e-6
    typical = power.square().sum((2, 3), keepdim=True) / power.sum((2, 3), keepdim=True)
    flat: Tensor = torch.fft.ifft2(spectrum * (1 + power / (_PEAK_POWER * typical)).rsqrt()).real
    return flat
