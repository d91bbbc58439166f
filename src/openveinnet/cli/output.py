"""How commands print their results."""

import json
import logging
from collections.abc import Iterable
from typing import Any

import typer

from openveinnet.support.text import printable

log = logging.getLogger(__name__)


def print_json(content: dict[str, Any]) -> None:
    typer.echo(json.dumps(content, allow_nan=False))


def say(content: dict[str, Any], as_json: bool, *lines: str) -> None:
    if as_json:
        print_json(content)
    else:
        typer.echo("\n".join(map(printable, lines)))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("%s", warning)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
