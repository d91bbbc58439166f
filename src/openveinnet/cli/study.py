"""The `study` command."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.options.common import Framing, JsonOption
from openveinnet.cli.options.reporting import PdfOption
from openveinnet.cli.output import print_json
from openveinnet.support.errors import InputError
from openveinnet.support.text import printable

if TYPE_CHECKING:
    from openveinnet.studies.plan.runs import Run
    from openveinnet.studies.plan.schedule import Options

log = logging.getLogger(__name__)


def _many(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{text} Repeatable.")


def study(
    name_or_file: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="A built-in or a TOML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the runs and the tables.")],
    framing: Framing,
    data: Annotated[list[str] | None, _many("--data", "NAME=PATH", "A dataset's folder or manifest.")] = None,
    methods: Annotated[
        list[str] | None, _many("--method", "NAME=SOURCE", "Add a method: mine.py:Mine, mine.npz, a model.")
    ] = None,
    floors: Annotated[
        bool, typer.Option("--floors", help="Add brightness and pixels, which show what needs no learning.")
    ] = False,
    only: Annotated[list[str] | None, _many("--only", "METHOD", "Keep this method or varied value.")] = None,
    test: Annotated[list[str] | None, _many("--test", "NAME", "Test on this dataset.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Use the seeds 0 to N − 1.")] = None,
    people: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use the first N people of each dataset.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Train each run for this long.")] = None,
    settings: Annotated[
        list[str] | None, _many("--set", "KEY=VALUE", "Change every recipe, as in images=1000.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs and their time, and stop.")
    ] = False,
    costs: Annotated[
        bool, typer.Option("--costs", help="Only tabulate parameters, FLOPs and speed. Needs no data.")
    ] = False,
    pdf: PdfOption = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train and test many methods, and tabulate the results. Repeat the command to resume.

    Built in: leave-one-out, intra, ablation-kernels, ablation-units, ablation-neighbours, ablation-loss,
    ablation-beta and ablation-components. They use the paper's full settings, which take days on a GPU.
    """
    from openveinnet.reports import REPORT_FILE, check_writable
    from openveinnet.studies.plan.run_record import read_record
    from openveinnet.studies.plan.schedule import Options, schedule
    from openveinnet.studies.runner.dispatch import ERROR_FILE, estimate_times, execute_runs, find_workers
    from openveinnet.studies.tables.design import design_warning
    from openveinnet.studies.tables.publishing import check_publishable, publish
    from openveinnet.studies.tables.run_files import keep_results, kept_results
    from openveinnet.studies.tables.writing import TABLES_FILE
    from openveinnet.support.config import merge, parse_setting

    check_writable(out)
    changes = merge(*map(parse_setting, settings or ()), {} if minutes is None else {"minutes": minutes})
    named = _named(data or ()), _named(methods or ())
    options = Options(
        *named, only or (), test or (), seeds, people, changes, framing.kind, framing.pose, floors
    )
    if costs:
        if dry_run or scheduler:
            raise InputError(
                "--costs times the methods here and now, so it takes no --dry-run or --scheduler"
            )
        _costs(name_or_file, options, out, as_json)
        return
    check_publishable(out)
    planned = schedule(name_or_file, out, options)
    kept = kept_results(planned.results, planned.runs)
    pending = [run for run in planned.in_working_order() if not (run.key in kept or read_record(run.folder))]
    with closing(find_workers(scheduler, pending, out, device, dry_run)) as workers:
        times = estimate_times(pending, workers, device)
        listing = _announce(planned.runs, times, workers.count, to_stderr=as_json or not dry_run)
        if pending and (warning := design_warning(planned)):
            log.warning("%s", warning)
        if dry_run:
            if as_json:
                print_json(listing)
            return
        if workers.count > 1:  # the longest first, so that the workers end together
            pending.sort(key=lambda run: -(times[run.folder] or math.inf))
        keep_results(planned.results, planned.runs)
        failures = execute_runs(pending, workers, device, lambda run: keep_results(planned.results, [run]))
    content, tables = publish(planned, kept, failures, out, pdf=pdf)
    if as_json:
        print_json(content)
    else:
        for table in tables[: 2 if content["significance"] else 1]:
            typer.echo(f"{printable(table.title)}\n{_columns([table.header, *table.rows])}\n")
        typer.echo(printable(f"Tables: {out / TABLES_FILE}, with CSV and LaTeX. Report: {out / REPORT_FILE}"))
        for name in content["heat_maps"]:
            typer.echo(printable(f"Heat map: {out / name}"))
    if failures:
        raise InputError(
            f"{len(failures)} of {len(planned.runs)} runs failed; see {next(iter(failures)) / ERROR_FILE}, "
            "and repeat the command to try them again"
        )


def _costs(name_or_file: str, options: "Options", out: Path, as_json: bool) -> None:
    from openveinnet.studies.definition.study import read_study
    from openveinnet.studies.plan.schedule import choose_methods
    from openveinnet.studies.tables.costs import COSTS_FILE, write_costs

    content, table = write_costs(choose_methods(*read_study(name_or_file), options)[0], out)
    if as_json:
        print_json(content)
    else:
        typer.echo(f"{_columns([table.header, *table.rows])}\n")
        typer.echo(printable(f"Table: {out / COSTS_FILE}, with CSV and LaTeX."))


def _named(options: Iterable[str]) -> list[tuple[str, str]]:
    """`NAME=VALUE`. A bare value is named after the last part of its path."""
    pairs = []
    for option in options:
        name, equals, value = option.partition("=")
        name, value = (name.strip(), value) if equals else (Path(option).name.rpartition(":")[2], option)
        if not name or not value.strip():
            raise InputError(f"expected NAME=PATH, as in vera=data/vera; got {option!r}")
        pairs.append((name, value))
    return pairs


def _announce(
    runs: Sequence["Run"], times: Mapping[Path, float | None], workers: int, to_stderr: bool
) -> dict[str, Any]:
    """List the runs with the time that each will take, and give the same as an object."""
    from openveinnet.studies.tables.publishing import describe

    known = [seconds for seconds in times.values() if seconds is not None]
    total = max(sum(known) / workers, *known, 0)
    rows = [["Method", "Trained on", "Tested on", "Seed", "Time"]]
    listed = []
    for run in runs:
        done, seconds = run.folder not in times, times.get(run.folder)
        listed.append(describe(run) | {"finished": done, "seconds": seconds})
        seed, training = (
            "" if run.seed is None else str(run.seed),
            ", ".join(subset.name for subset in run.train),
        )
        rows.append([run.method.label, training, run.test.name, seed, "done" if done else _duration(seconds)])
    summary = f"Runs to do: {len(times)} of {len(runs)}"
    if known:
        summary += f", in about {_duration(total)} on {workers} worker{'s' * (workers > 1)}"
        summary += f", plus {untimed} that cannot be timed" if (untimed := len(times) - len(known)) else ""
    typer.echo(f"{_columns(rows)}\n{summary}", err=to_stderr)
    return {"runs": listed, "seconds": total, "workers": workers}


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def _columns(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
