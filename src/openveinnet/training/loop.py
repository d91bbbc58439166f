"""The training loop, for any task."""

import logging
import math
import operator
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from torch import Tensor

from openveinnet.matchers.model import MODEL_FILE, ModelInfo
from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.building import Network, build_network
from openveinnet.networks.export import export_onnx
from openveinnet.networks.models.openveinnet import Features
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write
from openveinnet.training.matchers import export_fault
from openveinnet.training.monitor import Monitor
from openveinnet.training.own_code import portable_table
from openveinnet.training.processes import Processes
from openveinnet.training.recipe import Recipe
from openveinnet.training.starting import begun_with
from openveinnet.training.state import Progress, State
from openveinnet.training.storage import (
    CHECKPOINT_FILE,
    CURVES_FOLDER,
    Weights,
    claim_folder,
    described,
    section,
)
from openveinnet.training.task import Task, derive_seed

_REPORT_SECONDS = 2.0  # reading the loss waits for the device, so it is not done at every step

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA device if there is one. Raises `InputError` for a device that is not here."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in choices:
        raise InputError(f"there is no device {name!r} here; choose from {', '.join(choices)}")
    return torch.device(("cuda" if gpus else "cpu") if name == "auto" else name)


def fit(
    recipe: Recipe,
    make_task: Callable[[Network], Task],
    out: str | os.PathLike[str],
    *,
    device: str = "auto",
    init: Weights | None = None,
) -> Progress:
    """Train the recipe's network on a task, or resume doing so, and leave the model in the folder `out`.

    SIGINT and SIGTERM end the run after the present step: unfinished, but with a checkpoint and a model.
    Under `torchrun` its processes train together, each on a batch of its own in every step.
    """
    processes, out = Processes.current(), Path(out)
    init = init and begun_with(init, out)
    with processes.gathered(choose_device(device)) as place:
        torch.manual_seed(derive_seed(recipe.seed))
        network = build_network(recipe.network)
        if fault := export_fault(network):
            log.warning(
                "%s\nTraining goes on, and a study can test it, but there will be no %s", fault, MODEL_FILE
            )
        trainer = _Trainer(recipe, network, make_task(network).to(place), place, init, out, processes)
        trainer.exports = not fault
        with claim_folder(out) if processes.leads else nullcontext(), _stop_requests() as stop:
            trainer.complete(stop)
    return trainer.state.progress


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """An event that the first SIGINT or SIGTERM sets. A second signal has its usual effect."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()


class _Trainer:
    exports = True

    def __init__(
        self,
        recipe: Recipe,
        network: Network,
        task: Task,
        device: torch.device,
        init: Weights | None,
        out: Path,
        processes: Processes,
    ) -> None:
        self.recipe, self.network, self.task, self.out, self.processes = recipe, network, task, out, processes
        self.acceleration = accelerate(network, device)
        self.state = State(recipe, network, task, init, self.acceleration.dtype)
        self.diverged = False
        self.trained_on = task.trained_on | (init.info.trained_on if init else frozenset())
        self.earlier_images = init.info.images_seen if init else 0
        budgets = (recipe.images, recipe.epochs * (task.epoch_images or 0))
        self.image_budget = min(filter(None, budgets), default=math.inf)
        if self.image_budget == math.inf and not recipe.minutes:
            raise InputError("this data never repeats, so epochs is no budget: set images or minutes")

    def complete(self, stop: threading.Event) -> None:
        checkpoint = self.out / CHECKPOINT_FILE
        if checkpoint.exists():
            self.state.resume(checkpoint)
        progress = self.state.progress
        if self.processes.mean(torch.tensor(progress.steps)) != progress.steps:
            raise InputError(f"to resume, every machine must see the same {self.out}")
        if progress.finished and (self.out / MODEL_FILE).exists():
            return
        if progress.steps and progress.processes != self.processes.size:
            raise InputError(
                f"{self.out} holds a run of {progress.processes} processes, not {self.processes.size}; "
                f"resume it with as many, or build on it with --init {self.out} and another --out"
            )
        progress.processes = self.processes.size
        if not self.processes.leads:
            self._train(None, stop)
            return
        with Monitor(self.out / CURVES_FOLDER, progress) as monitor:
            self._train(monitor, stop)
        self.state.save(checkpoint)
        self._export()
        if self._spent() == 1:
            self.state.modules.eval()
            with self.state.wearing_kept(), torch.no_grad():
                progress.training_error = self.task.training_error(self._forward)
            progress.finished = True  # only now, so that a kill during the export leads to another export
            self.state.save(checkpoint)

    def _spent(self) -> float:
        progress = self.state.progress
        if self.diverged or not self.task.trainable:
            return 1
        return min(
            1,
            max(
                progress.images / self.image_budget, progress.seconds / (60 * self.recipe.minutes or math.inf)
            ),
        )

    def _period(self, spent: float) -> tuple[int, int]:
        """Validation waits for both a new part of the budget and a new epoch, lest it swamp a short run."""
        return int(spent * self.recipe.validations), self.state.progress.images // (
            self.task.epoch_images or 1
        )

    def _train(self, monitor: Monitor | None, stop: threading.Event) -> None:
        """Only the first process has a monitor, validates and saves."""
        recipe, progress = self.recipe, self.state.progress
        start = time.monotonic() - progress.seconds
        reported = saved = progress.seconds
        losses = []
        self._train_mode()
        spent = self._spent()
        while spent < 1:
            epochs = progress.images / (self.task.epoch_images or 1)
            rate = recipe.optimizer.rate_at(progress.steps, spent, epochs)
            losses.append(self._step(rate))
            progress.seconds, stopping = self.processes.agree(time.monotonic() - start, stop.is_set())
            spent = self._spent()
            validate = spent == 1 or all(map(operator.gt, self._period(spent), progress.last_validated))
            save = progress.seconds - saved >= recipe.checkpoint_seconds or progress.steps == 1
            if validate or save or stopping or progress.seconds - reported >= _REPORT_SECONDS:
                self._record_loss(losses)
                if self.diverged:
                    return
                losses, reported = [], progress.seconds
                if monitor:
                    monitor.trained(spent, rate)
            if validate:
                progress.last_validated = self._period(spent)
                if monitor:
                    self._validate()
                    monitor.validated(spent)
            if stopping:
                return
            if save:
                saved = progress.seconds
                if monitor:
                    self.state.save(self.out / CHECKPOINT_FILE)

    def _train_mode(self) -> None:
        self.state.modules.train()
        if self.task.keeps_statistics:
            self.network.eval()

    def _forward(self, images: Tensor) -> Features:
        with self.acceleration.autocast():
            features: Features = self.network(images)
        return features

    def _step(self, rate: float) -> Tensor:
        progress, optimizer = self.state.progress, self.state.optimizer
        # A run that builds on a model goes on from the batches that the model has seen.
        step = (
            self.earlier_images // self.recipe.batch
            + progress.steps * self.processes.size
            + self.processes.rank
        )
        torch.manual_seed(derive_seed(self.recipe.seed, step + 1))  # for layers that draw random numbers
        with torch.no_grad():
            batch = self.task.batch(step)
        loss = self.task.loss(self._forward, batch)
        torch.autograd.backward(loss)
        self.processes.average_gradients(self.state.modules)
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()
        progress.steps += 1
        progress.images += len(batch[0]) * self.processes.size
        return loss.detach()

    def _record_loss(self, losses: list[Tensor]) -> None:
        progress = self.state.progress
        loss = self.processes.mean(torch.stack(losses).mean())
        self.diverged = not math.isfinite(loss)
        if self.diverged and self.task.has_fallback:
            return
        if self.diverged:
            raise InputError(
                f"training diverged by step {progress.steps}; try a lower optimizer.rate in a new --out"
            )
        progress.loss = loss
        if progress.first_loss is None:
            progress.first_loss = progress.loss

    def _validate(self) -> None:
        self.state.modules.eval()
        with torch.no_grad():
            figure = self.task.validate(self._forward)
        self._train_mode()
        self.state.record_validation(figure, self.recipe.keep == "best")

    def _export(self) -> None:
        recipe, tensors = self.recipe, self.state.kept()
        info = ModelInfo(
            recipe=portable_table(recipe),
            size=(recipe.network.height, recipe.network.width),
            input=recipe.data.input,
            crop_version=recipe.data.crop_version,
            scoring=self.task.scoring[0],
            scoring_version=self.task.scoring[1],
            trained_on=self.trained_on,
            images_seen=self.earlier_images + self.state.progress.images,
        )
        weights = Weights(tensors, info, self.task.fingerprint)
        if not self.exports:
            weights.save(self.out)
            return
        network = build_network(recipe.network)
        network.load_state_dict(section("network", tensors))
        outcome = self.task.conclude(weights, described(export_onnx(network), info), self.diverged)
        outcome.weights.save(self.out)
        atomic_write(self.out / MODEL_FILE, outcome.model)
        if outcome.tuning:
            progress = self.state.progress
            progress.tuning = outcome.tuning
            progress.validation = progress.best_validation = outcome.validation
