"""Padding as single ONNX nodes. PyTorch exports its own as a subgraph that hides every later shape."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from openveinnet.networks.layers.composed import Sides, pad_and_convolve


class _RepeatEdges(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, margin: int) -> Tensor:
        return functional.pad(x, [margin] * 4, "replicate")

    @staticmethod
    def symbolic(graph: Any, x: Any, margin: int) -> Any:
        pads = graph.op("Constant", value_t=torch.tensor([0, 0, margin, margin] * 2))
        return graph.op("Pad", x, pads, mode_s="edge")


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, *arguments: Any) -> Tensor:
        return pad_and_convolve(*arguments)

    @staticmethod
    def symbolic(
        graph: Any, x: Any, weight: Any, sides: Sides, stride: Any, dilation: Any, groups: int
    ) -> Any:
        return graph.op(
            "Conv", x, weight, pads_i=sides, strides_i=stride, dilations_i=dilation, group_i=groups
        )


def repeat_edges(x: Tensor, margin: int) -> Tensor:
    """x (B, C, H, W) with its edges repeated for `margin` pixels."""
    out: Tensor = _RepeatEdges.apply(x, margin)  # type: ignore[no-untyped-call]
    return out


def convolve(
    x: Tensor,
    weight: Tensor,
    sides: Sides,
    stride: tuple[int, int] = (1, 1),
    dilation: tuple[int, int] = (1, 1),
    groups: int = 1,
) -> Tensor:
    """A convolution with its own number of zeros on each side."""
    out: Tensor = _Convolve.apply(x, weight, sides, stride, dilation, groups)  # type: ignore[no-untyped-call]
    return out
