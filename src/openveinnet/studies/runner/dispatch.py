"""Hand a study's runs to workers."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from itertools import chain
from pathlib import Path

from openveinnet.studies.plan.runs import Run
from openveinnet.studies.runner.execution import execute_run
from openveinnet.studies.runner.fitness import check_worker
from openveinnet.studies.runner.forecast import forecast
from openveinnet.studies.runner.workers import Cluster, LocalWorker, Workers
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

ERROR_FILE = "error.txt"

log = logging.getLogger(__name__)


def find_workers(
    scheduler: str | None, runs: Sequence[Run], out: Path, device: str, dry_run: bool
) -> Workers:
    """A process here, or those workers of a Dask scheduler that can do the runs."""
    if not scheduler:
        return LocalWorker()
    out = out.absolute()
    if not dry_run:
        out.mkdir(parents=True, exist_ok=True)
    folder = next(path for path in (out, *out.parents) if path.exists())
    return Cluster(scheduler, partial(check_worker, runs, folder, device, metadata.version("openveinnet")))


def estimate_times(runs: Sequence[Run], workers: Workers, device: str) -> dict[Path, float | None]:
    """Each run's seconds as a worker times them, by its folder. None is unknown."""
    times: dict[Path, float | None] = {run.folder: None for run in runs}
    for _, outcome in workers.map(partial(forecast, device=device), [runs] if runs else []):
        if isinstance(outcome, InputError | KeyboardInterrupt):
            raise outcome
        if not isinstance(outcome, BaseException):
            times = dict(zip(times, outcome, strict=True))
    return times


def execute_runs(
    runs: Sequence[Run], workers: Workers, device: str, keep: Callable[[Run], None]
) -> dict[Path, str]:
    """Do the runs, going on after one that fails. Gives the cause of each failure, by its run's folder.

    `keep` is called with each run as it ends well. Fusions wait until the others are done.
    """
    failures = {}
    for run in runs:
        run.folder.parent.mkdir(parents=True, exist_ok=True)
    stages = [run for run in runs if not run.members], [run for run in runs if run.members]
    outcomes = chain.from_iterable(workers.map(partial(execute_run, device=device), each) for each in stages)
    for done, (run, error) in enumerate(outcomes, 1):
        if error is None:
            keep(run)
            (run.folder / ERROR_FILE).unlink(missing_ok=True)
            log.info("Run %d of %d is done: %s", done, len(runs), run)
            continue
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        trace = "".join(traceback.format_exception(error))
        atomic_write(run.folder / ERROR_FILE, trace.encode(errors="backslashreplace"))
        log.warning("run %d of %d failed: %s: %s", done, len(runs), run, cause)
        failures[run.folder] = cause
    return failures
