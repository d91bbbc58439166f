"""A CSV file with a row of figures for each run: a study's `runs.csv`, and the copy that is committed."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from openveinnet.reports.formats import spreadsheet
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.tables.results import MEASURES, Result
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

_FIRST = ["dataset", "method", "seed", "images_seen", "failed_to_acquire"]
_LAST = ["training_error_percent", "converged", "key", "dataset_digest", "people", "resampled_eers_percent"]
_USUAL = [(protocol, name) for protocol in ("full", "half") for name in list(MEASURES)[:5]]


def runs_csv(results: Sequence[Result]) -> str:
    figures = list(dict.fromkeys([*_USUAL, *(figure for result in results for figure in result.figures)]))

    def row(run: Result) -> list[str | float | None]:
        rates = [*map(run.figures.get, figures), run.training_error]
        return [
            *(run.test, run.method, run.seed, run.images_seen, run.failed_to_acquire),
            *(None if rate is None else 100 * rate for rate in rates),
            {True: "yes", False: "no", None: None}[run.converged],
            *(run.key, run.dataset_digest, run.people),
            " ".join(f"{100 * eer:.3f}" for eer in run.resampled_eers),
        ]

    header = [*_FIRST, *(f"{protocol}_{name}_percent" for protocol, name in figures), *_LAST]
    return spreadsheet(header, map(row, results))


def read_runs(path: Path) -> list[Result]:
    """The runs in a file that `runs_csv` wrote, or none if there is no file yet. Raises `InputError`."""
    if not path.exists():
        return []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            return [_result(row) for row in csv.DictReader(file) if any(row.values())]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (csv.Error, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a study's runs.csv as it was written; restore it, or move it"
        ) from error


def _result(row: dict[str, str]) -> Result:
    def whole(column: str) -> int | None:
        return int(row[column]) if row[column] else None

    def text(column: str) -> str:
        return re.sub(r"^'(?=[=+\-@])", "", row[column])  # the guard against a spreadsheet's formulas

    rates = {
        column.removesuffix("_percent"): float(cell) / 100
        for column, cell in row.items()
        if cell and column.endswith("_percent") and column != _LAST[-1]
    }
    training_error = rates.pop("training_error", None)
    figures = {(name.partition("_")[0], name.partition("_")[2]): rate for name, rate in rates.items()}
    return Result(
        *(text("method"), text("dataset"), whole("seed"), figures),
        images_seen=whole("images_seen"),
        failed_to_acquire=whole("failed_to_acquire"),
        training_error=training_error,
        converged={"yes": True, "no": False, "": None}[row["converged"]],
        key=row["key"],
        dataset_digest=row["dataset_digest"],
        people=whole("people"),
        resampled_eers=tuple(float(eer) / 100 for eer in row[_LAST[-1]].split()),
    )


def kept_results(path: Path | None, runs: Sequence[Run]) -> dict[str, Result]:
    """The file's rows by their keys. Raises `InputError` if a planned run would replace another's row."""
    kept = read_runs(path) if path else []
    keys = {(result.method, result.test, result.seed): result.key for result in kept}
    for run in runs:
        if keys.get((run.method.label, run.test.name, run.seed), run.key) != run.key:
            raise InputError(
                f"{path} holds {run} with other captures or settings; "
                "move that file to begin anew, or delete the rows that are out of date"
            )
    return {result.key: result for result in kept}


def keep_results(path: Path | None, runs: Sequence[Run]) -> None:
    """Add those of the runs that are finished. The file is read anew, as another command may share it."""
    if not path:
        return
    kept = kept_results(path, runs)
    if new := [result for run in runs if run.key not in kept and (result := Result.of(run))]:
        rows = sorted([*kept.values(), *new], key=lambda each: (each.method, each.test, each.seed or 0))
        atomic_write(path, runs_csv(rows).encode())
