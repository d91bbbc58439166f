"""The files that an evaluation, or a comparison of several, leaves in its folder."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from openveinnet.errors import InputError
from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.record import load_evaluation, save_evaluation
from openveinnet.files import atomic_write
from openveinnet.reports.side_by_side import LabelledEvaluation, labelled, results
from openveinnet.reports.tables import Table

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


def check_writable(folder: Path) -> None:
    """Raise `InputError` before a long run rather than after it. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: permission denied")


def write_json(path: Path, content: object) -> None:
    text = json.dumps(content, indent=2, allow_nan=False, ensure_ascii=False) + "\n"
    atomic_write(path, text.encode(errors="backslashreplace"))


def write_results(evaluation: Evaluation, folder: Path, *, against: Sequence[Evaluation] = ()) -> None:
    """Write `results.json`, and the `evaluation.json` that `write_comparison` reads. Draws nothing."""
    save_evaluation(evaluation, folder)
    write_json(folder / RESULTS_FILE, results(evaluation, against))


def write_reports(
    evaluation: Evaluation,
    folder: Path,
    *,
    against: Sequence[Evaluation] = (),
    captures: bool = True,
    pdf: bool = False,
) -> None:
    """Write the results, `report.html` and its plots, replacing earlier ones. See `write_comparison`."""
    write_results(evaluation, folder, against=against)
    title = f"{evaluation.matcher} on {evaluation.dataset}"
    _write_page(folder, title, labelled(evaluation, against), (), captures, pdf)


def write_comparison(
    methods: Mapping[str, Sequence[Path]],
    out: Path,
    *,
    title: str = "Comparison",
    tables: Sequence[Table] = (),
    captures: bool = True,
    pdf: bool = False,
) -> None:
    """Write one `out/report.html` on several methods, with its plots in `out/plots`.

    `methods` maps each method's label to folders that `write_results` wrote, one for each dataset and seed.
    The caller's `tables` come first. Then each dataset, known by `Evaluation.dataset`, gets a section that
    shows the methods together and pairs the first with each other one; of a method's several runs on one
    dataset, the first is shown, with t-SNE if it was evaluated with `tsne=True`.
    `captures=False` leaves out all captures and their names, and `pdf` adds a PDF to each SVG.
    Raises `InputError` for a folder that holds no evaluation.
    """
    runs = [
        LabelledEvaluation(label, load_evaluation(folder))
        for label, folders in methods.items()
        for folder in folders
    ]
    _write_page(out, title, runs, tables, captures, pdf)


def _write_page(
    out: Path,
    title: str,
    runs: Sequence[LabelledEvaluation],
    tables: Sequence[Table],
    captures: bool,
    pdf: bool,
) -> None:
    from openveinnet.reports.page import PLOTS, PLOTS_FOLDER, Page  # Matplotlib takes a second to import

    page = Page(captures, pdf)
    atomic_write(out / REPORT_FILE, page.render(title, runs, tables).encode(errors="backslashreplace"))
    for name, data in page.files.items():
        atomic_write(out / PLOTS_FOLDER / name, data)
    # A plot of an earlier report would pass for one of this.
    ours = re.compile(rf"({'|'.join(PLOTS)})(-\d+-[a-z0-9-]+)?\.(svg|pdf)")
    for path in (out / PLOTS_FOLDER).glob("*"):
        if ours.fullmatch(path.name) and path.name not in page.files:
            path.unlink()
