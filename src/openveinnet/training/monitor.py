"""Show a run's course: a progress bar on a terminal, plain lines elsewhere, and TensorBoard curves."""

from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from torch.utils.tensorboard import SummaryWriter

from openveinnet.training.state import Progress


class Monitor:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._progress = progress
        self._console = Console(stderr=True, highlight=False)
        columns = (
            BarColumn(20),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}"),
        )
        self._bar = Bar(*columns, console=self._console, disable=not self._console.is_terminal)
        self._row = self._bar.add_task("", total=1)
        # Points that a killed run drew after its last checkpoint are drawn again.
        self._curves = SummaryWriter(str(folder), purge_step=progress.images + 1, flush_secs=10)

    def __enter__(self) -> Self:
        self._bar.start()
        if self._progress.steps:
            self._console.print(f"Resuming after {self._progress.images:,} images")
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.stop()
        self._curves.close()

    def trained(self, spent: float, rate: float) -> None:
        self._draw("loss", self._progress.loss)
        self._draw("learning_rate", rate)
        self._draw("images_per_second", self._progress.images / self._progress.seconds)
        self._bar.update(self._row, completed=spent, description=self._status())

    def validated(self, spent: float) -> None:
        self._draw("validation_error", self._progress.validation)
        self._bar.update(self._row, description=self._status())
        if not self._console.is_terminal:
            self._console.print(f"{spent:4.0%}  {self._status()}", soft_wrap=True)

    def _draw(self, name: str, value: float | None) -> None:
        if value is not None:
            self._curves.add_scalar(name, value, self._progress.images)

    def _status(self) -> str:
        progress = self._progress
        pace = progress.images / progress.seconds
        status = f"{progress.images:,} images, {pace:.0f}/s, loss {progress.loss:.3f}"
        return (
            status if progress.validation is None else f"{status}, validation error {progress.validation:.2%}"
        )
