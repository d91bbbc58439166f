"""See a study's runs through, and write what they found."""

import json
import logging
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from openveinnet.errors import InputError
from openveinnet.files import atomic_write
from openveinnet.reports import Table, write_comparison
from openveinnet.studies.plan.records import read_record
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.runner.execution import execute_run
from openveinnet.studies.runner.forecast import forecast
from openveinnet.studies.runner.workers import Workers
from openveinnet.studies.tables.results import Result, differences, summarise
from openveinnet.studies.tables.writing import write_tables

STUDY_FILE = "study.json"
STUDY_VERSION = 1
ERROR_FILE = "error.txt"

log = logging.getLogger(__name__)


def estimate_times(runs: Sequence[Run], workers: Workers, device: str) -> dict[Path, float | None]:
    """Each run's seconds as a worker times them, by its folder. None is unknown."""
    times: dict[Path, float | None] = {run.folder: None for run in runs}
    for _, outcome in workers.map(partial(forecast, device=device), [runs] if runs else []):
        if isinstance(outcome, InputError | KeyboardInterrupt):
            raise outcome
        if not isinstance(outcome, BaseException):
            times = dict(zip(times, outcome, strict=True))
    return times


def execute_runs(runs: Sequence[Run], workers: Workers, device: str) -> dict[Path, str]:
    """Do the runs, going on after one that fails. Gives the cause of each failure, by its run's folder."""
    failures = {}
    for run in runs:
        run.folder.parent.mkdir(parents=True, exist_ok=True)
    for done, (run, error) in enumerate(workers.map(partial(execute_run, device=device), runs), 1):
        if error is None:
            (run.folder / ERROR_FILE).unlink(missing_ok=True)
            log.info("Run %d of %d is done: %s", done, len(runs), run)
            continue
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        trace = "".join(traceback.format_exception(error))
        atomic_write(run.folder / ERROR_FILE, trace.encode(errors="backslashreplace"))
        log.warning("run %d of %d failed: %s: %s", done, len(runs), run, cause)
        failures[run.folder] = cause
    return failures


def publish(
    runs: Sequence[Run], failures: dict[Path, str], reference: str, title: str, out: Path
) -> tuple[dict[str, Any], list[Table]]:
    """Write the tables, the page and `study.json` from the finished runs. Gives the JSON and the tables."""
    results, listed = [], []
    folders: dict[str, list[Path]] = {reference: []}  # the page pairs its first method with the others
    for run in runs:
        record = read_record(run.folder)
        listed.append(describe(run) | {"error": failures.get(run.folder), "record": record})
        if record:
            results.append(Result.from_record(record))
            folders.setdefault(run.method.label, []).append(run.folder)
    missing = len(runs) - len(results)
    warning = f"Incomplete: {missing} of {len(runs)} runs failed and are left out." if missing else ""
    tables = write_tables(results, reference, out, title=title, warning=warning)
    content = {
        "version": STUDY_VERSION,
        "title": title,
        "reference": reference,
        "failed": missing,
        "summary": [
            {"method": method, "test": test, "protocol": protocol, "figure": figure, **asdict(estimate)}
            for (method, test), estimates in summarise(results).items()
            for (protocol, figure), estimate in estimates.items()
        ],
        "significance": [asdict(difference) for difference in differences(results, reference)],
        "runs": listed,
    }
    atomic_write(out / STUDY_FILE, json.dumps(content, indent=2).encode())
    write_comparison(
        {label: paths for label, paths in folders.items() if paths},
        out,
        title=title,
        tables=tables,
        captures=False,
    )
    return content, tables


def describe(run: Run) -> dict[str, Any]:
    return {
        "method": run.method.label,
        "train": [subset.name for subset in run.train],
        "test": run.test.name,
        "seed": run.seed,
        "folder": run.folder.relative_to(run.out).as_posix(),
    }
