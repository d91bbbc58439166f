"""All that changes during a run, and its checkpoint."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from openveinnet.networks.building import Network
from openveinnet.support.errors import InputError
from openveinnet.support.importing import code_digest
from openveinnet.training.migrations import PRESETS_EDITION, upgraded
from openveinnet.training.muon import Muon
from openveinnet.training.own_code import own_code, portable_table
from openveinnet.training.recipe import OptimizerConfig, Recipe
from openveinnet.training.starting import misfit, network_tensors
from openveinnet.training.storage import (
    CHECKPOINT_VERSION,
    Tensors,
    Weights,
    prefixed,
    read_tensors,
    section,
    write_tensors,
)
from openveinnet.training.task import Task

MOST_TRAINING_ERROR = 0.1


@dataclass
class Progress:
    """How far a run has come, over all the times that it was started."""

    steps: int = 0
    images: int = 0
    seconds: float = 0.0
    last_validated: tuple[int, int] = (0, 0)
    """The part of the budget, and the epoch, in which the last validation fell."""
    first_loss: float | None = None
    loss: float | None = None
    validation: float | None = None
    best_validation: float | None = None
    finished: bool = False
    processes: int = 1
    tuning: dict[str, Any] | None = None
    """After fine-tuning: `tuned`, the `reason` if not, `eer_before`, `eer_after` and their `people`."""
    training_error: float | None = None
    """The share of its own training captures that the finished model takes for another finger."""

    @property
    def converged(self) -> bool | None:
        """Whether the model fits its training set. None if that was not measured."""
        return None if self.training_error is None else self.training_error <= MOST_TRAINING_ERROR


class State:
    """The network, the task's parameters, the optimiser and the best weights so far."""

    def __init__(
        self, recipe: Recipe, network: Network, task: Task, init: Weights | None, dtype: torch.dtype
    ) -> None:
        self.modules = nn.ModuleDict({"network": network, "task": task})
        self.optimizer = _optimizer(recipe.optimizer, self.modules, network, dtype)
        self.progress = Progress()
        self._task = task
        self._best: Tensors = {}
        self._identity = {
            "recipe": portable_table(recipe),
            "presets": PRESETS_EDITION,
            "init": init.digest() if init else None,
            "code": [code_digest(path) for path in own_code(dataclasses.asdict(recipe)).values()],
        }
        if init:
            _start_from(init, network, task)

    def record_validation(self, figure: float | None, keep_best: bool) -> None:
        self.progress.validation = figure
        best = math.inf if self.progress.best_validation is None else self.progress.best_validation
        if figure is not None and figure <= best:
            self.progress.best_validation = figure
            if keep_best:
                self._best = self._snapshot()

    def kept(self) -> Tensors:
        """The weights to export: the best, where those are kept, or else the present ones."""
        return self._best or self._snapshot()

    @contextmanager
    def wearing_kept(self) -> Iterator[None]:
        """The modules have the kept weights for a while."""
        present = self._snapshot()
        self.modules.load_state_dict(self.kept())
        try:
            yield
        finally:
            self.modules.load_state_dict(present)

    def save(self, path: Path) -> None:
        tensors = prefixed("now", self.modules.state_dict()) | prefixed("best", self._best)
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= prefixed(f"optimizer.{index}", moments)
        header = {
            "version": CHECKPOINT_VERSION,
            **self._identity,
            "data": self._task.fingerprint,
            "scoring_version": self._task.scoring[1],
            "tally": dataclasses.asdict(self.progress),
        }
        write_tensors(path, tensors, header)

    def resume(self, path: Path) -> None:
        """Continue from a checkpoint. Raises `InputError` if it belongs to another run."""
        tensors, header = read_tensors(path, "tally", "recipe", "data", "init")
        header = upgraded(header)
        if difference := self._difference_from(header):
            raise InputError(
                f"{path.parent} holds another run ({difference}); repeat its "
                f"command to resume it, or build on it with --init {path.parent} and another --out"
            )
        if name := misfit(section("now", tensors), self.modules):
            raise InputError(f"{path} was written for another network (see {name}); choose another --out")
        self.modules.load_state_dict(section("now", tensors))
        self._identity["presets"] = header["presets"]
        self._task.scoring = self._task.scoring[0], min(self._task.scoring[1], header["scoring_version"])
        self._best = section("best", tensors)
        self.progress = Progress(**header["tally"])
        # The fused optimiser needs each moment in the memory layout of its parameter.
        for index, parameter in enumerate(self.modules.parameters()):
            for name, saved in section(f"optimizer.{index}", tensors).items():
                moment = (
                    saved.to(parameter.device) if name == "step" else torch.empty_like(parameter).copy_(saved)
                )
                self.optimizer.state[parameter][name] = moment

    def _difference_from(self, header: Mapping[str, Any]) -> str | None:
        if header["recipe"] != self._identity["recipe"]:
            return _difference("", header["recipe"], self._identity["recipe"])
        if header["init"] != self._identity["init"]:
            return "its --init differs"
        if header["code"] != self._identity["code"]:
            return "the file of its network or loss has changed"
        return None if self._task.has_data(header["data"]) else "its data differs"

    def _snapshot(self) -> Tensors:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.modules.state_dict().items()}


def _optimizer(
    config: OptimizerConfig, modules: nn.Module, network: Network, dtype: torch.dtype
) -> torch.optim.Optimizer:
    parameters, decay = modules.parameters(), config.weight_decay
    if config.name == "muon":
        return Muon(parameters, network, decay, dtype)
    if config.name == "sgd":
        return torch.optim.SGD(parameters, momentum=0.9, nesterov=True, weight_decay=decay)
    return torch.optim.AdamW(parameters, weight_decay=decay, fused=True)


def _start_from(init: Weights, network: Network, task: Task) -> None:
    saved = network_tensors(init, network)
    if name := misfit(saved, network):
        raise InputError(f"the model given as --init has another network than this recipe (see {name})")
    network.load_state_dict(saved)
    saved = section("task", init.tensors)
    if not misfit(saved, task) and task.has_data(init.data):
        task.load_state_dict(saved)


def _difference(key: str, saved: Any, asked: Any) -> str:
    if isinstance(saved, Mapping) and isinstance(asked, Mapping):
        name = next(name for name in {**saved, **asked} if saved.get(name) != asked.get(name))
        return _difference(f"{key}.{name}", saved.get(name), asked.get(name))
    return f"{key.removeprefix('.')} is {saved} there and {asked} here"
