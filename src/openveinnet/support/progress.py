"""Say how far a long job has come, and how long it will take."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress

_FIRST_LOG_SECONDS = 10
_LOG_SECONDS = 60

log = logging.getLogger(__name__)


@contextmanager
def progress_bar(label: str, total: int, visible: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount done. Shows a bar on a terminal, and logs elsewhere."""
    console = Console(stderr=True)
    start = time.monotonic()
    next_log, done = _FIRST_LOG_SECONDS, 0
    with Progress(console=console, transient=True, disable=not (visible and console.is_terminal)) as bar:
        task = bar.add_task(label, total=total)

        def advance(amount: int) -> None:
            nonlocal next_log, done
            bar.advance(task, amount)
            done += amount
            elapsed = time.monotonic() - start
            if visible and bar.disable and elapsed >= next_log:
                left = timedelta(seconds=round(elapsed * (total - done) / done))
                log.info("%s: %d%%, about %s left", label, 100 * done // total, left)
                next_log += _LOG_SECONDS

        yield advance
