"""The `demo` command."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from openveinnet.cli.options.reporting import NoCapturesOption
from openveinnet.support.text import printable

_PEOPLE = 12
_SEED = 3


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write the report here.")] = Path("out/demo"),
    no_captures: NoCapturesOption = False,
) -> None:
    """Try the shipped model on a few synthetic fingers, and a door on frames of them."""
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
        reports.write_reports(result, out, captures=not no_captures)
        first, again, *_, other = dataset.captures
        typer.echo()
        for title, second in ("One finger, twice", again), ("Two people's fingers", other):
            found = compare(first.path, second.path, matcher)
            decision = "match" if found.match else "no match"
            typer.echo(f"{title}: {decision} (score {found.score:.3f}, threshold {found.threshold:.3f})")
        typer.echo(printable(f"Report: {out / reports.REPORT_FILE}"))
        _door(Path(scratch), [capture.path for capture in dataset.captures])
    typer.echo(
        "\nThese fingers are synthetic, like those that the model was trained on, so the figures say\n"
        "nothing of a real sensor. For your own captures, run: openveinnet evaluate FOLDER\n"
        "For a door with your own camera: openveinnet enroll NAME 0, then openveinnet watch 0"
    )


def _door(scratch: Path, captures: list[Path]) -> None:
    """`captures` has four of each finger, and two fingers of each person."""
    import numpy as np

    from openveinnet.capture import read_capture
    from openveinnet.gallery import Gallery, Rules
    from openveinnet.live import watch
    from openveinnet.live.rehearsal import Rehearsal

    typer.echo("\nA door. Ada and Ben are enrolled, and Ben is disabled. Fingers slide in, rest and leave:")
    fingers = {"Ada": captures[:4], "Ben": captures[8:12], "A stranger": captures[16:20]}
    logging.disable(logging.INFO)  # the notes on a gallery and a key that are gone in a moment
    try:
        with Gallery(scratch / "door.db", create=True, key_file=scratch / "door.key") as gallery:
            for name in "Ada", "Ben":
                gallery.enroll(name, fingers[name][:3])
            gallery.set_rules("Ben", Rules(disabled=True))
            for name, paths in fingers.items():
                capture = np.rint(255 * read_capture(paths[3])).astype(np.uint8)
                frames = (frame for _, frame in Rehearsal(np.zeros_like(capture)).frames(capture))
                for found in watch(frames, gallery):
                    door = f"opens for {found.name}" if found else f"stays shut ({found.outcome})"
                    typer.echo(f"  {name}: the door {door}")
    finally:
        logging.disable(logging.NOTSET)
