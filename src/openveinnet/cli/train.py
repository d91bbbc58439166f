"""The `train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.common import JsonOption, KindOption, PoseOption, print_json
from openveinnet.errors import InputError

if TYPE_CHECKING:
    from openveinnet.training import Progress, Recipe, Weights

_FIGURES = ("steps", "images", "seconds", "first_loss", "loss", "validation", "best_validation", "finished")


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. It then serves as a --matcher.")],
    datasets: Annotated[
        list[Path] | None, typer.Argument(metavar="DATASET...", help="Folders or CSV manifests.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="compact, paper, synthetic, arcvein, lgfin, fv-vit or veinattnet.",
            show_default="the recipe of --init, or compact",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of changes to the preset.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One change, such as batch=32.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Train for this long, over all resumptions.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides weights, splits and batches.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    init: Annotated[
        Path | None, typer.Option(help="Start from the weights of this run, or of `default`.")
    ] = None,
    kind: KindOption = None,
    pose: PoseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model on datasets or on synthetic fingers. Repeat the command to resume a run."""
    from openveinnet.config import merge, parse_setting, read_toml
    from openveinnet.datasets import load_dataset

    options = {key: value for key, value in {"minutes": minutes, "seed": seed}.items() if value is not None}
    changes = merge(read_toml(config) if config else {}, *map(parse_setting, settings or ()), options)
    loaded = [load_dataset(path, prefer_crops=kind == "crop") for path in datasets or ()]

    from openveinnet import training
    from openveinnet.training.processes import Processes

    weights = training.Weights.load(init) if init else None
    recipe = _recipe(preset, changes, weights, bool(loaded))
    if bool(loaded) == (recipe.data.source == "synthetic"):
        raise InputError("give either datasets (with --preset compact, say) or --preset synthetic")
    if loaded:
        tally = training.train(loaded, recipe, out, device=device, init=weights, kind=kind, pose=pose)
    else:
        tally = training.train_synthetic(recipe, out, device=device, init=weights)
    if not Processes.current().leads:
        return
    if as_json:
        print_json({"model": str(out)} | {name: getattr(tally, name) for name in _FIGURES})
    else:
        typer.echo(_summary(tally, out))


def _recipe(preset: str | None, changes: dict[str, Any], init: "Weights | None", on_data: bool) -> "Recipe":
    from openveinnet.training.recipe import continued_recipe, make_recipe

    if init and not preset:
        return continued_recipe(init.info.recipe, changes, on_data)
    return make_recipe(preset or "compact", changes)


def _summary(tally: "Progress", out: Path) -> str:
    lines = [f"Trained on {tally.images:,} images in {tally.seconds / 60:.1f} minutes."]
    lines.append(f"Loss: {tally.first_loss:.3f} at first, {tally.loss:.3f} at last.")
    if tally.validation is not None:
        lines.append(
            f"Validation error: {tally.validation:.2%} at last, {tally.best_validation:.2%} at best."
        )
    if not tally.finished:
        lines.append("Stopped early. Repeat the command to go on.")
    return "\n".join([*lines, f"Use the model with --matcher {out}"])
