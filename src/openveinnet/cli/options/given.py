"""Two rules for what a user gives a command: no option is ignored, and no secret is an argument."""

import os
from itertools import islice
from pathlib import Path

import typer

from openveinnet.support.errors import InputError


def refuse_options(context: typer.Context, why: str, *names: str) -> None:
    """Refuse any of these options that was typed. Ignoring it could leave a door less strict than meant."""
    for option in context.command.params:
        origin = context.get_parameter_source(option.name or "")
        if option.name in names and origin and origin.name == "COMMANDLINE":
            raise InputError(f"{option.opts[0]} {why}")


def secret_in(file: Path | None, variable: str) -> str:
    """From the file, or else the environment. On the command line, every user of the machine would see it."""
    from openveinnet.datasets.delimited import read_lines

    lines = islice(read_lines(file), 100) if file else [os.environ.get(variable, "")]
    found = [line.strip() for line in lines if line.strip()]
    if file and len(found) != 1:
        raise InputError(f"{file} should hold one line, with the secret and nothing else")
    return found[0] if found else ""
