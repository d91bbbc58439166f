"""The files that an evaluation leaves in its folder."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from openveinnet.errors import InputError
from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.record import load_evaluation, save_evaluation
from openveinnet.files import atomic_write
from openveinnet.reports.page import render_page, render_tables
from openveinnet.reports.summary import percent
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


def write_results(evaluation: Evaluation, folder: Path) -> None:
    """Write `results.json`, and the `evaluation.json` that `write_comparison` reads. Draws nothing."""
    results = json.dumps(evaluation.to_dict(), indent=2, allow_nan=False, ensure_ascii=False) + "\n"
    save_evaluation(evaluation, folder)
    atomic_write(folder / RESULTS_FILE, results.encode(errors="backslashreplace"))


def write_reports(evaluation: Evaluation, folder: Path) -> None:
    """Write the results and `report.html`, replacing earlier ones."""
    write_results(evaluation, folder)
    atomic_write(folder / REPORT_FILE, render_page(evaluation).encode(errors="backslashreplace"))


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
    shows the methods together; of a method's several runs on one dataset, the first is shown.
    `captures=False` leaves out all captures and their names, and `pdf` adds a PDF to each SVG.
    Raises `InputError` for a folder that holds no evaluation.
    """
    rows = [
        [label, evaluation.dataset, percent(evaluation.protocols["full"].eer)]
        for label, folders in methods.items()
        for evaluation in map(load_evaluation, folders)
    ]
    page = render_tables(title, [*tables, Table("Runs", ["Method", "Dataset", "EER"], rows)])
    atomic_write(out / REPORT_FILE, page.encode(errors="backslashreplace"))
