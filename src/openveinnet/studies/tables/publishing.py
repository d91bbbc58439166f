"""Write what a study's finished runs found."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from openveinnet.evaluation.out_folder import REPORT_FILE, check_replaceable
from openveinnet.reports import Table, write_comparison
from openveinnet.studies.plan.run_record import read_record
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.plan.schedule import Schedule
from openveinnet.studies.tables.heat_maps import write_heat_maps
from openveinnet.studies.tables.results import Result, differences, summarise
from openveinnet.studies.tables.writing import TABLE_STARTS, write_tables
from openveinnet.support.files import atomic_write, check_own

STUDY_FILE = "study.json"
STUDY_VERSION = 1


def check_publishable(out: Path) -> None:
    """Raise `InputError`, before the runs, if `publish` would replace a user's file."""
    check_own(out, TABLE_STARTS | {STUDY_FILE: rb'\{\s*"version": \d+,\s*"title": .*"reference": '})
    check_replaceable(out, [REPORT_FILE])


def publish(
    planned: Schedule, kept: Mapping[str, Result], failures: dict[Path, str], out: Path, *, pdf: bool = False
) -> tuple[dict[str, Any], list[Table]]:
    """Write the tables, the page and `study.json` from the finished runs. Gives the JSON and the tables.

    `kept` has the figures of runs that were done elsewhere, by their keys. They have no curves to draw.
    """
    runs, reference, title = planned.runs, planned.reference, planned.title
    results, listed = [], []
    folders: dict[str, list[Path]] = {reference: []}  # the page pairs its first method with the others
    for run in runs:
        record = read_record(run.folder)
        listed.append(describe(run) | {"error": failures.get(run.folder), "record": record})
        if result := Result.of(run) or kept.get(run.key):
            results.append(result)
        if record:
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
        "heat_maps": write_heat_maps([run.method for run in runs], results, out),
        "runs": listed,
    }
    atomic_write(out / STUDY_FILE, json.dumps(content, indent=2).encode())
    write_comparison(
        {label: paths for label, paths in folders.items() if paths},
        out,
        title=title,
        tables=tables,
        captures=False,
        pdf=pdf,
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
