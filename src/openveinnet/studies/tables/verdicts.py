"""A verdict on each claim that a study's file states, from the figures in its `results` file alone."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from openveinnet.compute.arrays import Doubles
from openveinnet.reports import Table
from openveinnet.studies.definition.methods import list_methods
from openveinnet.studies.definition.study import Claim, Comparison, Study, choose
from openveinnet.studies.tables.results import FULL_EER, Result
from openveinnet.studies.tables.run_files import read_runs
from openveinnet.studies.tables.statistics import Fold, over_seeds_and_people
from openveinnet.studies.tables.writing import overview
from openveinnet.support.errors import InputError

Verdict = Literal["does not hold", "untested", "too small to tell", "holds"]

_PRECEDENCE: tuple[Verdict, ...] = ("does not hold", "untested", "too small to tell", "holds")
_NOTE = (
    "An effect is the points of EER that the first method gains, as a mean over test sets and seeds. "
    "The intervals cover both seeds and people, and those of one claim hold together at 95%. "
    "An untested comparison shows the figures of the seeds that are complete; "
    "if that is a single one, its interval covers people only, and is too narrow."
)

Runs = Mapping[str, Mapping[str, Sequence[Result | None]]]
"""By method and test set, the run of each seed or, for a method that no seed changes, its one run."""


@dataclass(frozen=True)
class Finding:
    """One comparison. The figures are in points of EER, and positive where the claim is right."""

    title: str
    claimed: float | None
    verdict: Verdict
    effect: float | None = None
    interval: tuple[float, float] | None = None
    by_test_set: dict[str, float] = field(default_factory=dict)
    """The effects whose mean is `effect`."""
    reason: str = ""
    """Why it is untested."""
    people_only: bool = False
    """Whether the interval leaves out the chance of the seed, because only one seed is complete."""


@dataclass(frozen=True)
class Ruling:
    """A claim holds if all its comparisons do, and does not if one does not."""

    claim: str
    verdict: Verdict
    findings: tuple[Finding, ...]


def judge(study: Study, folder: Path) -> tuple[list[Ruling], Runs]:
    """The rulings, and the runs that they rest on. `folder` holds the study's file. Raises `InputError`."""
    if not (study.claim and study.results and study.datasets):
        raise InputError(f"{study.title} needs the keys datasets, results and claim; see docs/studies.md")
    rows = {(row.method, row.test, row.seed): row for row in read_runs(folder / study.results)}
    tests, runs = study.tested(list(study.datasets)), {}
    for method in list_methods(study, folder, {}):
        fixed = method.kind == "matcher" or (method.label, tests[0], None) in rows
        seeds = [None] if fixed else study.seed_list()[: method.most_seeds]
        runs[method.label] = {test: [rows.get((method.label, test, s)) for s in seeds] for test in tests}
    for test in tests:
        if len({run.dataset_digest for by_test in runs.values() for run in by_test[test] if run}) > 1:
            raise InputError(
                f"the runs on {test} in {study.results} were not all tested on the same captures"
            )
    # Unless the file says what trains, that is another choice of datasets for each test set.
    stated = study.trained(list(study.datasets))
    trainings = {test: frozenset(stated[test]) if test in stated else test for test in tests}
    return [_ruling(claim, runs, trainings) for claim in study.claim], runs


def _ruling(claim: Claim, runs: Runs, trainings: Mapping[str, Hashable]) -> Ruling:
    findings = tuple(_finding(each, runs, trainings, len(claim.compare)) for each in claim.compare)
    return Ruling(claim.title, min((each.verdict for each in findings), key=_PRECEDENCE.index), findings)


def _finding(comparison: Comparison, runs: Runs, trainings: Mapping[str, Hashable], among: int) -> Finding:
    better, worse = ([choose("method", name, runs) for name in side] for side in comparison.sides())
    title = comparison.title or f"{' + '.join(better)} beats {' + '.join(worse)}"
    methods = [runs[label] for label in dict.fromkeys(better + worse)]
    reason, seeds = _obstacle(methods), _finished_seeds(methods)
    if not seeds:
        return Finding(title, comparison.claimed, "untested", reason=reason)
    folds = []
    for test, training in trainings.items():
        gaps = _summed_eers(runs, worse, test, seeds) - _summed_eers(runs, better, test, seeds)
        first = _run_of(runs[better[0]][test], seeds[0])
        assert first and first.people
        folds.append(Fold(gaps[:, 0], gaps[:, 1:].mean(axis=0), first.people, training))
    effect, reach = over_seeds_and_people(folds, among)
    low, high = effect - reach, effect + reach
    refuted = high < (comparison.claimed or 0)
    verdict: Verdict = "holds" if low > 0 else "does not hold" if refuted else "too small to tell"
    each = {test: float(fold.by_seed.mean()) for test, fold in zip(trainings, folds, strict=True)}
    finding = Finding(title, comparison.claimed, verdict, effect, (low, high), each)
    if reason:
        return replace(finding, verdict="untested", reason=reason, people_only=len(seeds) == 1)
    return finding


def _obstacle(methods: Sequence[Mapping[str, Sequence[Result | None]]]) -> str:
    """No comparison is judged on a part of its runs, which would let one stop at a pleasing result."""
    planned = [run for by_test in methods for some in by_test.values() for run in some]
    done = [run for run in planned if run]
    if len(done) < len(planned):
        return f"{len(done)} of {len(planned)} runs"
    if unconverged := dict.fromkeys(run.method for run in done if run.converged is False):
        return f"{', '.join(unconverged)} did not converge"
    if any(run.seed is not None for run in done) and len({run.seed for run in done} - {None}) < 2:
        return "one seed gives no interval"
    return "" if all(map(_is_measured, done)) else "there is no interval over people"


def _is_measured(run: Result | None) -> bool:
    return bool(run and run.resampled_eers and FULL_EER in run.figures)


def _run_of(by_seed: Sequence[Result | None], place: int) -> Result | None:
    """A method that no seed changes has one run, which stands for every seed."""
    return by_seed[place if len(by_seed) > 1 else 0]


def _finished_seeds(methods: Sequence[Mapping[str, Sequence[Result | None]]]) -> list[int]:
    """The places of the seeds that every one of the methods has finished on every test set."""
    rows = [by_seed for by_test in methods for by_seed in by_test.values()]
    places = range(min((len(row) for row in rows if len(row) > 1), default=1))
    return [place for place in places if all(_is_measured(_run_of(row, place)) for row in rows)]


def _summed_eers(runs: Runs, methods: Sequence[str], test: str, seeds: Sequence[int]) -> Doubles:
    """A row for each seed: the EER in percent, and then that of each resample of the people."""
    chosen = ([_run_of(runs[name][test], place) for place in seeds] for name in methods)
    each = ([[run.figures[FULL_EER], *run.resampled_eers] for run in some if run] for some in chosen)
    return np.asarray(100 * sum(map(np.array, each)))


def verdict_tables(title: str, rulings: Sequence[Ruling], runs: Runs) -> list[Table]:
    """The verdicts, the comparisons behind them and, if any run is done, each method's error rate."""

    def cells(finding: Finding) -> list[str]:
        interval = "{:.2f} to {:.2f}".format(*finding.interval) if finding.interval else "–"
        figures = ["–" if each is None else f"{each:.2f}" for each in (finding.claimed, finding.effect)]
        return [
            *figures,
            interval + " (people only)" * finding.people_only,
            " / ".join(f"{each:.2f}" for each in finding.by_test_set.values()) or "–",
            f"{finding.verdict}: {finding.reason}" if finding.reason else finding.verdict,
        ]

    rows = [
        [f"{number}. {finding.title}", *cells(finding)]
        for number, ruling in enumerate(rulings, 1)
        for finding in ruling.findings
    ]
    on_each = "On " + " / ".join(next(iter(runs.values())))
    claims = [[f"{number}. {ruling.claim}", ruling.verdict] for number, ruling in enumerate(rulings, 1)]
    planned = {method: list(chain(*by_test.values())) for method, by_test in runs.items()}
    results = [run for run in chain(*planned.values()) if run]
    unfinished = [method for method, some in planned.items() if any(some) and not all(some)]
    warning = f"These lack some of their runs, and so have no rank: {', '.join(unfinished)}." * bool(
        unfinished
    )
    return [
        Table(title, ["Claim", "Verdict"], claims),
        Table(
            "Comparisons", ["Comparison", "Claimed", "Effect", "Interval", on_each, "Verdict"], rows, _NOTE
        ),
        *([overview(results, warning, unranked=unfinished)] if results else []),
    ]
