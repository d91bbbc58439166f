"""Traces a network on one image, and makes of that a graph for any batch."""

import copy
import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import onnx
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from openveinnet.networks.building import Network
from openveinnet.networks.cpu.layers import use_kernels
from openveinnet.networks.export.graph import FrozenGrapher
from openveinnet.networks.export.pooling import FrozenPool
from openveinnet.networks.export.snake import FrozenSnakeBlock
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock


class _OneImage(nn.Module):
    """The network without its batch axis."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(part.squeeze(0) for part in self.network(image[None]) if part is not None)


def _freeze(network: Network, images: Tensor) -> None:
    """Replaces each layer that ONNX runs slowly or not at all, if it meets only one shape of input."""
    shapes: dict[nn.Module, set[tuple[int, ...]]] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        shapes.setdefault(layer, set()).update(tuple(x.shape) for x in inputs)

    kinds = SnakeBlock, Grapher, nn.AdaptiveAvgPool2d
    slow = {name: layer for name, layer in network.named_modules() if type(layer) in kinds}
    hooks = [layer.register_forward_pre_hook(note) for layer in slow.values()]
    network(images)
    for hook in hooks:
        hook.remove()
    for name, layer in slow.items():
        match layer, list(shapes.get(layer, ())):
            case SnakeBlock() as block, [(1, channels, height, width)]:
                network.set_submodule(name, FrozenSnakeBlock(block, (channels, height, width)))
            case Grapher(max_last=False) as unit, [(1, *_)]:
                network.set_submodule(name, FrozenGrapher(unit))
            case nn.AdaptiveAvgPool2d() as pool, [(*_, height, width)] if pool.output_size not in (1, (1, 1)):
                network.set_submodule(name, FrozenPool(pool, height, width))


@contextmanager
def _traceable() -> Iterator[None]:
    """PyTorch's own attention layers have a fused path for inference, which ONNX has no operator for."""
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        # The tracer notes each size that becomes a constant, as they should.
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)


def _over_batch(body: onnx.GraphProto, outputs: list[str]) -> onnx.GraphProto:
    """Runs `body` on each image in turn. Its shapes are constants, and no result depends on the batch."""

    def batched(name: str, one: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        shape = [size.dim_value or None for size in one.type.tensor_type.shape.dim]
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

    scan = onnx.helper.make_node("Scan", ["image"], outputs, body=body, num_scan_inputs=1)
    results = [batched(name, one) for name, one in zip(outputs, body.output, strict=True)]
    return onnx.helper.make_graph([scan], "openveinnet", [batched("image", body.input[0])], results)


def count_cost(network: Network) -> dict[str, int]:
    """Its `parameters`, and the `flops` of one image's convolutions and products as its layers have them."""
    with _traceable(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 1, network.config.height, network.config.width))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"parameters": parameters, "flops": counter.get_total_flops()}


def export_onnx(network: Network) -> bytes:
    """The network in inference mode: `image` (B, 1, H, W) to `embedding` and, if any, `feature_map`.

    Its description is `count_cost` as JSON. The exported graph gets by with fewer operations.
    """
    config = network.config
    own = copy.deepcopy(network).cpu().eval().requires_grad_(False)
    own.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    image, file = torch.zeros(1, config.height, config.width), io.BytesIO()
    use_kernels(own, False)
    cost = count_cost(own)
    with _traceable():
        _freeze(own, image[None])
        # The newer exporter is measurably worse; docs/speed.md has the figures.
        torch.onnx.export(_OneImage(own).eval(), (image,), file, opset_version=20, dynamo=False)  # type: ignore[arg-type]
    exported = onnx.load_from_string(file.getvalue())
    outputs = ["embedding", "feature_map"][: len(exported.graph.output)]
    exported.graph.CopyFrom(_over_batch(exported.graph, outputs))
    exported.doc_string = json.dumps(cost)
    return bytes(exported.SerializeToString())
