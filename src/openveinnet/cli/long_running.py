"""What `serve` and `watch` share, as the two commands that run until they are stopped."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from openveinnet.cli.output import counted

if TYPE_CHECKING:
    from openveinnet.gallery import Gallery

log = logging.getLogger(__name__)

LogDaysOption = Annotated[
    int | None,
    typer.Option(
        "--log-days",
        metavar="N",
        min=1,
        max=36500,
        help="Set how long the gallery keeps events, unless it is set to longer; see `gallery retention`.",
    ),
]


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block in good order, closing what it opened."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def keep_log(gallery: "Gallery", days: int | None) -> None:
    """Applies `--log-days`. No door or server shortens what the gallery was told to keep."""
    if days is None or days == gallery.retention():
        return
    gallery.set_retention(days, shorten=False)
    if (kept := gallery.retention()) != days:
        span = counted(kept, "day") if kept else "ever"
        log.warning("the gallery keeps its log for %s; only `gallery retention` shortens that", span)
