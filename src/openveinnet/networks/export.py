"""Writes a network as an ONNX model that runs without PyTorch."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from openveinnet.networks.openveinnet import OpenVeinNet


class _Outputs(nn.Module):
    def __init__(self, network: OpenVeinNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for part in self.network(image) if part is not None)


def export_onnx(network: OpenVeinNet) -> bytes:
    """The network in inference mode: `image` (B, 1, H, W) to `embedding` and, if any, `feature_map`."""
    config = network.config
    model = _Outputs(copy.deepcopy(network)).cpu().eval()
    outputs = ["embedding", "feature_map"] if config.map_channels else ["embedding"]
    file = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            (torch.zeros(2, 1, config.height, config.width),),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in ["image", *outputs]},
            opset_version=18,
            dynamo=False,
        )
    return file.getvalue()
