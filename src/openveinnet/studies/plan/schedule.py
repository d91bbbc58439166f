"""A study by its name or file, with the command's options, as a list of runs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from openveinnet.capture import Kind, Pose
from openveinnet.studies.definition.methods import Method, list_methods, locate
from openveinnet.studies.definition.study import (
    BUILT_IN,
    Study,
    choose,
    loosely,
    read_study,
    with_default_test,
)
from openveinnet.studies.plan.records import with_earlier_model
from openveinnet.studies.plan.runs import Run, plan_runs
from openveinnet.studies.plan.splits import Split, make_splits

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


@dataclass(frozen=True)
class Schedule:
    title: str
    reference: str
    runs: list[Run]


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
    methods, reference = choose_methods(study, folder, options)
    methods = [with_earlier_model(method, out) for method in methods]
    crops = options.kind == "crop"
    splits = make_splits(locations, tested, study.protocol, seeds, prefer_crops=crops, people=options.people)

    def plan(splits: Sequence[Split]) -> list[Run]:
        return plan_runs(methods, splits, seeds, out.absolute(), options.kind, options.pose)

    runs = plan(splits)
    if study.protocol != "prepared" and any(
        each.train != split.train for split in splits for each in split.by_seed.values()
    ):
        # The first release gave every seed the first of the prepared folders.
        earlier, folders = (
            plan([replace(split, by_seed={}) for split in splits]),
            {run.folder for run in runs},
        )
        if any(run.folder.exists() for run in earlier if run.folder not in folders):
            log.warning("this study began with the first prepared folder for every seed, and keeps to that")
            runs = earlier
    return Schedule(study.title, reference, runs)


def choose_methods(study: Study, folder: Path, options: Options) -> tuple[list[Method], str]:
    """The methods that take part, with their recipes, and the label of the reference."""
    methods = list_methods(_with_methods(study, options.methods), folder, options.settings)
    labels = [method.label for method in methods]
    reference = choose("method", study.reference, labels) if study.reference else labels[0]
    if options.only:
        methods = _only(methods, options.only)
        reference = reference if reference in (method.label for method in methods) else methods[0].label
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
