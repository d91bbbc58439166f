"""Settings are frozen dataclasses. This module changes them from TOML files and `key=value` options."""

import dataclasses
import difflib
import json
import tomllib
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from openveinnet.errors import InputError

MAX_CONFIG_BYTES = 1 << 20

Config = TypeVar("Config")


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file. Raises `InputError` if it is missing, too large or malformed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is above 1 MB, too large for a config file")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def parse_setting(setting: str) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`. The value is TOML, and a word needs no quotes."""
    key, equals, text = setting.partition("=")
    if not equals or not key.strip():
        raise InputError(f"a setting is written KEY=VALUE, as in batch=32; got {setting!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text.strip()
    *tables, name = key.strip().split(".")
    table = {name: value}
    for outer in reversed(tables):
        table = {outer: table}
    return table


def merge(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one. Where they disagree, the last wins."""
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def override(config: Config, table: Mapping[str, Any], prefix: str = "") -> Config:
    """A copy of the dataclass `config` with the values of `table`, whose sub-tables follow its nesting.

    Raises `InputError` for an unknown key or a value of the wrong type.
    """
    assert dataclasses.is_dataclass(config) and not isinstance(config, type)
    hints = typing.get_type_hints(type(config), include_extras=True)
    names = [field.name for field in dataclasses.fields(config)]
    changes = {}
    for name, value in table.items():
        key = prefix + name
        if name not in names:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"did you mean {prefix}{close[0]}?" if close else f"choose from {', '.join(names)}"
            raise InputError(f"unknown setting {key!r}; {hint}")
        current = getattr(config, name)
        if not dataclasses.is_dataclass(current):
            changes[name] = _checked(key, value, hints[name])
        elif isinstance(value, Mapping):
            changes[name] = override(current, value, f"{key}.")
        else:
            raise InputError(
                f"{key} is a table of settings, such as {key}.{dataclasses.fields(current)[0].name}"
            )
    return dataclasses.replace(config, **changes)


def _checked(key: str, value: object, annotation: Any) -> object:
    """Going through JSON lets a list be a tuple and an integer a float, and allows no other conversion."""
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} cannot be {value}") from error
    try:
        return TypeAdapter(annotation).validate_json(text, strict=True)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input should", "it should")
        raise InputError(f"{key} cannot be {text[:60]}: {reason}") from error
