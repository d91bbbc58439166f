"""Whether a camera's picture lies as a gallery's captures do, told by trying enrolled fingers every way."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from openveinnet.compute.arrays import Bytes
from openveinnet.datasets.files import is_image
from openveinnet.gallery import Finding, Gallery
from openveinnet.live.frames import Mounting
from openveinnet.live.sources import grey_bytes
from openveinnet.support.errors import CaptureRefusedError, InputError

_TRIED = 5
_WAYS = [Mounting(rotate, mirror) for rotate in (0, 180, 90, 270) for mirror in (False, True)]


def orientation(gallery: Gallery, captures: Sequence[Bytes], given: Mounting) -> Finding:
    """`captures` have been turned as `given`."""
    raw = [given.undone(capture) for capture in captures[:: len(captures) // _TRIED + 1]]
    for way in dict.fromkeys([given, *_WAYS]):
        if known := sum(_is_known(gallery, way.applied(capture)) for capture in raw):
            break
    else:
        summary = "the gallery knows none of these fingers, whichever way they are turned"
        return Finding("mounting", False, summary, "present enrolled fingers", {"recognised": 0})
    figures: dict[str, float | None] = {"recognised": known, "rotate": way.rotate, "mirror": int(way.mirror)}
    if way == given:
        return Finding("mounting", True, "the picture lies as the gallery's captures do", None, figures)
    advice = f"give `watch`, `enroll` and `check` {way or 'neither --rotate nor --mirror'}"
    return Finding("mounting", False, "the gallery knows these fingers only when turned", advice, figures)


def captures_in(folder: Path) -> list[Bytes]:
    """A few of those in a folder, at any depth."""
    files, captures = sorted(file for file in folder.rglob("*") if is_image(file.name)), []
    for file in files[:: len(files) // _TRIED + 1]:
        with suppress(InputError):
            captures.append(grey_bytes(file))
    return captures


def _is_known(gallery: Gallery, capture: Bytes) -> bool:
    """Someone whom the rules deny is known too."""
    try:
        found = gallery.identify(capture)
    except CaptureRefusedError:
        return False
    return bool(found or found.reason)
