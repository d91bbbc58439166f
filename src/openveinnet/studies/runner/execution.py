"""Carry out one run: train if the method learns, evaluate, and leave a record. This runs on a worker."""

import json
import platform
import threading
import time
from contextlib import suppress
from importlib import metadata
from typing import Any

from openveinnet.datasets import Dataset, known_people, person_digests
from openveinnet.evaluation import Evaluation, evaluate, evaluate_templates
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers import Matcher, ModelMatcher
from openveinnet.reports import write_results
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from openveinnet.studies.plan.run_record import RECORD_FILE, RECORD_VERSION, read_record
from openveinnet.studies.plan.runs import Run
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

_PACKAGES = ("openveinnet", "numpy", "numba", "opencv-python-headless", "onnxruntime", "torch")
_one_at_a_time = threading.Lock()  # runs in one process would share PyTorch's random numbers


def execute_run(run: Run, device: str) -> None:
    """Goes on from the checkpoint of an earlier attempt. The record is written last."""
    if not run.folder.parent.is_dir():
        raise InputError(f"this worker cannot see {run.out}; --out and the data must be on a shared disk")
    with _one_at_a_time:
        if read_record(run.folder):  # a cluster's worker may have finished it for a command that was stopped
            return
        start = time.monotonic()
        run.folder.mkdir(exist_ok=True)
        training, test = [subset.load() for subset in run.train], run.test.load()
        _refuse_shared_people(training, run.test.tested(test))
        (matcher, training_figures), *others = (
            _matcher(each, training, device) for each in run.members or [run]
        )
        evaluation = _evaluate(run, test, matcher, [other for other, _ in others])
        write_results(evaluation, run.folder)
        model = matcher.model if isinstance(matcher, ModelMatcher) and not others else None
        results = evaluation.to_dict()
        record = {
            "version": RECORD_VERSION,
            "method": run.method.label,
            **run.identity(),
            "scoring_version": run.scoring_version,
            "model_sha256": model.digest if model else None,
            "images_seen": model.info.images_seen if model else None,
            **(
                _of_members([training_figures, *(figures for _, figures in others)])
                if others
                else training_figures
            ),
            "failed_to_acquire": results["failed_to_acquire"],
            "protocols": results["protocols"],
            **({"dev_eval": results["dev_eval"]} if "dev_eval" in results else {}),
            "seconds": time.monotonic() - start,
            "versions": _versions(),
        }
        atomic_write(run.folder / RECORD_FILE, json.dumps(record, indent=2).encode())


def _refuse_shared_people(training: list[Dataset], test: Dataset) -> None:
    """Refuse people who both train and test, before hours are spent. This covers a user's method too."""
    if people := known_people(test, frozenset().union(*map(person_digests, training))):
        raise InputError(
            f"{len(people)} of the people in {test.name}, such as {people[0]}, are also trained on"
        )


def _matcher(run: Run, datasets: list[Dataset], device: str) -> tuple[Matcher, dict[str, Any]]:
    """The matcher, and what the record says of its training. A finished training is not repeated."""
    if not run.method.recipe:
        run.folder.mkdir(exist_ok=True)
        return run.method.matcher(datasets, run.seed, run.folder), {}

    from openveinnet.networks.cpu.allocator import keep_freed_memory
    from openveinnet.training import train, trained_matcher
    from openveinnet.training.recipe import stored_recipe

    keep_freed_memory()
    recipe = stored_recipe(run.recipe() or {})
    progress = train(datasets, recipe, run.folder, device=device, kind=run.kind, pose=run.pose)
    if not progress.finished:
        raise KeyboardInterrupt  # training stopped at a signal, and its model must not count
    figures = {"images_seen": progress.images, "training_error": progress.training_error}
    return trained_matcher(recipe, run.folder), figures | {"converged": progress.converged}


def _of_members(trainings: list[dict[str, Any]]) -> dict[str, Any]:
    """A fusion is marked as not converged if one of its members is."""
    known = [each["converged"] for each in trainings if each.get("converged") is not None]
    return {"converged": all(known)} if known else {}


def _evaluate(run: Run, dataset: Dataset, matcher: Matcher, fused: list[Matcher]) -> Evaluation:
    if isinstance(matcher, StoredEmbeddings):
        geometry = matcher.detect_geometry(sample_images(dataset.captures), run.kind, run.pose)
        return evaluate_templates(dataset, matcher, matcher.extraction(dataset), geometry, progress=True)
    for each, member in zip([matcher, *fused], run.members, strict=False):
        each.name = member.method.label
    return evaluate(
        dataset, matcher, kind=run.kind, pose=run.pose, progress=True, pairs=run.test.pairs, fuse=fused
    )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "platform": platform.platform()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
