"""Writes a network as an ONNX model that runs without PyTorch."""

import copy
import io
import json
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from openveinnet.networks.kernels.launch import without_kernels
from openveinnet.networks.openveinnet import OpenVeinNet


class _Outputs(nn.Module):
    def __init__(self, network: OpenVeinNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for part in self.network(image) if part is not None)


def export_onnx(network: OpenVeinNet) -> bytes:
    """The network in inference mode: `image` (B, 1, H, W) to `embedding` and, if any, `feature_map`.

    Its description is JSON: `parameters`, and the `flops` of one image's convolutions and products.
    """
    config = network.config
    model = _Outputs(copy.deepcopy(network)).cpu().eval().requires_grad_(False)
    outputs = ["embedding", "feature_map"] if config.map_channels else ["embedding"]
    file = io.BytesIO()
    with torch.no_grad(), without_kernels(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer notes each size that becomes a constant, as they should
        with FlopCounterMode(display=False) as counter:
            model(torch.zeros(1, 1, config.height, config.width))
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
    exported = onnx.load_from_string(file.getvalue())
    parameters = sum(parameter.numel() for parameter in network.parameters())
    exported.doc_string = json.dumps({"parameters": parameters, "flops": counter.get_total_flops()})
    return bytes(exported.SerializeToString())
