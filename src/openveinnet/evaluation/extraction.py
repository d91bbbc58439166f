"""Turn a dataset's captures into templates on all cores, noting those that fail."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from openveinnet.capture import Geometry, read_capture
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.compute.cores import small_matrices, usable_cores
from openveinnet.datasets import Capture
from openveinnet.matchers.base import Matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

_SAMPLE = 24


@dataclass(frozen=True)
class Failure:
    """A capture that could not be read, or that the matcher refused."""

    path: Path
    reason: str


@dataclass(frozen=True)
class Extraction:
    """`templates` has one row for each capture at which `acquired` is true."""

    templates: Bytes
    acquired: Bools
    failures: tuple[Failure, ...]

    def first(self, count: int) -> "Extraction":
        """Of only the first captures."""
        rows = int(self.acquired[:count].sum())
        return Extraction(self.templates[:rows], self.acquired[:count], self.failures[: count - rows])


def sample_images(captures: Sequence[Capture]) -> list[Floats]:
    """Some evenly spread readable captures, by which to tell a sensor's geometry."""
    stride = max(len(captures) // _SAMPLE, 1)

    def readable() -> Iterator[Floats]:
        for offset in range(stride):
            for capture in captures[offset::stride]:
                with suppress(InputError):
                    yield read_capture(capture.path)

    # If nothing is readable, the first file's own error says why.
    return list(islice(readable(), _SAMPLE)) or [read_capture(captures[0].path)]


def extract_all(
    captures: Sequence[Capture],
    matcher: Matcher,
    geometry: Geometry,
    advance: Callable[[], None] = lambda: None,
    look: Callable[[Capture, Floats], None] = lambda capture, image: None,
) -> Extraction:
    """The templates of `captures`, in order.

    `advance` is called after each. `look` is shown each image that can be read, from several threads.
    """

    def extract(capture: Capture) -> Bytes | Failure:
        try:
            image = read_capture(capture.path)
            look(capture, image)
            return np.ravel(matcher.extract(image, geometry))
        except (InputError, CaptureRefusedError) as error:
            return Failure(capture.path, str(error).replace(str(capture.path), "the file"))

    rows = bytearray()  # stacking a list would hold every template twice
    acquired, failures = np.ones(len(captures), bool), []
    first: Bytes | None = None
    pool = ThreadPoolExecutor(usable_cores())
    try:
        with small_matrices():
            for index, outcome in enumerate(pool.map(extract, captures)):
                if isinstance(outcome, Failure):
                    acquired[index] = False
                    failures.append(outcome)
                else:
                    first = outcome if first is None else first
                    _check_alike(matcher, first, outcome, captures[index])
                    rows += outcome.tobytes()
                advance()
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the whole queue
    if first is None:
        return Extraction(np.zeros((0, 0), np.uint8), acquired, tuple(failures))
    # A user's matcher may give floats, and `compare` must get back what `extract` gave.
    return Extraction(np.frombuffer(rows, first.dtype).reshape(-1, first.size), acquired, tuple(failures))


def _check_alike(matcher: Matcher, first: Bytes, template: Bytes, capture: Capture) -> None:
    if not template.size or template.dtype.kind not in "buifc":
        raise InputError(
            f"{matcher.name}'s extract must return an array of numbers, but did not for {capture.path}"
        )
    if (template.dtype, template.size) != (first.dtype, first.size):
        raise InputError(
            f"{matcher.name}'s templates must all have one length and type, but that of {capture.path} is "
            f"{template.size} × {template.dtype} and the first is {first.size} × {first.dtype}"
        )
