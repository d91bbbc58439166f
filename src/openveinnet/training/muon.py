"""Muon (Jordan et al., 2024): momentum made orthogonal, so that a layer learns all its directions at once.

PyTorch's own takes neither convolution weights nor, in the same optimiser, the parameters that need AdamW.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ADAM_RMS = 0.2  # of a typical AdamW update; matching it lets both share one learning rate
_NARROWEST = 8


class Muon(torch.optim.AdamW):
    """Muon for the weight matrices of `network`, and AdamW for the rest of `parameters`."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], network: nn.Module, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(parameters, weight_decay=weight_decay, fused=True)
        self._dtype = dtype
        self._matrices = [
            p for p in network.parameters() if p.ndim > 1 and min(len(p), p.numel() // len(p)) >= _NARROWEST
        ]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, decay = (self.param_groups[0][key] for key in ("lr", "weight_decay"))
        for matrix in self._matrices:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1).to(self._dtype))
            size = _ADAM_RMS * math.sqrt(max(update.shape))
            matrix.mul_(1 - rate * decay).sub_(update.reshape(matrix.shape), alpha=rate * size)
            matrix.grad = None  # AdamW then passes it over
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
