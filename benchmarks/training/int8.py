"""What int8 would cost and save with `paper`:

`python -m benchmarks.training.int8 RUN CALIBRATION_SET TEST_SET`.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from openveinnet import evaluate, load_dataset, load_matcher
from openveinnet.capture import read_capture
from openveinnet.evaluation.cost import median_seconds
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers import Matcher, model_matcher
from openveinnet.matchers.model import Model, network_input

CROPS, ROUNDS = 16, 7
Choice = Callable[[onnx.NodeProto], bool]


def _pointwise(node: onnx.NodeProto) -> bool:
    return any(each.name == "kernel_shape" and list(each.ints) == [1, 1] for each in node.attribute)


CHOICES: dict[str, Choice] = {"1×1 convolutions": _pointwise, "all convolutions": lambda node: True}


def some_crops(matcher: Matcher, dataset: str) -> list[np.ndarray]:
    captures = load_dataset(dataset).captures
    geometry = matcher.detect_geometry(sample_images(captures))
    info = matcher.model.info
    seen = partial(
        network_input, geometry=geometry, kind=info.input, size=info.size, crop_version=info.crop_version
    )
    chosen = captures[:: max(len(captures) // CROPS, 1)]
    return [seen(read_capture(capture.path)) for capture in chosen]


def quantised(model: Model, crops: list[np.ndarray], choice: Choice) -> Model:
    """The runtime calibrates no subgraph, so the body leaves its `Scan` for that."""
    whole = onnx.load_from_string(model.data)
    body = onnx.helper.get_node_attr_value(whole.graph.node[0], "body")
    alone = onnx.helper.make_model(body, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    feeds = ({body.input[0].name: crop[None]} for crop in crops)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "body.onnx")
        quantize_static(
            alone,
            path,
            SimpleNamespace(get_next=partial(next, feeds, None)),
            nodes_to_quantize=[node.name for node in body.node if node.op_type == "Conv" and choice(node)],
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )
        body.CopyFrom(onnx.load(path).graph)
    return Model(whole.SerializeToString(), "the quantised model")


def main(run: str, calibration: str, test: str) -> None:
    matcher = load_matcher(run)
    exact, known, crops = matcher.model, *(some_crops(matcher, d) for d in (calibration, test))
    models = {"fp32": exact} | {name: quantised(exact, known, choice) for name, choice in CHOICES.items()}
    rounds = [  # in turn, as a shared machine's speed drifts
        [median_seconds(partial(model.run, crops[0]), 0.5) for model in models.values()]
        for _ in range(ROUNDS)
    ]
    expected = [exact.run(crop)[0] for crop in crops]
    for (name, model), seconds in zip(models.items(), np.median(rounds, 0), strict=True):
        pairs = zip(expected, (model.run(crop)[0] for crop in crops), strict=True)
        cosine = np.median([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs])
        eer = evaluate(test, model_matcher(model, name)).protocols["full"].eer
        print(f"{name:<18}{1000 * seconds:6.1f} ms, median cosine {cosine:.4f}, EER {eer:.2%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
