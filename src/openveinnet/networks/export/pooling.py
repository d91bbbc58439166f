"""Adaptive average pooling, which ONNX has only for grids that divide evenly."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FrozenPool(nn.Module):
    """An `AdaptiveAvgPool2d` for one size of input, as a matrix product along each axis."""

    down: Tensor
    across: Tensor

    def __init__(self, pool: nn.AdaptiveAvgPool2d, height: int, width: int) -> None:
        super().__init__()
        rows, columns = pool(torch.zeros(1, height, width)).shape[1:]
        self.register_buffer("down", functional.adaptive_avg_pool1d(torch.eye(height), rows).T.contiguous())
        self.register_buffer("across", functional.adaptive_avg_pool1d(torch.eye(width), columns))

    def forward(self, x: Tensor) -> Tensor:
        return self.down @ (x @ self.across)
