"""Turn a run of `train --preset synthetic-dirty` into the model that the package ships.

    python -m tools.ship RUN DATASET DATASET... --out FOLDER

It fits the spectrum head on synthetic fingers. The datasets set the thresholds, four numbers for each
scoring, and nothing else. Each is then left out in turn, to show what the others' thresholds do on a sensor
that had no say in them.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from openveinnet.datasets import load_dataset
from openveinnet.evaluation.extraction import extract_all, sample_images
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.matchers import DEFAULT_FMR, model_matcher
from openveinnet.matchers.model import MODEL_FILE, Model
from openveinnet.matchers.scoring.cosine import CosineMatcher
from openveinnet.networks.export import export_onnx
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.training.own_code import portable_table
from openveinnet.training.recipe import stored_recipe
from openveinnet.training.storage import Weights, prefixed, section, write_model
from tools.projection import FINGERS, with_spectrum

MEASURED = (1e-1, 1e-2, 1e-3, 1e-4)
EXTRAPOLATED = (1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
LEAST_ODDS = 1.0
LARGE = 1024  # numbers in a tensor that is worth storing in half precision
LARGEST_WEIGHT = 32  # above this are tables of pixel positions, which need every bit

log = logging.getLogger(__name__)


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


def scores(model: Model, path: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Genuine and impostor scores of all pairs of a dataset, by the name of the scoring."""
    captures = load_dataset(path).captures
    aligned, cosine = model_matcher(model, "aligned"), model_matcher(model, "cosine", CosineMatcher.scoring)
    found = extract_all(captures, aligned, aligned.detect_geometry(sample_images(captures)))
    log.warning("%s: %d of %d captures refused", path.name, len(found.failures), len(captures))
    fingers = np.unique([str(capture.finger) for capture in captures], return_inverse=True)[1][found.acquired]
    result = {}
    for matcher, templates in (aligned, found.templates), (cosine, aligned.embeddings_in(found.templates)):
        genuine, impostor = [], []
        for block in score_blocks(matcher, templates):
            same = fingers[block.rows, None] == fingers[block.columns]
            genuine.append(block.scores[block.counted() & same])
            impostor.append(block.scores[block.counted() & ~same])
        result[matcher.scoring[0]] = np.concatenate(genuine), np.concatenate(impostor)
    return result


def thresholds(impostors: list[np.ndarray]) -> dict[float, float]:
    """At each rate, the threshold of the hardest set.

    Below the measured rates the last two decades' slope goes on, in Fisher's z. That is an exponential
    tail, which is more cautious than a normal one.
    """
    table = {fmr: max(float(np.quantile(each, 1 - fmr)) for each in impostors) for fmr in MEASURED}
    start, end = np.arctanh([table[MEASURED[-3]], table[MEASURED[-1]]])
    for fmr in EXTRAPOLATED:
        table[fmr] = float(np.tanh(end + (end - start) / 2 * np.log10(MEASURED[-1] / fmr)))
    return {fmr: round(threshold, 3) for fmr, threshold in table.items()}


def ship(run: Path, datasets: list[Path], out: Path, fingers: int) -> None:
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
    measured = {path.name: scores(Model.open(draft), path) for path in datasets}

    tables = {}
    for scoring in next(iter(measured.values())):
        sets = {name: by_scoring[scoring] for name, by_scoring in measured.items()}
        table = thresholds([impostor for _, impostor in sets.values()])
        tables[scoring] = tuple(sorted(table.items()))
        print(scoring, table)
        for name, (genuine, impostor) in sets.items():
            threshold = thresholds([other for key, (_, other) in sets.items() if key != name])[DEFAULT_FMR]
            fmr, fnmr = np.mean(impostor >= threshold), np.mean(genuine < threshold)
            print(f"  without {name}: threshold {threshold}, and on it FMR {fmr:.1e}, FNMR {fnmr:.2%}")
    info = replace(info, thresholds=tables, measured_fmr=MEASURED[-1])
    out.mkdir(parents=True, exist_ok=True)
    write_model(out / MODEL_FILE, graph, info)
    Weights(tensors, info, weights.data).save(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="a new version's folder in matchers/shipped")
    parser.add_argument("--fingers", type=int, default=FINGERS, help="synthetic ones, for the spectrum head")
    arguments = parser.parse_args()
    if len(arguments.datasets) < 2:
        parser.error("leaving one dataset out needs at least two")
    ship(arguments.run, arguments.datasets, arguments.out, arguments.fingers)
