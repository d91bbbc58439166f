"""Where a run with `--init` starts: from which weights and, if no preset is named, by which recipe."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from openveinnet.matchers.shipped import VERSIONS, model_path
from openveinnet.networks.config import NetworkConfig
from openveinnet.support.errors import InputError
from openveinnet.training.own_code import own_code
from openveinnet.training.recipe import PRESETS, TUNING, Recipe, changed, stored_recipe, with_own_budget
from openveinnet.training.storage import Tensors, Weights, checkpoint_header, section

_EMBEDDING_ALONE = {"network": {"head": "along", "map_channels": 0}}


def misfit(saved: Tensors, module: nn.Module) -> str | None:
    """The name of a tensor that only one of the two has, or that differs in shape."""
    shapes = [
        {(name, tensor.shape) for name, tensor in each.items()} for each in (saved, module.state_dict())
    ]
    return min((name for name, _ in shapes[0] ^ shapes[1]), default=None)


def network_tensors(weights: Weights, network: nn.Module) -> Tensors:
    """The saved tensors for `network`, less those of any map or judge that it does without."""
    wanted = network.state_dict()
    return {
        name: tensor
        for name, tensor in section("network", weights.tensors).items()
        if name in wanted or not name.startswith(("map_head.", "spectrum.", "head.judge."))
    }


def begun_with(init: Weights, out: Path) -> Weights:
    """`default` moves on to newer models, and a run keeps the one whose digest its checkpoint holds."""
    digest = checkpoint_header(out).get("init")
    if not digest or not init.file or init.file.parent != model_path("default").parent:
        return init
    return next((each for each in map(Weights.load, VERSIONS) if each.digest() == digest), init)


def continued(weights: Weights, settings: Mapping[str, Any], on_datasets: bool, out: Path) -> Recipe:
    """The recipe to go on from a model. A run in `out` that trains the embedding alone goes on doing so."""
    for key, path in own_code(weights.info.recipe).items():
        table, name = key.split(".")
        if not (isinstance(settings.get(table), Mapping) and name in settings[table]):
            raise InputError(
                f"the model given as --init was trained with the code {path}, and a model's file runs no "
                f"code; name it yourself, with --{table} {path}"
            )
    recipe = stored_recipe(weights.info.recipe)
    if on_datasets and (tuning := _tuning_recipe(weights)):
        under_way = checkpoint_header(out).get("recipe")
        with suppress(InputError):  # settings that are wrong for both recipes are reported below
            # Minutes only shorten fine-tuning: with time to spare it would learn its few people by heart.
            asked = changed(tuning, {"epochs": 0, **settings} if settings.get("images") else settings)
            if is_tuning(weights, asked) and (not under_way or is_tuning(weights, stored_recipe(under_way))):
                return asked
        recipe = changed(replace(PRESETS["compact"], network=recipe.network), _EMBEDDING_ALONE)
    recipe = changed(recipe, {"data": {"crop_version": weights.info.crop_version}})
    return changed(recipe, with_own_budget(settings))


def is_tuning(weights: Weights, recipe: Recipe) -> bool:
    """Whether the recipe fine-tunes the whole matcher. If not, the run trains the embedding alone."""
    if not (usual := _tuning_recipe(weights)):
        return False
    free = {name: getattr(usual.data, name) for name in ("validation_share", "mirrors", "crop_version")}
    data = replace(recipe.data, **free)
    return (recipe.network, recipe.loss, data) == (usual.network, usual.loss, usual.data)


def _tuning_recipe(weights: Weights) -> Recipe | None:
    """The recipe of fine-tuning, or None unless the model is an OpenVeinNet that is scored by its map."""
    network = stored_recipe(weights.info.recipe).network
    if weights.info.scoring == "cosine" or not isinstance(network, NetworkConfig):
        return None
    return replace(TUNING, network=network)
