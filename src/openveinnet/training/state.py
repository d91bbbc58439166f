"""All that changes during a run, and its checkpoint."""

import dataclasses
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from openveinnet.errors import InputError
from openveinnet.networks.architectures import Network
from openveinnet.training.muon import Muon
from openveinnet.training.recipe import OptimizerConfig, Recipe, stored_recipe
from openveinnet.training.storage import Tensors, Weights, prefixed, read_tensors, section, write_tensors
from openveinnet.training.task import Task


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


class State:
    """The network, the task's parameters, the optimiser and the best weights so far."""

    def __init__(
        self, recipe: Recipe, network: Network, task: Task, init: Weights | None, dtype: torch.dtype
    ) -> None:
        self.modules = nn.ModuleDict({"network": network, "task": task})
        self.optimizer = _optimizer(recipe.optimizer, self.modules, network, dtype)
        self.tally = Progress()
        self._best: Tensors = {}
        self._identity = {
            "recipe": dataclasses.asdict(recipe),
            "data": task.fingerprint,
            "init": hashlib.sha256(safetensors.torch.save(init.tensors)).hexdigest() if init else None,
        }
        if init:
            _start_from(init, network, task)

    def record_validation(self, figure: float | None, keep_best: bool) -> None:
        self.tally.validation = figure
        best = math.inf if self.tally.best_validation is None else self.tally.best_validation
        if figure is not None and figure <= best:
            self.tally.best_validation = figure
            if keep_best:
                self._best = self._snapshot()

    def kept(self) -> Tensors:
        """The weights to export: the best, where those are kept, or else the present ones."""
        return self._best or self._snapshot()

    def save(self, path: Path) -> None:
        tensors = prefixed("now", self.modules.state_dict()) | prefixed("best", self._best)
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= prefixed(f"optimizer.{index}", moments)
        write_tensors(path, tensors, {**self._identity, "tally": dataclasses.asdict(self.tally)})

    def resume(self, path: Path) -> None:
        """Continue from a checkpoint. Raises `InputError` if it belongs to another run."""
        tensors, header = read_tensors(path, "tally", *self._identity)
        header["recipe"] = dataclasses.asdict(stored_recipe(header["recipe"]))
        for key, value in self._identity.items():
            if header[key] != value:
                raise InputError(
                    f"{path.parent} holds another run ({_difference(key, header[key], value)}); repeat its "
                    f"command to resume it, or build on it with --init {path.parent} and another --out"
                )
        if name := _misfit(section("now", tensors), self.modules):
            raise InputError(f"{path} was written for another network (see {name}); choose another --out")
        self.modules.load_state_dict(section("now", tensors))
        self._best = section("best", tensors)
        self.tally = Progress(**header["tally"])
        # The fused optimiser needs each moment in the memory layout of its parameter.
        for index, parameter in enumerate(self.modules.parameters()):
            for name, saved in section(f"optimizer.{index}", tensors).items():
                moment = (
                    saved.to(parameter.device) if name == "step" else torch.empty_like(parameter).copy_(saved)
                )
                self.optimizer.state[parameter][name] = moment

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
    # A network may do without the map and the judge, which only synthetic fingers train.
    wanted = network.state_dict()
    saved = {
        name: tensor
        for name, tensor in section("network", init.tensors).items()
        if name in wanted or not name.startswith(("map_head.", "head.judge."))
    }
    if name := _misfit(saved, network):
        raise InputError(f"the model given as --init has another network than this recipe (see {name})")
    network.load_state_dict(saved)
    saved = section("task", init.tensors)
    if init.data == task.fingerprint and not _misfit(saved, task):
        task.load_state_dict(saved)


def _misfit(saved: Tensors, module: nn.Module) -> str | None:
    """The name of a tensor that only one of the two has, or that differs in shape."""
    shapes = [
        {(name, tensor.shape) for name, tensor in each.items()} for each in (saved, module.state_dict())
    ]
    return min((name for name, _ in shapes[0] ^ shapes[1]), default=None)


def _difference(key: str, saved: Any, asked: Any) -> str:
    if key in ("data", "init"):
        return "its data differs" if key == "data" else "its --init differs"
    if isinstance(saved, Mapping) and isinstance(asked, Mapping):
        name = next(name for name in {**saved, **asked} if saved.get(name) != asked.get(name))
        return _difference(f"{key}.{name}", saved.get(name), asked.get(name))
    return f"{key.removeprefix('recipe.')} is {saved} there and {asked} here"
