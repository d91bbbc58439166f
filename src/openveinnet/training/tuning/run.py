"""A run of fine-tuning, from the datasets to the model that is kept."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from openveinnet.capture import Geometry, Kind, Pose, cropper
from openveinnet.datasets import Dataset, known_people
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers import Model, model_matcher
from openveinnet.matchers.model import MODEL_FILE
from openveinnet.networks.building import Network, build_network
from openveinnet.networks.export import export_onnx
from openveinnet.training.captures import Captures, load_captures
from openveinnet.training.dataset_task import people_digests, train
from openveinnet.training.loop import fit
from openveinnet.training.recipe import Recipe, stored_recipe
from openveinnet.training.starting import begun_with, continued, is_tuning
from openveinnet.training.state import Progress
from openveinnet.training.storage import Weights, check_folder, described, section
from openveinnet.training.task import Outcome, Task
from openveinnet.training.tuning.task import PairTask, decoys
from openveinnet.training.tuning.verdict import (
    LEAST_FINGERS,
    LEAST_PEOPLE,
    Panel,
    is_better,
    score,
    thresholds,
)

_DECOYS, _DECOYS_BY_CHANCE = 100, 3

log = logging.getLogger(__name__)


def fine_tune(
    datasets: Sequence[Dataset],
    init: Weights | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Progress:
    """Go on from a model on some datasets, or resume doing so, as `train DATASET --init` does.

    A model that is scored by its map stays a whole matcher, and is replaced only by a better one, which has
    the newest crop and scoring; the result's `tuning` says which. Any other goes on by its own recipe.
    """
    check_folder(Path(out))
    start = begun_with(init if isinstance(init, Weights) else Weights.load(init), Path(out))
    recipe = continued(start, settings or {}, True, Path(out))
    if not is_tuning(start, recipe):
        if start.info.thresholds:
            log.warning(
                "these settings train the embedding alone, so the model will have no map or thresholds"
            )
        return train(datasets, recipe, out, device=device, init=start, kind=kind, pose=pose)
    digests = people_digests(datasets)

    def detect(dataset: Dataset) -> Geometry:
        return cropper(start.info.crop_version).detect_geometry(sample_images(dataset.captures), kind, pose)

    def make_task(network: Network) -> Task:
        return _Tuning(load_captures(datasets, recipe, kind, pose), recipe, start, datasets, digests, detect)

    return fit(recipe, make_task, out, device=device, init=start)


class _Tuning(PairTask):
    has_fallback = True

    def __init__(
        self,
        captures: Captures,
        recipe: Recipe,
        start: Weights,
        datasets: Sequence[Dataset],
        digests: frozenset[str],
        detect: Callable[[Dataset], Geometry],
    ) -> None:
        """`detect` gives a dataset's geometry as the starting model's crop finds it."""
        super().__init__(captures, recipe, getattr(recipe.network, "head", None) == "judging")
        self.trained_on, self._start = digests, start
        self._panels: list[Panel] = []
        self._starting_panels: list[Panel] = []
        for source, (dataset, geometry) in enumerate(zip(datasets, captures.geometries, strict=True)):
            rows = np.flatnonzero((captures.sources == source) & captures.validating)
            aside = {captures.files[row].person for row in rows} - set(
                known_people(dataset, start.info.trained_on)
            )
            panel = Panel.of([each for each in dataset.captures if each.person in aside], geometry)
            if panel.can_tell():
                self._panels.append(panel)
                self._starting_panels.append(replace(panel, geometry=detect(dataset)))
        self.trainable = self.trainable and bool(self._panels)

    def conclude(self, weights: Weights, model: bytes, diverged: bool) -> Outcome:
        start = _model_of(self._start)
        report: dict[str, Any] = {"tuned": False, "people": sum(panel.people() for panel in self._panels)}
        report |= {"eer_before": None, "eer_after": None}

        def unchanged(reason: str) -> Outcome:
            return Outcome(self._start, start.data, report | {"reason": reason}, report["eer_before"])

        if not self.trainable:
            return unchanged(
                f"too few people to tell; {self.recipe.data.validation_share:.0%} are set aside, "
                f"and must be {LEAST_PEOPLE} new to the model, with {LEAST_FINGERS} fingers in all"
            )
        if diverged:
            return unchanged("training diverged; try a lower optimizer.rate")
        tuned = Model(
            described(model, replace(weights.info, least_odds=start.info.least_odds)), "the tuned model"
        )
        before = [score(model_matcher(start, ""), panel) for panel in self._starting_panels]
        after = [score(model_matcher(tuned, ""), panel) for panel in self._panels]
        old, new = ({name: [found[name] for found in each] for name in each[0]} for each in (before, after))
        own = self.scoring[0]
        report |= {"eer_before": fmean(each.eer() for each in old[own])}
        report |= {"eer_after": fmean(each.eer() for each in new[own])}
        if not is_better(old[own], new[own]):
            return unchanged("the tuned ones are not clearly better")
        if _decoys_taken(tuned) > _decoys_taken(start) + _DECOYS_BY_CHANCE:
            return unchanged("the tuned ones take more pictures of other things for fingers")
        measured = max(panel.measured_fmr() for panel in self._panels)
        tables = {
            name: thresholds(start.info.thresholds.get(name, ()), old[name], new[name], measured)
            for name in old
        }
        info = replace(tuned.info, thresholds=tables, measured_fmr=measured)
        report |= {"tuned": True, "reason": None}
        return Outcome(replace(weights, info=info), described(model, info), report, report["eer_after"])


def _model_of(weights: Weights) -> Model:
    """The very file beside the weights, where there is one: galleries know a model by its bytes."""
    if weights.file and weights.file.with_name(MODEL_FILE).is_file():
        model = Model.open(weights.file.with_name(MODEL_FILE))
        if model.info == weights.info:
            return model
    network = build_network(stored_recipe({"network": weights.info.recipe["network"]}).network)
    network.load_state_dict(section("network", weights.tensors))
    return Model(described(export_onnx(network), weights.info), "the model given as --init")


def _decoys_taken(model: Model) -> int:
    pictures = decoys(np.random.default_rng(0), model.info.size, _DECOYS if model.info.least_odds else 0)
    return sum(bool(np.linalg.norm(model.run(picture)[0]) >= model.info.least_odds) for picture in pictures)
