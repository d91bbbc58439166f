"""The `demo` command."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from openveinnet.text import printable

_PEOPLE = 12
_SEED = 3


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write the report here.")] = Path("out/demo"),
) -> None:
    """Try the shipped model on a few synthetic fingers."""
    from openveinnet import reports
    from openveinnet.comparison import compare
    from openveinnet.datasets import load_dataset
    from openveinnet.evaluation import evaluate
    from openveinnet.matchers import load_matcher
    from openveinnet.synthetic.dataset import MANIFEST, write_dataset

    reports.check_writable(out)
    matcher = load_matcher("default")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "synthetic fingers")
        count = write_dataset(folder, people=_PEOPLE, seed=_SEED)
        typer.echo(f"Made {count} captures of synthetic fingers. Comparing every pair.\n")
        dataset = load_dataset(folder / MANIFEST)
        result = evaluate(dataset, matcher, progress=True)
        reports.print_summary(result)
        reports.write_reports(result, out)
        first, again, *_, other = dataset.captures
        typer.echo()
        for title, second in ("One finger, twice", again), ("Two people's fingers", other):
            found = compare(first.path, second.path, matcher)
            decision = "match" if found.match else "no match"
            typer.echo(f"{title}: {decision} (score {found.score:.3f}, threshold {found.threshold:.3f})")
    typer.echo(printable(f"Report: {out / reports.REPORT_FILE}"))
    typer.echo(
        "\nThese fingers are synthetic, like those that the model was trained on, so the figures say\n"
        "nothing of a real sensor. For your own captures, run: openveinnet evaluate FOLDER"
    )
