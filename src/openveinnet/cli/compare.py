"""The `compare` command."""

from dataclasses import asdict

import typer

from openveinnet.cli.options.common import Framing, JsonOption, Pair
from openveinnet.cli.output import print_json


def compare(
    pair: Pair,
    framing: Framing,
    as_json: JsonOption = False,
) -> None:
    """Tell whether two captures show the same finger.

    Exits with 0 for a match and 1 for none. A matcher without a threshold gives only a score, and 0.
    """
    from openveinnet import comparison

    result = comparison.compare(**vars(pair), **vars(framing))
    if as_json:
        print_json(asdict(result))
    else:
        typer.echo(result)
    if result.match is False:
        raise typer.Exit(1)
