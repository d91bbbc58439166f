"""The import paths of a user's network and loss, in a recipe's table. Nothing here runs that code."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from openveinnet.support.importing import is_import_path, portable
from openveinnet.training.recipe import Recipe

Table = Mapping[str, Any]

_CODE_KEYS = {"network": "architecture", "loss": "name"}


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
