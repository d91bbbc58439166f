"""The `bench` command."""

from dataclasses import asdict
from typing import Annotated

import typer

from openveinnet.cli.options.common import JsonOption
from openveinnet.cli.output import print_json
from openveinnet.support.errors import InputError

_LINES = {
    "parameters": ("Parameters", "{:,}"),
    "flops": ("FLOPs an image", "{:,}"),
    "latency_ms": ("Latency", "{:.2f} ms"),
    "images_per_second": ("Throughput", "{:,.1f} images a second, one at a time"),
    "template_bytes": ("Template", "{:,} bytes"),
    "pairs_per_second": ("Comparison", "{:,.0f} pairs a second"),
}


def bench(
    matcher: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A matcher's name or a model's path.", show_default="default"),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="An untrained network instead, by a preset of train.")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to repeat the timing.")] = 2.0,
    as_json: JsonOption = False,
) -> None:
    """Measure parameters, FLOPs, latency and throughput.

    A matcher is timed from a decoded 665×250 frame to its template, a preset on its exported network alone.
    """
    from openveinnet.evaluation.cost import matcher_cost, network_cost
    from openveinnet.matchers import load_matcher

    if matcher is not None and preset is not None:
        raise InputError("give --matcher or --preset, not both")
    if not 0 <= seconds <= 3600:
        raise InputError("--seconds must lie between 0 and 3600")
    if preset is None:
        cost = matcher_cost(load_matcher(matcher or "default"), seconds)
    else:
        cost = network_cost(_export(preset), seconds)
    figures = asdict(cost)
    if as_json:
        print_json(figures)
        return
    for key, (label, form) in _LINES.items():
        if figures[key] is not None:
            typer.echo(f"{label:<16}{form.format(figures[key])}")


def _export(preset: str) -> bytes:
    from openveinnet.networks.building import build_network
    from openveinnet.networks.export import export_onnx
    from openveinnet.training import make_recipe

    return export_onnx(build_network(make_recipe(preset, {}).network))
