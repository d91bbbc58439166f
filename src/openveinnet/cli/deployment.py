"""Options that the commands around a gallery share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_GALLERY = "gallery.db"

GalleryOption = Annotated[
    str,
    typer.Option(
        "--gallery",
        metavar="PATH_OR_URL",
        envvar="OPENVEINNET_GALLERY",
        help="A SQLite file, or a postgresql:// URL.",
    ),
]
KeyFileOption = Annotated[
    Path | None,
    typer.Option(
        "--key-file",
        metavar="FILE",
        envvar="OPENVEINNET_KEY_FILE",
        help="The gallery's key.",
        show_default="in ~/.config/openveinnet/keys",
    ),
]
FirstMatcherOption = Annotated[
    str | None,
    typer.Option(
        "--matcher",
        metavar="NAME",
        help="For a new gallery: default, embedding, or a trained model's path. A gallery keeps its matcher.",
    ),
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The person's name or id.")]
ImageArgument = Annotated[Path, typer.Argument(metavar="IMAGE", help="A capture of one finger.")]
FingerOption = Annotated[
    str | None, typer.Option("--finger", metavar="LABEL", help="Only this finger of the person.")
]
FpirOption = Annotated[
    float | None,
    typer.Option(
        "--fpir",
        metavar="RATE",
        help="How often a search may give a stranger a name, as a fraction.",
        show_default="0.005",
    ),
]
ShortlistOption = Annotated[
    int | None,
    typer.Option(
        "--shortlist",
        metavar="N",
        min=1,
        help="A search scores this many of the nearest references; more is slower and surer.",
        show_default="300",
    ),
]
KeepImagesOption = Annotated[
    bool,
    typer.Option("--keep-images", help="Also store the captures, encrypted, for `gallery migrate`."),
]

EXTRAPOLATED = "this threshold is extrapolated: its rate per comparison is below any that was measured"


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block in good order, closing what it opened."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
