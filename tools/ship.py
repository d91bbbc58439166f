"""Turn a run of `train --preset synthetic-dirty` into the model that the package ships.

    python -m tools.ship RUN DATASET DATASET... --out FOLDER

It fits the spectrum head on synthetic fingers. The datasets set the thresholds, as in `tools.thresholds`, and
nothing else.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from openveinnet.matchers.model import MODEL_FILE, Model
from openveinnet.networks.export import export_onnx
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.training.own_code import portable_table
from openveinnet.training.recipe import stored_recipe
from openveinnet.training.storage import Weights, prefixed, section, write_model
from tools.projection import FINGERS, with_spectrum
from tools.thresholds import MEASURED, measured_tables

LEAST_ODDS = 1.0
LARGE = 1024  # numbers in a tensor that is worth storing in half precision
LARGEST_WEIGHT = 32  # above this are tables of pixel positions, which need every bit


def halved(graph: bytes) -> bytes:
    """The graph with its large weights stored in 16 bits. The runtime widens them once, on opening."""
    model = onnx.load_from_string(graph)
    [body] = (attribute.g for attribute in model.graph.node[0].attribute if attribute.name == "body")
    for tensor in body.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= LARGE and np.abs(values).max() < LARGEST_WEIGHT:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            body.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()


def ship(run: Path, sensors: list[str], out: Path, fingers: int) -> None:
    weights = Weights.load(run)
    if weights.info.trained_on:
        raise SystemExit(f"{run} was trained on real people, so it must not be shipped")
    recipe = stored_recipe(weights.info.recipe)
    network = OpenVeinNet(recipe.network)
    network.load_state_dict(section("network", weights.tensors))
    network = with_spectrum(network, fingers)
    tensors = {
        name: tensor.half() if tensor.numel() >= LARGE else tensor
        for name, tensor in prefixed("network", network.state_dict()).items()
    }
    network.load_state_dict(section("network", tensors))
    graph, table = halved(export_onnx(network)), portable_table(replace(recipe, network=network.config))
    info = replace(weights.info, recipe=table, least_odds=LEAST_ODDS)
    draft = run / "uncalibrated.onnx"
    write_model(draft, graph, info)
    tables = measured_tables(Model.open(draft), info.scoring_version, sensors, run)
    info = replace(info, thresholds=tables, measured_fmr=MEASURED)
    out.mkdir(parents=True, exist_ok=True)
    write_model(out / MODEL_FILE, graph, info)
    Weights(tensors, info, weights.data).save(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("sensors", nargs="+", help="datasets; those of one sensor are joined by +")
    parser.add_argument("--out", type=Path, required=True, help="a new version's folder in matchers/shipped")
    parser.add_argument("--fingers", type=int, default=FINGERS, help="synthetic ones, for the spectrum head")
    arguments = parser.parse_args()
    if len(arguments.sensors) < 2:
        parser.error("leaving one sensor out needs at least two")
    ship(arguments.run, arguments.sensors, arguments.out, arguments.fingers)
