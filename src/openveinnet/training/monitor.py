"""Show a run's course: a progress bar on a terminal, plain lines elsewhere, and TensorBoard curves."""

from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from torch.utils.tensorboard import SummaryWriter

from openveinnet.training.state import Progress


class Monitor:
    def __init__(self, folder: Path, tally: Progress) -> None:
        self._tally = tally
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
        self._curves = SummaryWriter(str(folder), purge_step=tally.images + 1, flush_secs=10)

    def __enter__(self) -> Self:
        self._bar.start()
        if self._tally.steps:
            self._console.print(f"Resuming after {self._tally.images:,} images")
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.stop()
        self._curves.close()

    def trained(self, progress: float, rate: float) -> None:
        self._draw("loss", self._tally.loss)
        self._draw("learning_rate", rate)
        self._draw("images_per_second", self._tally.images / self._tally.seconds)
        self._bar.update(self._row, completed=progress, description=self._status())

    def validated(self, progress: float) -> None:
        self._draw("validation_error", self._tally.validation)
        self._bar.update(self._row, description=self._status())
        if not self._console.is_terminal:
            self._console.print(f"{progress:4.0%}  {self._status()}", soft_wrap=True)

    def _draw(self, name: str, value: float | None) -> None:
        if value is not None:
            self._curves.add_scalar(name, value, self._tally.images)

    def _status(self) -> str:
        tally = self._tally
        status = f"{tally.images:,} images, {tally.images / tally.seconds:.0f}/s, loss {tally.loss:.3f}"
        return status if tally.validation is None else f"{status}, validation error {tally.validation:.2%}"
