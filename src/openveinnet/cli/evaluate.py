"""The `evaluate` command."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from openveinnet.cli.options.common import DatasetArgument, FmrOption, Framing, JsonOption, MatcherOption
from openveinnet.cli.options.reporting import Reporter
from openveinnet.support.errors import InputError

_FAILURES_NAMED = 10
_EXPORTS = ("bob-csv", "bob-4col", "pyeer", "embeddings")

log = logging.getLogger(__name__)


def evaluate(
    dataset: DatasetArgument,
    matcher: MatcherOption = "default",
    fmr: FmrOption = None,
    fpir: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Also give FNIR at this share of strangers admitted, a fraction."),
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Score only the pairs in this list, or in this bob protocol's folder."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Also give figures for each value of a manifest's column. Repeatable."
        ),
    ] = None,
    fuse: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Fuse this matcher's scores with those of --matcher. Repeatable."),
    ] = None,
    fuse_fingers: Annotated[
        int, typer.Option(metavar="N", min=1, help="Measure attempts with this many fingers of a person.")
    ] = 1,
    export: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMAT", help=f"Also write {', '.join(_EXPORTS)} to --out. Repeatable."),
    ] = None,
    no_tsne: Annotated[bool, typer.Option("--no-tsne", help="Leave t-SNE out, which is quicker.")] = False,
    allow_training_people: Annotated[
        bool,
        typer.Option("--allow-training-people", help="Go on even if the model was trained on these people."),
    ] = False,
    *,
    reporter: Reporter,
    framing: Framing,
    as_json: JsonOption = False,
) -> None:
    """Measure a matcher's error rates on a dataset: on every pair, or on those of a protocol."""
    from openveinnet import evaluation

    formats: list[Any] = [name.strip().lower() for option in export or [] for name in option.split(",")]
    out = reporter.out
    if formats and not out:
        raise InputError("--export needs --out DIR")
    result = evaluation.evaluate(
        dataset,
        matcher,
        fmr=fmr,
        fpir=fpir,
        **vars(framing),
        allow_training_people=allow_training_people,
        tsne=out is not None and not no_tsne,
        export=evaluation.Export(out, formats) if out and formats else None,
        progress=True,
        pairs=pairs,
        by=by or (),
        fuse=fuse or (),
        fuse_fingers=fuse_fingers,
    )
    for failure in result.failures[:_FAILURES_NAMED]:
        log.warning("failed to acquire %s: %s", failure.path, failure.reason)
    if (more := len(result.failures) - _FAILURES_NAMED) > 0:
        log.warning("failed to acquire %d more; --out and --json name them all", more)
    reporter.give(result, result.to_dict() if as_json else None)
