"""A recipe's network as a matcher: exported to ONNX where it can be, and otherwise run in PyTorch."""

import threading
from pathlib import Path

import numpy as np
import torch

from openveinnet.capture import Geometry, cropper
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.matchers import Matcher, Model, load_matcher, model_matcher
from openveinnet.matchers.learned import quantise
from openveinnet.matchers.model import MODEL_FILE, ModelInfo, network_input
from openveinnet.matchers.scoring.cosine import cosines
from openveinnet.networks.building import Network, build_network
from openveinnet.networks.export import export_onnx
from openveinnet.networks.export.onnx_graph import count_cost
from openveinnet.networks.models.imported import ImportedNetwork
from openveinnet.support.errors import InputError
from openveinnet.support.importing import users_code
from openveinnet.training.recipe import Recipe
from openveinnet.training.storage import WEIGHTS_FILE, Weights, described, section


class TorchMatcher(Matcher):
    """Gives the scores that the exported network would give."""

    def __init__(self, network: Network, info: ModelInfo, name: str) -> None:
        self.name, self.trained_on, self.crop_version = name, info.trained_on, info.crop_version
        self._network, self._info = network.eval(), info
        self._one_at_a_time = threading.Lock()  # a user's network may keep state

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        info = self._info
        if info.input == "crop":
            crop = cropper(self.crop_version).usable_crop(image, geometry, info.size)
        pixels = (
            crop.pixels if info.input == "crop" else network_input(image, geometry, info.input, info.size)
        )
        with self._one_at_a_time, torch.no_grad():
            features = self._network(torch.from_numpy(np.array(pixels, np.float32))[None, None])
        return quantise(features.embedding[0].numpy())

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return cosines(probes, references)

    def embeddings_in(self, templates: Bytes) -> Bytes:
        return templates


def export_fault(network: Network) -> str | None:
    """Why ONNX cannot hold or run a user's network, if it cannot."""
    if not isinstance(network, ImportedNetwork):
        return None
    config = network.config
    try:
        with users_code(f"cannot export {config.architecture} to ONNX"), torch.random.fork_rng([]):
            Model(described(export_onnx(network), ModelInfo({}, (config.height, config.width))), "its export")
    except InputError as error:
        return str(error)
    return None


def trained_matcher(recipe: Recipe, out: str | Path) -> Matcher:
    """The matcher of a run of this recipe. If the run has no ONNX model, this runs the recipe's code."""
    if Path(out, MODEL_FILE).exists():
        return load_matcher(Path(out))
    weights, network = Weights.load(Path(out, WEIGHTS_FILE)), build_network(recipe.network)
    network.load_state_dict(section("network", weights.tensors))
    return TorchMatcher(network, weights.info, str(out))


def untrained_matcher(recipe: Recipe) -> Matcher:
    """For timing, as weights do not change the cost."""
    network, data = build_network(recipe.network), recipe.data
    info = ModelInfo({}, (recipe.network.height, recipe.network.width), data.input, data.crop_version)
    if export_fault(network):
        return TorchMatcher(network, info, "untrained")
    return model_matcher(Model(described(export_onnx(network), info), "the untrained model"), "untrained")


def network_counts(recipe: Recipe) -> dict[str, int]:
    """Its `parameters`, and the `flops` of one image."""
    return count_cost(build_network(recipe.network).eval())
