"""Studies that an earlier release began. No other module of a study knows that they differ.

Such a study keeps its models, scoring, crop and presets, so that its tables do not mix two of any,
and each of its runs keeps its folder. Nothing on the disk is changed.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from openveinnet.matchers import ModelMatcher
from openveinnet.matchers.shipped import MOVING_NAMES, VERSIONS, model_path
from openveinnet.studies.definition.methods import Method
from openveinnet.studies.plan.run_record import read_record
from openveinnet.studies.plan.runs import RUNS_FOLDER, Run, slug
from openveinnet.studies.plan.splits import Split, file_digest

_FIRST_KEY = "[0-9a-f]" * 10  # the folders of today end in 12 digits
_LAST_UNRECORDED_SCORING = 2

log = logging.getLogger(__name__)


def as_begun(methods: Sequence[Method], out: Path) -> list[Method]:
    """The methods as they were when the study in `out` began."""
    methods = [_with_recorded_model(method, out) for method in methods]
    if not any((out / RUNS_FOLDER).glob(f"*_{_FIRST_KEY}")):
        return methods
    log.warning("this study keeps the first crop and the presets that it began with; a new --out has today's")
    return list(map(_first_method, methods))


def _with_recorded_model(method: Method, out: Path) -> Method:
    """`default` moves on to newer models, and a shipped model to newer scorings. A study keeps its own."""
    if method.kind != "matcher":
        return replace(method, members=tuple(_with_recorded_model(each, out) for each in method.members))
    found = filter(None, map(read_record, (out / RUNS_FOLDER).glob(f"{slug(method.label)}_*")))
    records = {
        record.get("source_sha256"): record for record in found if record.get("method") == method.label
    }
    begun = method
    if method.source in MOVING_NAMES:
        used = (version for version in VERSIONS if file_digest(model_path(version)) in records)
        if (version := next(used, VERSIONS[0])) != VERSIONS[0]:
            begun = replace(method, model=version if method.source == "default" else f"{version}-embedding")
    if records and isinstance(today := begun.matcher(), ModelMatcher) and today.model.digest in records:
        recorded = records[today.model.digest].get("scoring_version", _LAST_UNRECORDED_SCORING)
        if recorded < today.identity.scoring_version:
            begun = replace(begun, scoring_version=recorded)
    if begun != method:
        log.warning(
            "%s keeps the model and scoring that it began with; for the newest, add --method newest=%s",
            *(method.label, method.source),
        )
    return begun


def _first_method(method: Method) -> Method:
    if method.kind != "preset":
        return replace(method, crop_version=1, members=tuple(map(_first_method, method.members)))
    from openveinnet.training.migrations import first_settings
    from openveinnet.training.recipe import PRESETS

    return replace(method, settings=(first_settings(PRESETS[method.source]), *method.settings))


def in_its_folder(run: Run, splits: Sequence[Split]) -> Run:
    """The run with the folder in which an earlier release did or began it, if there is one."""
    # The first release trained every seed on the first of a dataset's prepared folders.
    first = next(split.train for split in splits if split.test.name == run.test.name)
    on_first = replace(run, train=first) if run.train and not run.test.part else run
    folders = (run.out / RUNS_FOLDER).glob(f"{run.stem}_{_FIRST_KEY}")
    for folder in sorted(folders, key=lambda path: (read_record(path) is None, -path.stat().st_mtime)):
        if found := _held_by(folder, run, on_first):
            return replace(found, folder_name=folder.name)
    return replace(run, members=tuple(in_its_folder(member, splits) for member in run.members))


def _held_by(folder: Path, run: Run, on_first: Run) -> Run | None:
    if not run.method.recipe:
        return next((each for each in (run, on_first) if folder.name.endswith(_first_key(each))), None)
    from openveinnet.training.migrations import lacks_files
    from openveinnet.training.own_code import portable_table
    from openveinnet.training.recipe import stored_recipe
    from openveinnet.training.storage import checkpoint_header

    record = read_record(folder)
    stored: dict[str, Any] = record or checkpoint_header(folder)
    if not stored or portable_table(stored_recipe(stored["recipe"])) != run.identity()["recipe"]:
        return None
    if not record:  # training itself checks the data of a checkpoint
        same_code = (" ".join(map(str, stored.get("code", []))) or None) == run.source_sha256
        return (on_first if lacks_files(stored) else run) if same_code else None
    record["recipe"] = run.identity()["recipe"]
    return next((each for each in (run, on_first) if each.identity().items() <= record.items()), None)


def _first_key(run: Run) -> str:
    text = json.dumps([run.method.label, run.identity()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]
