"""How `format1/` was made: `python -m tests.gallery.make_format1`.

Those files stand for the galleries that users have. Once format 1 is released they must never be made again:
if their test fails, the code is wrong. The fingers are synthetic and the key guards nothing.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from scipy.stats import norm

from openveinnet.capture import read_capture
from openveinnet.gallery import Gallery
from openveinnet.matchers import load_matcher, model_matcher
from openveinnet.matchers.model import Model, ModelInfo
from openveinnet.synthetic import Sensor, capture
from openveinnet.training.storage import write_model

FOLDER = Path(__file__).with_name("format1")
SIZE = (64, 160)
SEED = 1
NAMES = ("person-1", "José/指 2")


def network() -> bytes:
    """Fixed filters where a real model has learned ones: three second derivatives, with even contrast."""
    y, x = np.mgrid[-6:7, -6:7] / 2
    filters = np.stack([y**2 - 1, x * y, (x**2 - 1) / 2]) * np.exp(-(x**2 + y**2) / 2)
    weights = {
        "filters": np.float32(filters - filters.mean(axis=(1, 2), keepdims=True))[:, None],
        "margins": np.int64([0, 0, 6, 6, 0, 0, 6, 6]),
        "floor": np.float32(0.01),
    }
    node = helper.make_node
    nodes = [
        node("Pad", ["image", "margins"], ["padded"], mode="edge"),
        node("Conv", ["padded", "filters"], ["bends"], strides=[2, 4]),
        node("Abs", ["bends"], ["sizes"]),
        node("AveragePool", ["sizes"], ["local"], kernel_shape=[5, 5], pads=[2] * 4),
        node("Add", ["local", "floor"], ["scale"]),
        node("Div", ["bends", "scale"], ["feature_map"]),
        node("AveragePool", ["feature_map"], ["pooled"], kernel_shape=[4, 8], strides=[4, 8]),
        node("Flatten", ["pooled"], ["embedding"]),
    ]
    image, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        for name in ("image", "embedding", "feature_map")
    )
    constants = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "derivatives", [image], outputs, constants)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8
    ).SerializeToString()


def make_model(path: Path) -> None:
    """Its thresholds are those of a normal distribution twice as wide as the impostor scores."""
    write_model(path, network(), ModelInfo({}, SIZE, scoring="aligned"))
    matcher, sensor = load_matcher(path), Sensor.draw(SEED)
    images = (read_capture(capture(sensor, SEED, person, 1, 1, 1)) for person in range(100, 140))
    templates = np.stack([matcher.extract(image, sensor.geometry) for image in images])
    scores = matcher.compare(templates, templates)[np.triu_indices(len(templates), 1)]
    wide = norm(scores.mean(), 2 * scores.std())
    table = tuple((float(f"1e-{power}"), float(wide.isf(10.0**-power))) for power in range(9, 1, -1))
    info = ModelInfo({}, SIZE, scoring="aligned", thresholds={"aligned": table}, measured_fmr=1e-3)
    write_model(path, network(), info)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    make_model(FOLDER / "model.onnx")
    sensor, probes = Sensor.draw(SEED), {}
    matcher = model_matcher(Model.open(FOLDER), "derivatives")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery(Path(scratch, "g.db"), create=True, key_file=FOLDER / "key.txt", matcher=matcher) as gallery,
    ):
        for person, name in enumerate(NAMES, 1):
            images = [capture(sensor, SEED, person, 1, 1, shot) for shot in (1, 2, 3)]
            gallery.enroll(name, images[:person], "left index", keep_images=person == 1)
            probes[f"probe-{person}.png"] = name
            Image.fromarray(images[-1]).save(FOLDER / f"probe-{person}.png")
        reader_key = gallery.grant("door-1")
        results = {file: gallery.verify(name, FOLDER / file) for file, name in probes.items()}
        assert all(results.values()), results
        gallery.backup(FOLDER / "gallery.db")
    expected = {
        "reader_key": reader_key,
        "probes": {
            f: {"name": r.name, "score": r.score, "threshold": r.threshold} for f, r in results.items()
        },
    }
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main()
