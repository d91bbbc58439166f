"""The files that an evaluation, or a comparison of several, leaves in its folder."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.out_folder import CAPTURES_FILE, REPORT_FILE, check_replaceable, publish
from openveinnet.evaluation.record import RECORD_FILE, encode_evaluation, load_evaluation
from openveinnet.reports.side_by_side import Methods, contrasts, labelled, with_runs
from openveinnet.reports.tables import Table
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

RESULTS_FILE = "results.json"

Folder = str | os.PathLike[str]


def check_writable(folder: Path) -> None:
    """Raise `InputError` before a long run rather than after it. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: permission denied")


def check_reportable(folder: Path) -> None:
    """The same, and also if `write_reports` would meet a file that it may not replace."""
    check_writable(folder)
    check_replaceable(folder, (RESULTS_FILE, RECORD_FILE, REPORT_FILE, CAPTURES_FILE))


def write_json(path: Path, content: object) -> None:
    atomic_write(path, _json(content))


def write_results(evaluation: Evaluation, folder: Folder, *, against: Sequence[Evaluation] = ()) -> None:
    """Write `results.json`, and the `evaluation.json` that `write_comparison` reads. Draws nothing."""
    publish(Path(folder), _results(evaluation, against), evaluation.scores_digest())


def write_reports(
    evaluation: Evaluation,
    folder: Folder,
    *,
    against: Sequence[Evaluation] = (),
    captures: bool = True,
    pdf: bool = False,
) -> None:
    """Write the results, `report.html`, its plots and its tables. See `write_comparison`.

    What an evaluation of other scores left in the folder is removed. Raises `InputError` rather than replace
    a file that this package did not write.
    """
    write_results(evaluation, folder, against=against)  # first, so that they outlive a fault in a plot
    title = f"{evaluation.matcher} on {evaluation.dataset}" if evaluation.geometry else evaluation.matcher
    _write_page(
        Path(folder), title, labelled(evaluation, against), (), captures, pdf, evaluation.scores_digest()
    )


def write_comparison(
    methods: Mapping[str, Sequence[Folder]],
    out: Folder,
    *,
    title: str = "Comparison",
    tables: Sequence[Table] = (),
    captures: bool = True,
    pdf: bool = False,
) -> None:
    """Write one `out/report.html` on several methods, with `out/plots` and `out/tables`.

    `methods` maps each method's label to folders that `write_results` wrote, one for each dataset and seed.
    The caller's `tables` come first. Then each dataset, known by `Evaluation.dataset`, gets a section that
    shows the methods together and pairs them over all their runs. Plots show each method's first run.
    `captures=False` leaves out `captures.html`, the only page with captures or their names, and `pdf` adds
    a PDF to each SVG.
    Raises `InputError` for a folder that holds no evaluation.
    """
    found = [
        method for label, some in methods.items() for method in with_runs(label, map(load_evaluation, some))
    ]
    _write_page(Path(out), title, found, tables, captures, pdf, None)


def _write_page(
    out: Path,
    title: str,
    methods: Methods,
    tables: Sequence[Table],
    captures: bool,
    pdf: bool,
    source: str | None,
) -> None:
    from openveinnet.reports.page import report_files  # Matplotlib takes a second to import

    publish(out, report_files(title, methods, tables, captures, pdf), source)


def _results(evaluation: Evaluation, against: Sequence[Evaluation]) -> dict[str, bytes]:
    results = evaluation.to_dict() | contrasts(evaluation, against)
    return {RECORD_FILE: encode_evaluation(evaluation), RESULTS_FILE: _json(results)}


def _json(content: object) -> bytes:
    text = json.dumps(content, indent=2, allow_nan=False, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")
