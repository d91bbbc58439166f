"""The `train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.options.common import Framing, JsonOption
from openveinnet.cli.output import print_json
from openveinnet.support.errors import InputError

if TYPE_CHECKING:
    from openveinnet.training import Progress

_FIGURES = (
    "steps",
    "images",
    "seconds",
    "first_loss",
    "loss",
    "validation",
    "best_validation",
    "finished",
    "training_error",
    "converged",
    "tuning",
)


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. It then serves as a --matcher.")],
    framing: Framing,
    datasets: Annotated[
        list[Path] | None, typer.Argument(metavar="DATASET...", help="Folders or CSV manifests.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="compact, paper, synthetic, synthetic-dirty, or a baseline such as arcvein.",
            show_default="the recipe of --init, or compact",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of changes to the preset.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One change, such as batch=32.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE.py:CLASS", help="Train a network of your own.")
    ] = None,
    loss: Annotated[str | None, typer.Option(metavar="NAME", help="A loss, or FILE.py:CLASS.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Train for this long, over all resumptions.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides weights, splits and batches.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    init: Annotated[
        str | None, typer.Option(help="Start from the weights of this run, of `default` or of `v1`.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model on datasets or on synthetic fingers. Repeat the command to resume a run."""
    from openveinnet.datasets import load_dataset
    from openveinnet.support.config import merge, parse_setting, read_toml

    kind, pose = framing.kind, framing.pose
    options: dict[str, Any] = {"minutes": minutes, "seed": seed}
    options |= {"network": network and {"architecture": network}, "loss": loss and {"name": loss}}
    from_file = read_toml(config) if config else {}
    given = merge(*map(parse_setting, settings or ()), {k: v for k, v in options.items() if v is not None})
    loaded = [load_dataset(path, prefer_crops=kind == "crop") for path in datasets or ()]

    from openveinnet import training
    from openveinnet.networks.cpu.allocator import keep_freed_memory
    from openveinnet.support.importing import anchored
    from openveinnet.training.own_code import with_paths
    from openveinnet.training.processes import Processes
    from openveinnet.training.starting import begun_with, continued

    keep_freed_memory()
    changes = merge(with_paths(from_file, lambda path: anchored(path, (config or Path()).parent)), given)
    weights = begun_with(training.Weights.load(init), out) if init else None
    if weights and loaded and not preset:
        progress = training.fine_tune(
            loaded, weights, out, settings=changes, device=device, kind=kind, pose=pose
        )
    else:
        if weights and not preset:
            recipe = continued(weights, changes, False, out)
        else:
            recipe = training.make_recipe(preset or "compact", changes)
        if bool(loaded) == (recipe.data.source == "synthetic"):
            raise InputError("give either datasets (with --preset compact, say) or --preset synthetic")
        if loaded:
            progress = training.train(loaded, recipe, out, device=device, init=weights, kind=kind, pose=pose)
        else:
            progress = training.train_synthetic(recipe, out, device=device, init=weights)
    if not Processes.current().leads:
        return
    if as_json:
        print_json({"model": str(out)} | {name: getattr(progress, name) for name in _FIGURES})
        if progress.tuning:
            typer.echo(_verdict(progress.tuning), err=True)
    else:
        typer.echo(_summary(progress, out))


def _summary(progress: "Progress", out: Path) -> str:
    from openveinnet.matchers.model import MODEL_FILE

    lines = [f"Trained on {progress.images:,} images in {progress.seconds / 60:.1f} minutes."]
    if progress.loss is not None:
        lines.append(f"Loss: {progress.first_loss:.3f} at first, {progress.loss:.3f} at last.")
    if progress.tuning:
        lines.append(_verdict(progress.tuning))
    elif progress.validation is not None:
        lines.append(
            f"Validation error: {progress.validation:.2%} at last, {progress.best_validation:.2%} at best."
        )
    if progress.converged is False:
        lines.append(
            f"Not converged: it mistakes {progress.training_error:.0%} of its own training captures."
        )
    if not progress.finished:
        lines.append("Stopped early. Repeat the command to go on.")
    exported = (out / MODEL_FILE).exists()
    lines.append(f"Use the model with --matcher {out}" if exported else "Test the network with `study`.")
    return "\n".join(lines)


def _verdict(tuning: dict[str, Any]) -> str:
    kept = "Kept the tuned weights, with thresholds from those people."
    if not tuning["tuned"]:
        kept = f"Kept the starting weights and their thresholds: {tuning['reason']}."
    if tuning["eer_after"] is None:
        return kept
    eers = f"{tuning['eer_before']:.2%} before, {tuning['eer_after']:.2%} after"
    return f"EER on {tuning['people']} people set aside: {eers}.\n{kept}"
