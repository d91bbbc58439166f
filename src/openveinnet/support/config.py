"""Settings are frozen dataclasses. This module changes them from TOML files and `key=value` options.

pydantic checks every value. This module adds only what it lacks: limits on a file, changing a preset key by
key, and an error of one line that names the key and suggests its spelling.
"""

import dataclasses
import difflib
import json
import re
import tomllib
import typing
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from openveinnet.support.errors import InputError

MAX_CONFIG_BYTES = 64 << 10
MAX_LINE = 2000  # characters; the parser's time and memory grow with the square of a dotted key's length
MAX_DEPTH = 16

_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}

Config = TypeVar("Config")


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file. Raises `InputError` if it is missing, too large or malformed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is above {MAX_CONFIG_BYTES >> 10} KiB, too large for a config file")
    try:
        return _parse(data.decode("utf-8-sig"), str(path))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_stray_character(data, error)}") from error


def _stray_character(data: bytes, error: Exception) -> str:
    """Text that was pasted from a page holds no-break spaces and curly quotes, which look right."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        found = data.decode("utf-8-sig").split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f"; there is a {unicodedata.name(found, ascii(found)).lower()}"
    return ""


def parse_setting(setting: str) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`. The value is TOML, and a word needs no quotes."""
    key, equals, text = setting.partition("=")
    if not equals or not key.strip():
        raise InputError(f"a setting is written KEY=VALUE, as in batch=32; got {setting!r}")
    try:
        value = _parse(f"value = {text}", "a setting")["value"]
    except (ValueError, RecursionError):
        value = text.strip()
    *tables, name = key.strip().split(".")
    table = {name: value}
    for outer in reversed(tables):
        table = {outer: table}
    _check_depth(table, "a setting")
    return table


def _parse(text: str, source: str) -> dict[str, Any]:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"line {number} of {source} is above the limit of {MAX_LINE:,} characters")
    table = tomllib.loads(text)
    _check_depth(table, source)
    return table


def _check_depth(value: object, source: str, depth: int = 0) -> None:
    """A quoted key such as "a.b" counts as two levels, because a study reads it as a nested one."""
    if depth > MAX_DEPTH:
        raise InputError(f"{source} is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        for key, inner in value.items():
            _check_depth(inner, source, depth + 1 + key.count("."))
    elif isinstance(value, list):
        for inner in value:
            _check_depth(inner, source, depth + 1)


def merge(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one. Where they disagree, the last wins."""
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


class Settings:
    """A base of frozen dataclasses whose annotations state their fields' ranges, with pydantic's `Field`."""

    def __post_init__(self) -> None:
        kind: type = type(self)
        for name, adapter in _adapters(kind).items():
            if not dataclasses.is_dataclass(value := getattr(self, name)):
                object.__setattr__(self, name, _checked(name, value, adapter))


def override(config: Config, table: Mapping[str, Any], prefix: str = "") -> Config:
    """A copy of the dataclass `config` with the values of `table`, whose sub-tables follow its nesting.

    Raises `InputError` for an unknown key or a value of the wrong type or range.
    """
    assert dataclasses.is_dataclass(config) and not isinstance(config, type)
    adapters = _adapters(type(config))
    names = list(adapters)
    changes = {}
    for name, value in table.items():
        key = prefix + name
        if name not in names:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"did you mean {prefix}{close[0]}?" if close else f"choose from {', '.join(names)}"
            raise InputError(f"unknown setting {key!r}; {hint}")
        current = getattr(config, name)
        if not dataclasses.is_dataclass(current):
            changes[name] = _checked(key, value, adapters[name])
        elif isinstance(value, Mapping):
            changes[name] = override(current, value, f"{key}.")
        else:
            raise InputError(
                f"{key} is a table of settings, such as {key}.{dataclasses.fields(current)[0].name}"
            )
    return dataclasses.replace(config, **changes)


@cache
def _adapters(kind: Any) -> dict[str, TypeAdapter[Any]]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {field.name: TypeAdapter(hints[field.name]) for field in dataclasses.fields(kind)}


def _checked(key: str, value: object, adapter: TypeAdapter[Any]) -> object:
    """Going through JSON lets a list be a tuple and an integer a float, and allows no other conversion."""
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} cannot be {value}") from error
    try:
        return adapter.validate_json(text, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"].startswith(("greater_than", "less_than")) and len(fault["loc"]) < 2:
            raise InputError(f"{key} must be {_range(adapter.json_schema())}, not {text[:60]}") from error
        reason = fault["msg"].replace("Input should", "it should")
        if fault["type"] == "literal_error":
            reason = f"choose from {fault['ctx']['expected']}"
        elif fault["type"] in ("missing", "unexpected_keyword_argument"):
            place = ".".join(map(str, (key, *fault["loc"])))
            raise InputError(
                f"{place} is {'missing' if fault['type'] == 'missing' else 'unknown'}"
            ) from error
        elif isinstance(value, str) and re.fullmatch(r"[\d.]+", value):
            reason += "; write a number without quotes"
        raise InputError(f"{key} cannot be {text[:60]}: {reason}") from error


def _range(schema: Mapping[str, Any]) -> str:
    """The bounds of a number, or of each number in a list, in words."""
    schema = schema.get("items", schema)
    if {"minimum", "maximum"} <= schema.keys():
        return f"from {schema['minimum']:g} to {schema['maximum']:g}"
    return " and ".join(f"{word} {schema[bound]:g}" for bound, word in _BOUNDS.items() if bound in schema)
