"""Where a run with `--init` starts: from which weights and, if no preset is named, by which recipe."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from openveinnet.errors import InputError
from openveinnet.networks.building import build_network
from openveinnet.networks.config import NetworkConfig
from openveinnet.training.recipe import PRESETS, TUNING, Recipe, changed, with_own_budget
from openveinnet.training.storage import CHECKPOINT_FILE, Tensors, Weights, read_header, section
from openveinnet.training.stored_recipes import own_code, portable_table, stored_recipe

_EMBEDDING_ALONE = {"network": {"head": "along", "map_channels": 0}}


def misfit(saved: Tensors, module: nn.Module) -> str | None:
    """The name of a tensor that only one of the two has, or that differs in shape."""
    shapes = [
        {(name, tensor.shape) for name, tensor in each.items()} for each in (saved, module.state_dict())
    ]
    return min((name for name, _ in shapes[0] ^ shapes[1]), default=None)


def network_tensors(weights: Weights, network: nn.Module) -> Tensors:
    """Those for `network`, which may do without the map and the judge."""
    wanted = network.state_dict()
    return {
        name: tensor
        for name, tensor in section("network", weights.tensors).items()
        if name in wanted or not name.startswith(("map_head.", "spectrum.", "head.judge."))
    }


def choose_weights(init: Weights, recipe: Recipe, out: Path) -> Weights:
    """Of the models that a name has meant: the one that the run in `out` began with, or the newest that fits.

    One that was trained on the recipe's crop goes before one that was not.
    """
    if not init.earlier:
        return init
    began_with = _checkpoint(out).get("init")

    def merit(weights: Weights) -> tuple[bool, ...]:
        same_crop = weights.info.crop_version == recipe.data.crop_version
        return weights.digest() == began_with, _fits(weights, recipe), same_crop

    return max(init.generations(), key=merit)


def continued(
    init: Weights, settings: Mapping[str, Any], on_datasets: bool, out: Path
) -> tuple[Weights, Recipe]:
    """The weights and the recipe to go on from a model: those of the run in `out`, or the first to fit."""
    header, choices, errors = _checkpoint(out), [], []
    for weights in init.generations():
        try:
            choices += [(weights, recipe) for recipe in _recipes(weights, settings, on_datasets)]
        except InputError as error:
            errors.append(error)
    if not choices:
        raise errors[0]
    under_way = header and portable_table(stored_recipe(header["recipe"]))

    def merit(choice: tuple[Weights, Recipe]) -> tuple[bool, ...]:
        weights, recipe = choice
        return weights.digest() == header.get("init"), portable_table(recipe) == under_way, _fits(*choice)

    return max(choices, key=merit)


def _recipes(weights: Weights, settings: Mapping[str, Any], on_datasets: bool) -> Iterator[Recipe]:
    for key, path in own_code(weights.info.recipe).items():
        table, name = key.split(".")
        if not (isinstance(settings.get(table), Mapping) and name in settings[table]):
            raise InputError(
                f"the model given as --init was trained with the code {path}, and a model's file runs no "
                f"code; name it yourself, with --{table} {path}"
            )
    recipe = stored_recipe(weights.info.recipe)
    if on_datasets and (tuning := _tuning_recipe(weights)):
        with suppress(InputError):  # settings that are wrong for both recipes are reported below
            # Minutes only shorten fine-tuning: with time to spare it would learn its few people by heart.
            asked = changed(tuning, {"epochs": 0, **settings} if settings.get("images") else settings)
            if is_tuning(weights, asked):
                yield asked
        recipe = changed(replace(PRESETS["compact"], network=recipe.network), _EMBEDDING_ALONE)
    recipe = changed(recipe, {"data": {"crop_version": weights.info.crop_version}})
    yield changed(recipe, with_own_budget(settings))


def is_tuning(weights: Weights, recipe: Recipe) -> bool:
    """Another network, a classifier's loss, splices or other validation call for training the embedding."""
    if not (usual := _tuning_recipe(weights)):
        return False
    free = {name: getattr(usual.data, name) for name in ("validation_share", "mirrors", "crop_version")}
    data = replace(recipe.data, **free)
    return (recipe.network, recipe.loss, data) == (usual.network, usual.loss, usual.data)


def _tuning_recipe(weights: Weights) -> Recipe | None:
    """For an OpenVeinNet that is scored by its map."""
    network = stored_recipe(weights.info.recipe).network
    if weights.info.scoring == "cosine" or not isinstance(network, NetworkConfig):
        return None
    return replace(TUNING, network=network)


def _fits(weights: Weights, recipe: Recipe) -> bool:
    if not isinstance(recipe.network, NetworkConfig):
        return True  # no shipped model is another network, so there is nothing to choose
    with torch.random.fork_rng([]):
        network = build_network(recipe.network)
    return not misfit(network_tensors(weights, network), network)


def _checkpoint(out: Path) -> dict[str, Any]:
    with suppress(InputError):  # there is none, or resuming will say what is wrong with it
        return read_header(out / CHECKPOINT_FILE, "recipe", "init")
    return {}
