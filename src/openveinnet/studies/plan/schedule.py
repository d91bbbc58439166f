"""A study by its name or file, with the command's options, as a list of runs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from openveinnet.capture import Kind, Pose
from openveinnet.matchers import FLOORS
from openveinnet.studies.definition.methods import Method, list_methods, locate
from openveinnet.studies.definition.study import (
    BUILT_IN,
    Claim,
    Study,
    choose,
    loosely,
    read_study,
    with_default_test,
)
from openveinnet.studies.plan import migrations
from openveinnet.studies.plan.runs import Run, plan_runs
from openveinnet.studies.plan.splits import make_splits

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """What the command adds to a study, or takes from it."""

    data: Sequence[tuple[str, str]] = ()
    methods: Sequence[tuple[str, str]] = ()
    """Names and sources of further methods."""
    only: Sequence[str] = ()
    test: Sequence[str] = ()
    seeds: int | None = None
    people: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    kind: Kind | None = None
    pose: Pose | None = None
    floors: bool = False


@dataclass(frozen=True)
class Schedule:
    title: str
    reference: str
    runs: list[Run]
    results: Path | None
    """The file that keeps each run's figures, if the study names one."""
    claims: Sequence[Claim] = ()

    def in_working_order(self) -> list[Run]:
        """The runs in an order that leaves balanced pairs wherever the study is stopped.

        Methods that need no training come first. The others go claim by claim and, within a claim, all
        take one seed before any takes the next.
        """
        named = [set(map(loosely, claim.methods())) for claim in self.claims]
        tests = list(dict.fromkeys(run.test.name for run in self.runs))

        def place(run: Run) -> tuple[bool, int, int, int]:
            label = loosely(run.method.label)
            claim = next((number for number, names in enumerate(named) if label in names), len(named))
            return bool(run.train), claim, run.seed or 0, tests.index(run.test.name)

        return sorted(self.runs, key=place)


def schedule(name_or_file: str, out: Path, options: Options) -> Schedule:
    """Reads every capture, for its hash, and writes nothing. Raises `InputError`."""
    study, folder = read_study(name_or_file)
    locations = study.locations(folder, options.data)
    if options.test:
        study = replace(study, test=tuple(options.test))
    elif folder == BUILT_IN:
        study = with_default_test(study, list(locations))
    if options.seeds is not None:
        study = replace(study, seeds=options.seeds)
    seeds, tested = study.seed_list(), study.tested(list(locations))
    methods, reference = choose_methods(study, folder, options, out)
    splits = make_splits(
        *(locations, tested, study.protocol, seeds),
        prefer_crops=options.kind == "crop",
        people=options.people,
        train=study.trained(list(locations)),
        pairs=study.pair_lists(folder, list(locations)),
    )
    runs = plan_runs(methods, splits, seeds, out.absolute(), options.kind, options.pose)
    results = folder / study.results if study.results else None
    if results and (options.settings or options.people or options.kind or options.pose):
        log.info("These options change the study's runs, so %s is neither read nor written", results)
        results = None
    runs = [migrations.in_its_folder(run, splits) for run in runs]
    return Schedule(study.title, reference, runs, results, study.claim)


def choose_methods(
    study: Study, folder: Path, options: Options, out: Path | None = None
) -> tuple[list[Method], str]:
    """The methods that take part, with their recipes, and the label of the reference."""
    floors = [(name, name) for name in FLOORS if options.floors and name not in study.entries()]
    methods = list_methods(_with_methods(study, [*options.methods, *floors]), folder, options.settings)
    labels = [method.label for method in methods]
    for name in (name for claim in study.claim for name in claim.methods()):
        choose("method", name, labels)  # a slip is found before the runs, and not after them
    reference = choose("method", study.reference, labels) if study.reference else labels[0]
    if options.only:
        methods = _only(methods, [*options.only, *FLOORS * options.floors])
        reference = reference if reference in (method.label for method in methods) else methods[0].label
    if out:
        methods = migrations.as_begun(methods, out)
    return [method.with_recipe() for method in methods], reference


def _with_methods(study: Study, methods: Sequence[tuple[str, str]]) -> Study:
    """Their files are found from the working folder, not from the study's."""
    tables = {name: {"source": locate(source, Path.cwd())[1]} for name, source in methods}
    names = (*study.entries(), *(name for name, _ in methods))
    return replace(study, methods=names, method=study.method | tables)


def _only(methods: Sequence[Method], wanted: Sequence[str]) -> list[Method]:
    """A varied method goes by its whole label, by its name for all its variants, or by one `key=value`."""
    names = {method.label: [method.label, *method.aliases] for method in methods}
    chosen = {loosely(choose("method", name, chain(*names.values()))) for name in wanted}
    return [method for method in methods if chosen & set(map(loosely, names[method.label]))]
