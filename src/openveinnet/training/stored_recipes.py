"""Recipes as models, checkpoints and studies hold them. They outlive new settings, and run no code."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from openveinnet.importing import is_import_path, portable
from openveinnet.networks.config import NetworkConfig
from openveinnet.training.recipe import Recipe, changed

Table = Mapping[str, Any]

_CODE_KEYS = {"network": "architecture", "loss": "name"}
_FIRST_SETTINGS = {
    "": "batch epochs images minutes seed validations keep checkpoint_seconds",
    "network": "architecture height width scaling input_channels stem_channels stem_kernels snake "
    "extend_scope light_stem stage_channels units neighbours graph graph_form dilation epsilon expansion "
    "feed_forward_skip stage_padding head embedding_size map_channels",
    "loss": "name beta form scale margin adaptive_margin",
    "optimizer": "name rate weight_decay warmup_steps schedule",
    "data": "source input validation validation_share mirrors splices",
    "augment": "flip flip_along autocontrast rotation shift slide roll zoom warp lighting blur dirt noise",
    "synthetic": "classes map_weight",
}
"""Those of the first release, by table. Studies' folders are named after them, so nothing is added here."""


def stored_recipe(table: Table) -> Recipe:
    """The recipe that a table holds. A setting that is newer than it has its default."""
    return changed(Recipe(NetworkConfig()), table)


def lasting_table(recipe: Recipe) -> dict[str, Any]:
    """The recipe without the later settings that have their defaults: a new one does not change it."""
    return _without_defaults(asdict(recipe), asdict(Recipe(NetworkConfig())), "")


def _without_defaults(table: Table, defaults: Table, section: str) -> dict[str, Any]:
    first, kept = _FIRST_SETTINGS.get(section, "").split(), {}
    for name, value in table.items():
        if not section and name in _FIRST_SETTINGS:
            kept[name] = _without_defaults(value, defaults[name], name)
        elif name in first or value != defaults.get(name, {}):
            kept[name] = value
    return kept


def own_code(table: Table) -> dict[str, str]:
    """The import paths in a recipe's table or in some settings, by their dotted keys."""
    names = {
        f"{section}.{key}": table[section].get(key)
        for section, key in _CODE_KEYS.items()
        if isinstance(table.get(section), Mapping)
    }
    return {key: name for key, name in names.items() if isinstance(name, str) and is_import_path(name)}


def with_paths(table: Table, change: Callable[[str], str]) -> dict[str, Any]:
    """The table with `change` made to each import path."""
    result = dict(table)
    for dotted, path in own_code(table).items():
        section, key = dotted.split(".")
        result[section] = {**table[section], key: change(path)}
    return result


def portable_table(recipe: Recipe) -> dict[str, Any]:
    """Every setting, and no folder of this machine."""
    return with_paths(asdict(recipe), portable)
