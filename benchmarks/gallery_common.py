"""What the benchmarks of galleries share, with each other and with the tests."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.datasets import Capture, Dataset
from openveinnet.synthetic import Sensor, capture

SENSOR = Sensor.draw(2, "crop")
GEOMETRY = {"kind": SENSOR.geometry.kind, "pose": SENSOR.geometry.pose}


@lru_cache(256)
def _rendered(person: int) -> Bytes:
    return capture(SENSOR, 1, person, 1, 1, 1)


def picture(person: int, shot: int = 0) -> Bytes:
    """A synthetic finger, moved a little. Any model matches its shots, so only storage is on trial."""
    moved = np.roll(_rendered(person), shot % 3, axis=1)
    return (
        (moved + np.random.default_rng([person, shot]).integers(0, 2, moved.shape)).clip(0, 255).astype("u1")
    )


def first_and_others(dataset: Dataset) -> tuple[dict[str, Capture], list[Capture]]:
    """Each finger's first capture, by finger, and all the other captures."""
    first = {capture.finger: capture for capture in reversed(dataset.captures)}
    return dict(reversed(first.items())), [c for c in dataset.captures if first[c.finger] is not c]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The keys of galleries made meanwhile go there too, and not among the user's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        yield Path(folder)


def figure(name: str, value: str, target: str = "") -> None:
    print(f"{name:<66}{value:>16}   {target}".rstrip(), flush=True)
