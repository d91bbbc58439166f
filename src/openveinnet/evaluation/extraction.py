"""Turn a dataset's captures into templates on all cores, noting those that fail."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from openveinnet.arrays import Bools, Bytes, Floats
from openveinnet.capture import Geometry, read_capture
from openveinnet.cores import usable_cores
from openveinnet.datasets import Capture
from openveinnet.errors import CaptureRefusedError, InputError
from openveinnet.matchers.base import Matcher

_SAMPLE = 24
_MAX_THREADS = 16

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Failure:
    """A capture that could not be read, or that the matcher refused."""

    path: Path
    reason: str

    @classmethod
    def of(cls, capture: Capture, error: Exception) -> "Failure":
        return cls(capture.path, str(error).replace(str(capture.path), "the file"))


@dataclass(frozen=True)
class Extraction:
    """`templates` has one row for each capture at which `acquired` is true."""

    templates: Bytes
    acquired: Bools
    failures: tuple[Failure, ...]

    @classmethod
    def of(cls, outcomes: Sequence[Bytes | Failure]) -> "Extraction":
        templates = [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
        return cls(
            templates=np.stack(templates) if templates else np.empty((0, 0), np.uint8),
            acquired=np.array([not isinstance(outcome, Failure) for outcome in outcomes]),
            failures=tuple(outcome for outcome in outcomes if isinstance(outcome, Failure)),
        )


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
) -> Extraction:
    """The templates of `captures`, in order. `advance` is called after each."""

    def extract(capture: Capture) -> Bytes | Failure:
        try:
            return matcher.extract(read_capture(capture.path), geometry)
        except (InputError, CaptureRefusedError) as error:
            return Failure.of(capture, error)

    return Extraction.of(on_all_cores(extract, captures, advance))


def on_all_cores(
    work: Callable[[Capture], Outcome], captures: Sequence[Capture], advance: Callable[[], None]
) -> list[Outcome]:
    outcomes = []
    pool = ThreadPoolExecutor(min(usable_cores(), _MAX_THREADS))
    try:
        for outcome in pool.map(work, captures):
            outcomes.append(outcome)
            advance()
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the whole queue
    return outcomes
