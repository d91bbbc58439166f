"""The files that an evaluation leaves in its folder."""

import json
import os
from pathlib import Path

from openveinnet.errors import InputError
from openveinnet.evaluation import Evaluation
from openveinnet.files import atomic_write
from openveinnet.reports.page import render_page

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


def check_writable(folder: Path) -> None:
    """Raise `InputError` before a long run rather than after it. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: permission denied")


def write_reports(evaluation: Evaluation, folder: Path) -> None:
    """Write `results.json` and `report.html`, replacing earlier ones."""
    results = json.dumps(evaluation.to_dict(), indent=2, allow_nan=False, ensure_ascii=False) + "\n"
    for name, text in (RESULTS_FILE, results), (REPORT_FILE, render_page(evaluation)):
        atomic_write(folder / name, text.encode(errors="backslashreplace"))
