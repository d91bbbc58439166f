"""Writes a network as an ONNX model that runs without PyTorch."""

import copy
import io
import json
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from openveinnet.networks.cpu.launch import without_kernels
from openveinnet.networks.export.graph import FrozenGrapher
from openveinnet.networks.export.snake import FrozenSnakeBlock
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock
from openveinnet.networks.models.openveinnet import OpenVeinNet


class _OneImage(nn.Module):
    """The network without its batch axis, and with its slow layers frozen. It changes `network`."""

    def __init__(self, network: OpenVeinNet) -> None:
        super().__init__()
        self.network, config = network, network.config
        sizes = [(config.height, config.width), *config.stem_grids()]
        for index, (block, channels) in enumerate(
            zip(network.stem, (1, *config.stem_channels), strict=False)
        ):
            if isinstance(block, SnakeBlock):
                network.stem[index] = FrozenSnakeBlock(block, (channels, *sizes[index]))
        for name, layer in list(network.named_modules()):
            if isinstance(layer, Grapher) and not layer.max_last:
                network.set_submodule(name, FrozenGrapher(layer))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(part.squeeze(0) for part in self.network(image[None]) if part is not None)


def _over_batch(body: onnx.GraphProto, outputs: list[str]) -> onnx.GraphProto:
    """Runs `body` on each image in turn. Its shapes are constants, and no result depends on the batch."""

    def batched(name: str, one: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        shape = [size.dim_value or None for size in one.type.tensor_type.shape.dim]
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

    scan = onnx.helper.make_node("Scan", ["image"], outputs, body=body, num_scan_inputs=1)
    results = [batched(name, one) for name, one in zip(outputs, body.output, strict=True)]
    return onnx.helper.make_graph([scan], "openveinnet", [batched("image", body.input[0])], results)


def export_onnx(network: OpenVeinNet) -> bytes:
    """The network in inference mode: `image` (B, 1, H, W) to `embedding` and, if any, `feature_map`.

    Its description is JSON: `parameters`, and the `flops` of one image's convolutions and products as the
    layers define them. The exported graph gets by with fewer.
    """
    config = network.config
    own = copy.deepcopy(network).cpu().eval().requires_grad_(False)
    own.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    image, file = torch.zeros(1, config.height, config.width), io.BytesIO()
    with torch.no_grad(), without_kernels(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer notes each size that becomes a constant, as they should
        with FlopCounterMode(display=False) as counter:
            own(image[None])
        torch.onnx.export(_OneImage(own).eval(), (image,), file, opset_version=20, dynamo=False)  # type: ignore[arg-type]
    exported = onnx.load_from_string(file.getvalue())
    outputs = ["embedding", "feature_map"] if config.map_channels else ["embedding"]
    exported.graph.CopyFrom(_over_batch(exported.graph, outputs))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    exported.doc_string = json.dumps({"parameters": parameters, "flops": counter.get_total_flops()})
    return bytes(exported.SerializeToString())
