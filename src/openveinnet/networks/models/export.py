"""Writes a baseline as an ONNX model, of the same form as `networks.export` gives an OpenVeinNet."""

import copy
import io
import json
import warnings

import onnx
import torch
from torch.utils.flop_counter import FlopCounterMode

from openveinnet.networks.models.base import Baseline


def export_baseline(network: Baseline) -> bytes:
    """`image` (B, 1, H, W) to `embedding`. Its description is JSON with `parameters` and `flops`."""
    model = copy.deepcopy(network).cpu().eval().requires_grad_(False)
    image = torch.zeros(1, 1, network.config.height, network.config.width)
    with FlopCounterMode(display=False) as counter:
        model(image)
    file = io.BytesIO()
    batched = {"image": {0: "batch"}, "embedding": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):  # the tracer notes each size that becomes a constant
        torch.onnx.export(
            model,
            (image,),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["embedding"],
            dynamic_axes=batched,
            opset_version=18,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    count = sum(parameter.numel() for parameter in model.parameters())
    graph.doc_string = json.dumps({"parameters": count, "flops": counter.get_total_flops()})
    return bytes(graph.SerializeToString())
